import csv
import io

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from metersift.store.spreadsheet_text import as_it_was, write_csv, write_large_csv


def write_in_one_part(rows, path):
    write_large_csv([rows], path)


@pytest.mark.parametrize("write", [write_csv, write_in_one_part])
@settings(max_examples=100, derandomize=True, deadline=None)
@given(name=st.text('x;,\t\r\n"=@+-', min_size=1, max_size=6))
@example(name="x;=1+1")
@example(name="Ana\rRuiz")
def test_any_name_keeps_its_row_is_no_formula_and_reads_back(tmp_path_factory, write, name):
    path = tmp_path_factory.getbasetemp() / "names.csv"
    write(pd.DataFrame({"rank": [1, 2], "name": [name + "x", "B"]}), path)
    text = path.read_bytes().decode()
    rows = list(csv.reader(io.StringIO(text, newline="")))
    assert as_it_was(pd.Series([row[1] for row in rows[1:]])).tolist() == [name + "x", "B"]
    for separator in ",;\t":
        split = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
        assert not [cell for row in split for cell in row if cell.startswith(tuple("=+-@"))]


def test_ordinary_text_keeps_its_bytes():
    rows = pd.DataFrame({"kwh": [-1.5], "reasons": "Use fell; others rose", "flags": "a;b"})
    write_csv(rows, text := io.StringIO())
    assert text.getvalue() == "kwh,reasons,flags\n-1.5,Use fell; others rose,a;b\n"

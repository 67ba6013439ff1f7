"""What workbooks, archives and Parquet do to a table."""

import io
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest

from metersift.common.errors import DataRefusedError
from tests.sources.test_spellings import CLEAN, workbook

VISITS = ["customer_id", "inspected_on", "outcome"]


def test_columns_added_to_some_sheets_are_read_where_they_are(read):
    content = workbook(
        north=[[*VISITS, "Cost"], ["A", "2025-01-20", "fraud", "$25.50"]],
        south=[["Notes", *VISITS[::-1], "Team"], ["dog", "clean", "2025-01-21", "B", "T2"]],
    )
    north, south = read(content, "inspections", name="a.xlsx")
    assert (north["customer_id"], north["outcome"], north["cost"]) == ("A", "fraud", 25.5)
    assert (south["customer_id"], south["outcome"], south["crew"]) == ("B", "clean", "T2")


def test_sheets_in_different_units_are_not_one_table(read):
    sheets = {unit: [["id", "month", unit], ["A", "2025-01", 1]] for unit in ("kWh", "MWh")}
    with pytest.raises(DataRefusedError, match="different tables"):
        read(workbook(**sheets), name="a.xlsx")


def test_a_sheet_named_for_another_fuel_is_left_out(months):
    sheets = {
        name: [["id", "month", "kWh"], ["A", "2025-01", len(name)]]
        for name in ("Electricity", "Gas")
    }
    assert months(workbook(**sheets), name="a.xlsx") == {"2025-01": 11}


def test_error_cells_and_uncalculated_formulas_are_bad_rows(verdicts):
    rows = [["A", "2025-01", 1], ["B", "2025-01", "#DIV/0!"], ["C", "2025-01", "=1+1"]]
    content = workbook(a=[["id", "month", "kwh"], *rows, ["#REF!", "2025-01", 1]])
    assert verdicts(content, name="a.xlsx") == {"not_a_number": [3, 4], "error_cell": [5]}


def test_an_uncalculated_formula_is_not_an_id(verdicts):
    content = workbook(a=[["id", "month", "kwh"], ["A", "2025-01", 1], ["=A2", "2025-02", 1]])
    assert verdicts(content, name="a.xlsx") == {"error_cell": [3]}


def test_a_sheet_that_ends_at_excels_limit_is_probably_cut(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["id", "zone"])
    book.active.cell(65_536, 1, "A")
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(DataRefusedError, match="65,536 rows, so it was probably cut"):
        read(None, "customers", name="a.xlsx")
    assert len(read(None, "customers", name="a.xlsx", allow_full_sheet=True)) == 1


def test_an_archive_in_an_unsupported_method_says_so(read):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", CLEAN)
        archive.filelist[0].compress_type = 9
    with pytest.raises(DataRefusedError, match="unsupported method"):
        read(file.getvalue(), name="a.zip")


@pytest.mark.parametrize(
    ("stored", "text"),
    [
        (Decimal("871687120000001037.00"), "871687120000001037"),
        (871687120000001037, "871687120000001037"),
        (871687120000001037.0, "8.71687120000001E+17"),
        (np.float32(123456789), "1.23456792000000E+08"),
    ],
)
def test_a_long_id_survives_or_shows_that_it_was_rounded(read, tmp_path, stored, text):
    rows = pd.DataFrame({"id": np.array([stored]), "month": "2025-01", "kwh": Decimal("1.500")})
    rows.to_parquet(tmp_path / "a.parquet")
    assert [(row["customer_id"], row["kwh"]) for row in read(None, name="a.parquet")] == [
        (text, 1.5)
    ]


@pytest.mark.parametrize("column", [0, 2])
@pytest.mark.parametrize(
    ("rows", "line"),
    [(8, 2), (8, 5), (8, 8), (5000, 3), (30_000, 100), (400_000, 1000), (400_000, 399_998)],
)
def test_an_unclosed_quote_is_named_by_its_line(opened, capfd, rows, line, column):
    cells = [["id", "zone", "address"], *([f"C{n}", "North", "1 High Street"] for n in range(rows))]
    cells[line - 1][column] = '"El Pino'
    with pytest.raises(DataRefusedError, match=f"quote on line {line} is not closed"):
        list(opened("".join(",".join(row) + "\n" for row in cells), "customers"))
    assert not capfd.readouterr().err


def test_an_unclosed_quote_among_long_rows_is_named_too(opened):
    rows = [f"C{n},{'x' * 2000}\n" for n in range(200)]
    rows[3] = 'C3,"El Pino\n'
    with pytest.raises(DataRefusedError, match="quote on line 5 is not closed"):
        list(opened("id,address\n" + "".join(rows), "customers"))


def test_an_unclosed_quote_does_not_make_one_id_of_the_last_row(opened):
    with pytest.raises(DataRefusedError, match="quote on line 4 is not closed"):
        list(opened('id,zone\nA,North\nB,North\n"C,North\n', "customers"))


def test_a_closed_quote_may_hold_lines(read):
    rows = read('id,address\nA,"1 High St\nLeeds"\nB,5" pipe\nC,"Flat 2\nYork"', "customers")
    assert [row["line"] for row in rows] == [2, 4, 5]

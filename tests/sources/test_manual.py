"""The manual's tables against the declarations."""

import re
from pathlib import Path

import pytest

from metersift.tables import DECLARATIONS

MANUAL = (Path(__file__).parents[2] / "docs" / "data.md").read_text()


def names_in(text):
    return set(re.findall(r"`(\w+)`", text))


@pytest.mark.parametrize("table", DECLARATIONS.values(), ids=DECLARATIONS)
def test_the_manual_lists_a_tables_columns(table):
    row = next(line for line in MANUAL.splitlines() if line.startswith(f"| `{table.name}` |"))
    required, optional = row.split("|")[3:5]
    assert [names_in(group) for group in required.split(";")] == list(map(set, table.required))
    assert names_in(optional) == set(table.columns) - names_in(required)


def test_the_manual_lists_the_columns_that_are_not_stored():
    listed = re.search(r"are not stored:(.*?)\.\n", MANUAL, re.DOTALL)[1]
    assert names_in(listed) == {name for table in DECLARATIONS.values() for name in table.aids}

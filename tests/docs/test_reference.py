"""The reference says what the code declares."""

import re
import runpy
from pathlib import Path

import pytest

from metersift.settings.recipes import Recipe
from metersift.tables import DECLARATIONS

DOCS = Path(__file__).parents[2] / "docs"


def names_in(text):
    return set(re.findall(r"`(\w+)`", text))


def page(name):
    return (DOCS / "reference" / name).read_text(encoding="utf-8")


def test_the_generated_pages_are_up_to_date():
    for path, text in runpy.run_path(str(DOCS / "generate.py"))["pages"]().items():
        assert path.read_text(encoding="utf-8") == text, "Run python docs/generate.py."


@pytest.mark.parametrize("table", DECLARATIONS.values(), ids=DECLARATIONS)
def test_every_column_is_described_under_its_table(table):
    sections = dict(each.split("\n", 1) for each in page("columns.md").split("\n## "))
    headings = ["Every table", table.name.title(), *(["Readings"] if table.is_metered else [])]
    described = names_in(" ".join(sections[heading] for heading in headings))
    assert set(table.readable) - described == set()


def test_every_recipe_key_is_described():
    assert set(Recipe.model_fields) - names_in(page("recipes.md")) == {"name", "description"}

from datetime import date
from pathlib import Path
from string import Formatter

import pytest
from babel.messages.extract import extract_from_dir

import metersift
from metersift.common.months import Month
from metersift.language import Language, catalogues
from metersift.reports.findings import WORDINGS

CALLS = {"say": None, "message": None, "say_count": (1, 2)}
READERS = [("**.py", "python"), ("**.html", "jinja2.ext:babel_extract")]


@pytest.fixture(scope="module")
def used():
    """Every message in the source. The terminal's own `say`, in cli/, prints English."""
    found = extract_from_dir(
        Path(metersift.__file__).parent,
        [("cli/**", "ignore"), *READERS],
        {"**.html": {"silent": "false"}},
        CALLS,
    )
    return {text: path for path, _, text, _, _ in found} | dict.fromkeys(WORDINGS, "findings")


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def placeholders(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name}


def entries(code):
    return [entry for catalogue in catalogues(code) for entry in catalogue if entry.id]


@pytest.mark.parametrize("code", ["es", "pt"])
def test_every_message_is_translated_and_every_translation_is_used(used, code):
    translated = {entry.id for entry in entries(code) if all(forms(entry.string))}
    assert {text: path for text, path in used.items() if text not in translated} == {}
    assert translated - set(used) == set()


@pytest.mark.parametrize("code", ["es", "pt"])
def test_a_translation_keeps_its_placeholders(code):
    for entry in entries(code):
        assert placeholders(forms(entry.string)[-1]) == placeholders(forms(entry.id)[-1]), entry.id


@pytest.mark.parametrize(
    ("code", "number", "month", "day"),
    [
        ("en", "3,376.5", "June 2025", "9 Jun 2025"),
        ("es", "3\xa0376,5", "junio de 2025", "9 jun 2025"),
        ("pt", "3.376,5", "junho de 2025", "9 de jun. de 2025"),
    ],
)
def test_numbers_and_dates_follow_the_language(code, number, month, day):
    language = Language(code)
    assert language.number(3376.5, 1) == number
    assert language.month(Month.parse("2025-06")) == month
    assert language.day(date(2025, 6, 9)) == day
    assert language.number(-0.2) == "0"

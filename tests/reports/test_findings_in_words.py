from datetime import date
from string import Formatter

import pytest

from metersift.findings import deliveries, reading
from metersift.language import Language
from metersift.reports.findings import WORDINGS, translated


@pytest.mark.parametrize("code", ["es", "pt"])
def test_every_wording_is_recognised_with_its_values(code):
    examples = {",": 7, ",.0f": 7, ".0%": 0.07, "%Y-%m-%d": date(2025, 1, 2)}
    for wording in WORDINGS:
        formats = {name: spec for _, name, spec, _ in Formatter().parse(wording) if name}
        values = {name: examples[spec] if spec else f"<{name}>" for name, spec in formats.items()}
        shown = {name: format(value, formats[name]) for name, value in values.items()}
        expected = Language(code).say(wording, **shown)
        assert translated(wording.format(**values), Language(code)) == expected


def test_a_cause_and_the_numbers_are_translated_and_the_users_words_are_not():
    cause = reading.NOT_A_NUMBER(column="lower").message
    finding = deliveries.TOO_MANY_BAD_ROWS(
        bad=1200, rows=5000, share=0.05, code="x", cause=cause, remedy_of_the_cause=""
    )
    assert translated(f"Across the 2 readings files: {finding.message}", Language("pt")) == (
        "Nos 2 arquivos de readings: 1.200 de 5.000 linhas são inválidas; ingest.max_bad_share "
        "permite 5%. O mais frequente: [x] Linha inválida: 'lower' não é um número."
    )
    assert translated("Unknown {words}.", Language("pt")) == "Unknown {words}."

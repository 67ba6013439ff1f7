"""Billing layouts with known answers, through the whole gate."""

import pandas as pd
import pytest

from metersift.common.errors import DataRefusedError
from metersift.consumption.bills import ledger_of
from metersift.consumption.monthly import monthly_series
from metersift.settings.sources import Upload
from metersift.store.dataset import Dataset
from metersift.store.parts import BUCKETS
from tests.helpers import DATA
from tests.pipelines.ingest.files import staged_alone

CASES = {path.stem: path for path in (DATA / "cases").iterdir() if path.stem != "expected"}
EXPECTED = pd.read_csv(DATA / "cases" / "expected.csv", dtype={"customer_id": str})
REFUSED = {
    "error-cells": "not_a_number",
    "formulas-without-values": "not_a_number",
    "ids-past-15-digits": "rounded_id",
    "mixed-date-orders": "swapped_dates",
}


@pytest.fixture
def staged(settings, tmp_path):
    return lambda case: staged_alone(
        Upload(CASES[case], "readings"), settings, tmp_path / "w", tmp_path
    )


@pytest.mark.parametrize("case", sorted(set(CASES) - {*REFUSED, "password"}))
def test_a_layout_gives_its_known_months(staged, case):
    result = staged(case)
    series = monthly_series(ledger_of(Dataset([result.delivery]).readings(range(BUCKETS))))
    expected = EXPECTED[EXPECTED["case"] == case].set_index(["customer_id", "month"])["kwh"]
    assert not result.objections
    found = series.set_index(["customer_id", "month"])["kwh"].to_dict()
    assert found == pytest.approx(expected.to_dict(), abs=0.051)


@pytest.mark.parametrize("case", REFUSED)
def test_a_layout_with_no_right_answer_is_refused_for_its_cause(staged, case):
    result = staged(case)
    assert result.objections
    assert REFUSED[case] in {finding.code for finding in result.delivery.findings}


def test_an_archive_with_a_password_says_so(staged):
    with pytest.raises(DataRefusedError, match="needs a password"):
        staged("password")

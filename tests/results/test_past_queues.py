import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metersift.language import Language
from metersift.results.past_queues import (
    queue_results,
    result_in_words,
    traced_to_entries,
    wilson_interval,
)
from tests.helpers import MONTH
from tests.results.conftest import visits_of


def result_of(frauds, visits, random_frauds=0, random_visits=0, probability=np.nan, kwh=np.nan):
    outcomes = ["fraud"] * frauds + ["clean"] * (visits - frauds)
    outcomes += ["fraud"] * random_frauds + ["clean"] * (random_visits - random_frauds)
    made = visits_of(*((str(at), "2025-06-10", each) for at, each in enumerate(outcomes)))
    entries = made[["customer_id"]].assign(
        selected_as=["ranked"] * visits + ["random"] * random_visits, probability=probability
    )
    (result,) = queue_results({MONTH: entries}, made.assign(recovered_kwh=kwh))
    return result


def words(result):
    return result_in_words(result, Language())


def test_frauds_are_counted_against_the_random_share():
    entries = pd.DataFrame(
        {"customer_id": list("abcdefgh"), "selected_as": ["ranked"] * 5 + ["random"] * 3}
    )
    outcomes = ["fraud", "fraud", "fault", "clean", "no_access", "fraud", "clean", "clean"]
    rows = [(name, "2025-06-10", each) for name, each in zip("abcdefgh", outcomes, strict=True)]
    visits = visits_of(*rows, ("d", "2025-05-10", "fraud"), ("z", "2025-06-10", "fraud"))
    (result,) = queue_results(
        {MONTH: entries}, visits.assign(recovered_kwh=[100, 50, 5] + [None] * 7)
    )
    assert (result.visits, result.frauds, result.faults, result.no_access) == (4, 2, 1, 1)
    assert (result.hit_rate, result.lift, result.recovered_kwh) == (0.5, 1.5, 155)
    assert "155 kWh recovered; 1 fraud has no figure." in words(result)


def test_an_entry_sends_visits_until_one_reaches_the_meter_and_for_a_year_at_most():
    entries = pd.DataFrame({"customer_id": ["a", "b"], "selected_as": "ranked", "queue": MONTH})
    visits = visits_of(
        ("a", "2025-06-03", "no_access"),
        ("a", "2025-06-20", "fraud"),
        ("a", "2025-09-01", "clean"),
        ("b", "2026-08-01", "fraud"),
    )
    traced = traced_to_entries(visits, entries)
    assert traced["queue"].notna().tolist() == [True, True, False, False]
    assert traced["is_answer"].tolist() == [False, True, False, False]


def test_a_blank_energy_column_is_not_reported_as_zero():
    result = result_of(3, 10)
    assert result.recovered_kwh is None
    for each in (result, replace(result, recovered_kwh=0.0)):
        assert words(each).endswith("No recovered energy is recorded.")


@pytest.mark.parametrize(
    ("frauds", "verdict"), [(20, "clearly fewer than"), (36, "in line with"), (55, "clearly more")]
)
def test_found_frauds_are_set_against_the_promise(frauds, verdict):
    result = result_of(frauds, 100, probability=0.4)
    assert result.promised_frauds == pytest.approx(40)
    assert result.promised_interval == (30, 50)
    assert verdict in words(result)
    assert "promised" not in words(result_of(frauds, 100))


def test_a_lift_is_given_as_far_as_the_random_visits_support_it():
    assert "too few to compare" in words(result_of(10, 57, 0, 3))
    assert "at least" in words(result_of(120, 190, 0, 10))
    supported = result_of(400, 1000, 10, 100)
    assert supported.lift_interval[0] < supported.lift == 4 < supported.lift_interval[1]
    assert "finds 2.3 to 7.6 times as much" in words(supported)


@given(st.integers(0, 60), st.integers(0, 12), st.integers(0, 40))
def test_no_interval_is_too_wide_to_read(frauds, random_frauds, random_others):
    result = result_of(frauds, 60, random_frauds, random_frauds + random_others)
    if result.lift_interval:
        assert result.lift_interval[1] < 10 * result.lift_interval[0]
    from_an_old_manifest = replace(result, lift_interval=(0.6, 1702.4))
    assert bool(re.search(r"\d to \d", words(from_an_old_manifest))) == bool(result.lift_interval)


@pytest.mark.parametrize(
    ("hits", "visits", "ends"), [(0, 10, (0, 0.2775)), (5, 10, (0.2366, 0.7634))]
)
def test_a_hit_rate_from_a_few_visits_has_wilsons_interval(hits, visits, ends):
    assert wilson_interval(hits, visits) == pytest.approx(ends, abs=5e-5)

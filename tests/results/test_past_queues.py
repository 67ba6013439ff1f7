import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metersift.language import Language
from metersift.results.past_queues import queue_results, result_in_words, wilson_interval
from tests.helpers import MONTH


def result_from(outcomes, selected_as="ranked", unvisited=(), **columns):
    """Each outcome answers an order. `unvisited` gives the states of some more orders."""
    visits = pd.DataFrame({"outcome": outcomes, "selected_as": selected_as, **columns}).assign(
        queue=int(MONTH),
        is_answer=True,
        is_reached=lambda rows: ~rows["outcome"].isin(["no_access", "unsettled"]),
    )
    others = pd.DataFrame({"state": list(unvisited), "selected_as": "ranked"})
    orders = pd.concat([visits[["selected_as"]].assign(state="done"), others], ignore_index=True)
    (result,) = queue_results(orders.assign(month=int(MONTH)), visits)
    return result


def result_of(frauds, visits, random_frauds=0, random_visits=0, probability=np.nan):
    outcomes = ["fraud"] * frauds + ["clean"] * (visits - frauds)
    outcomes += ["fraud"] * random_frauds + ["clean"] * (random_visits - random_frauds)
    selected_as = ["ranked"] * visits + ["random"] * random_visits
    return result_from(outcomes, selected_as, probability=probability)


def words(result):
    return result_in_words(result, Language())


def test_frauds_are_counted_against_the_random_share():
    outcomes = ["fraud", "fraud", "fault", "clean", "no_access", "fraud", "clean", "clean"]
    kwh = [100, 50, 5] + [None] * 5
    result = result_from(outcomes, ["ranked"] * 5 + ["random"] * 3, recovered_kwh=kwh)
    assert (result.visits, result.frauds, result.faults, result.no_access) == (4, 2, 1, 1)
    assert (result.hit_rate, result.lift, result.recovered_kwh) == (0.5, 1.5, 155)
    assert "155 kWh recovered; 1 fraud has no figure." in words(result)


def test_a_rate_comes_after_what_is_back_and_with_its_interval():
    outcomes = ["fraud"] * 4 + ["clean"] * 6 + ["no_access", "unsettled"]
    result = result_from(outcomes, unvisited=["open"] * 88 + ["cancelled"] * 5)
    assert words(result).startswith(
        "12 of 100 back, 88 open. Ranked visits found fraud in 4 of 10, "
        "a hit rate of 40\xa0% (17\xa0% to 69\xa0%)."
    )
    late = result_from(outcomes, unvisited=["open"] * 3 + ["lapsed"] * 85)
    assert words(late).startswith("12 of 100 back, 3 open, 85 lapsed. ")
    from_an_old_manifest = replace(result, ordered=0, back=0, open=0)
    assert words(from_an_old_manifest).startswith("Ranked visits")
    assert "No ranked visit has reached a meter" in words(result_from(["no_access"]))


def test_an_unconfirmed_fraud_is_named_and_an_overturned_one_is_none():
    outcomes, is_confirmed = ["fraud", "fraud", "overturned"], pd.array([False, None, True])
    result = result_from(outcomes, is_confirmed=is_confirmed, recovered_kwh=[1, 2, 400])
    assert (result.frauds, result.visits, result.recovered_kwh) == (2, 3, 3)
    assert "1 of the frauds is unconfirmed." in words(result)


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

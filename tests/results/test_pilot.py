import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metersift.common.errors import DataRefusedError, UsageError
from metersift.common.months import Month
from metersift.evaluation.own_list import places_on
from metersift.language import Language
from metersift.pipelines.results.pilot import own_list_in
from metersift.ranking.pilot import pilot_visits
from metersift.results.pilot import verdict_from_counts, verdict_in_words, visits_needed
from tests.helpers import MONTH

CANDIDATES = pd.DataFrame({"customer_id": [f"{number:04d}" for number in range(400)]})


def list_of(numbers, **columns):
    return pd.DataFrame({"customer_id": [f"{number:04d}" for number in numbers], **columns})


@given(st.sets(st.integers(0, 399), min_size=1), st.integers(1, 120), st.integers(0, 9))
def test_the_arms_are_equal_and_fill_the_month(listed, visits, seed):
    own_list = list_of(sorted(listed))
    chosen = pilot_visits(CANDIDATES, own_list, visits, MONTH, seed)
    arm = chosen["pilot_arm"]
    assert len(chosen) == chosen["customer_id"].nunique() == visits
    assert (arm == "model").sum() == (arm == "list").sum()
    assert set(chosen.index[arm.isin(["list", "both"])]) <= listed
    assert (chosen.index[arm.isin(["model", "both"])] < visits).all()
    assert chosen.equals(pilot_visits(CANDIDATES, own_list[::-1], visits, MONTH, seed))


def test_everyone_whom_a_side_names_has_the_same_chance_of_a_visit():
    own_list = list_of(range(30, 130), rank=range(100))
    drawn = pd.concat(pilot_visits(CANDIDATES, own_list, 40, MONTH, seed) for seed in range(150))
    assert drawn.index.max() == 69
    for arm, named in {"model": 30, "both": 10, "list": 30}.items():
        chance = (drawn["pilot_arm"] == arm).sum() / named / 150
        assert chance == pytest.approx(40 / 70, abs=0.04)


def test_the_model_does_not_order_an_unranked_list():
    chosen = pilot_visits(CANDIDATES, list_of(range(100, 400)), 60, MONTH, 0)
    assert np.mean(chosen.index[chosen["pilot_arm"] == "list"]) == pytest.approx(250, abs=40)


def test_a_list_of_strangers_is_refused():
    with pytest.raises(UsageError, match="Nobody on the pilot's list"):
        pilot_visits(CANDIDATES, list_of([9999]), 60, MONTH, 0)


def test_a_list_stands_until_a_later_one_replaces_it():
    own_list = list_of([1, 2, 3], month=[MONTH, MONTH, MONTH + 2], rank=[20, 10, 1])
    ids = CANDIDATES["customer_id"][1:4]
    expected = {-1: [np.nan] * 3, 0: [2, 1, np.nan], 1: [2, 1, np.nan], 2: [np.nan, np.nan, 1]}
    for months_later, places in expected.items():
        np.testing.assert_array_equal(places_on(own_list, ids, MONTH + months_later), places)


def test_lost_leading_zeros_are_forgiven_unless_they_name_someone_else():
    own_list = pd.DataFrame({"customer_id": ["7", "8"]})
    places = places_on(own_list, pd.Series(["007", "7", "008"]), MONTH)
    np.testing.assert_array_equal(places, [np.nan, 1, 1])


@pytest.mark.parametrize(
    "text",
    [
        "customer_id,month,rank\n007,2025-05,2\n12,2025-06,1\n",
        "Lista de mayo\n\nNº Cliente;Mes;Prioridad\n007;may-25;2,0\n12;jun-25;1,0\n;;\n",
        "rank\taccount\tmonth\n2\t007\t31/05/2025\n1\t12\t30/06/2025\n",
    ],
)
def test_a_list_is_read_as_people_save_it(tmp_path, settings, text):
    (tmp_path / "list.csv").write_text(text, encoding="utf-8-sig")
    assert own_list_in(tmp_path / "list.csv", settings).to_dict("list") == {
        "customer_id": ["007", "12"],
        "month": [Month.parse("2025-05"), Month.parse("2025-06")],
        "rank": [2, 1],
    }


def test_a_list_is_read_from_a_workbook_of_numbers_and_dates(tmp_path, settings):
    rows = pd.DataFrame({"cliente": [7], "mes": pd.to_datetime(["2025-05-01"]), "orden": [1.5]})
    rows.to_excel(tmp_path / "list.xlsx", index=False)
    assert own_list_in(tmp_path / "list.xlsx", settings).iloc[0].tolist() == ["7", MONTH, 1.5]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("customer_id,rank\n1,1\n2,high\n", "line 3: «high» in column 'rank'"),
        ("customer_id,month\n1,01/05/2025\n", "the day or the month first"),
    ],
)
def test_a_doubtful_list_is_refused_with_its_cause(tmp_path, settings, text, complaint):
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(DataRefusedError, match=complaint):
        own_list_in(tmp_path / "list.csv", settings)


def first_verdict(rng, model_rate, list_rate, months, visits_an_arm=100):
    """As a director would: a look every month, and a stop at the first verdict."""
    visits = np.tile([visits_an_arm, visits_an_arm, 0], (months, 1))
    frauds = rng.binomial(visits, [model_rate, list_rate, 0])
    looks = (verdict_from_counts(visits[:n], frauds[:n], 1.5) for n in range(1, months + 1))
    return next((each.winner for each in looks if each.winner != "undecided"), "undecided")


def test_monthly_looks_seldom_name_a_winner_between_equals():
    rng = np.random.default_rng(0)
    verdicts = pd.Series(first_verdict(rng, 0.15, 0.15, 18) for _ in range(300))
    assert verdicts.isin(["model", "list"]).mean() <= 0.05
    assert (verdicts == "neither").mean() > 0.5


def test_the_stated_size_shows_the_lift_four_times_in_five():
    rng, visits = np.random.default_rng(0), visits_needed(0.1, 2)
    verdicts = pd.Series(first_verdict(rng, 0.2, 0.1, 1, visits // 2) for _ in range(500))
    assert (verdicts == "model").mean() == pytest.approx(0.8, abs=0.05)


def test_shared_picks_count_for_both_and_decide_nothing():
    alone = verdict_from_counts(np.array([[80, 80, 0]]), np.array([[10, 40, 0]]), 1.5)
    shared = verdict_from_counts(np.array([[80, 80, 80]]), np.array([[10, 40, 70]]), 1.5)
    assert alone.winner == shared.winner == "list"
    assert (shared.model.hit_rate, shared.own_list.hit_rate) == (80 / 160, 110 / 160)
    assert shared.lead == pytest.approx(-30 / 160)
    assert verdict_in_words(shared, Language()).startswith("Your list beats the model")


def test_the_visits_said_to_be_missing_bring_a_verdict():
    visits, frauds = np.array([[50, 50, 0]]), np.array([[12, 7, 0]])
    early = verdict_from_counts(visits, frauds, 1.5)
    assert f"about {early.more_visits} more visits" in verdict_in_words(early, Language())
    months = 1 + early.more_visits // 100

    def winner_after(months):
        return verdict_from_counts(visits.repeat(months, 0), frauds.repeat(months, 0), 1.5).winner

    assert (winner_after(months - 1), winner_after(months + 1)) == ("undecided", "model")

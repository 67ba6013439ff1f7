import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metersift.balance import tables
from metersift.balance.wording import area_sentences
from metersift.language import Language
from tests.balance.town import Town, visits_to


def verdict(found, area="T1"):
    return found.areas.loc[area, ["cause", "next_step", "needs_patrol"]].tolist()


def town_with_a_steady_loss():
    """As much as one or two of its customers could hide."""
    town = Town(customers=20)
    town.hooked.loc["T1"] = 400
    return town


def test_where_the_cause_cannot_be_told_it_says_so_and_asks_for_a_sweep():
    visits = visits_to(["T1-00", "T1-01"], "2024-11-05", "clean")
    found = town_with_a_steady_loss().balanced(inspections=visits)
    assert verdict(found) == ["cannot_tell", "sweep", False]
    said = " ".join(area_sentences(next(found.ranked.itertuples()), Language()))
    assert "The data cannot tell" in said
    assert "Sweep its customers (18 not visited lately)" in said


@pytest.mark.parametrize(("outcome", "step"), [("clean", "patrol"), ("no_access", "sweep")])
def test_a_sweep_that_reaches_the_meters_and_finds_nothing_calls_for_a_patrol(outcome, step):
    town = town_with_a_steady_loss()
    found = town.balanced(inspections=visits_to(town.use.index[:20], "2024-11-05", outcome))
    assert found.areas.loc["T1", "next_step"] == step


def test_a_sweep_that_has_just_caught_someone_waits_for_their_bills():
    town = town_with_a_steady_loss()
    town.hooked.loc["T1"] = 1500
    visits = visits_to(town.use.index[:20], "2024-12-05", ["fraud", *["clean"] * 19])
    assert verdict(town.balanced(inspections=visits)) == ["cannot_tell", "await_bills", False]


@pytest.mark.parametrize(
    ("day", "outcome", "is_swept", "step"),
    [
        ("2024-12-10", "no_access", False, "patrol"),
        ("2024-12-10", "fraud", False, "await_bills"),
        ("2024-06-10", "fraud", False, "patrol"),
        ("2024-12-10", "clean", False, "sweep"),
        ("2024-12-10", "clean", True, "check_records"),
    ],
)
def test_a_patrol_that_was_just_made_is_not_asked_for_again(day, outcome, is_swept, step):
    town = Town()
    town.hooked.loc["T1"] = 5000
    patrol = visits_to([None], day, outcome).assign(asset_id="T1")
    sweep = visits_to(town.use.index[: 10 * is_swept], "2024-11-05", "clean")
    found = town.balanced(inspections=pd.concat([patrol, sweep], ignore_index=True))
    assert found.areas.loc["T1", "next_step"] == step


def test_a_swept_loss_that_moves_like_a_strangers_use_sends_nobody_to_patrol():
    town = Town(customers=20)
    town.hooked.loc["T1"] = np.random.default_rng(0).uniform(500, 3000, 12)
    found = town.balanced(inspections=visits_to(town.use.index[:20], "2024-11-05", "clean"))
    assert verdict(found) == ["cannot_tell", "check_records", False]


def test_a_feeders_loss_is_narrowed_down_with_meters_and_not_swept():
    town = town_with_a_steady_loss()
    town.recorded.loc["T1"], town.hooked.loc["T1"] = np.nan, 800
    assert verdict(town.balanced(), "F1") == ["cannot_tell", "add_meters", False]


def test_a_large_customer_who_has_always_hidden_half_calls_for_no_patrol():
    town = Town()
    town.use.loc["T1-00"] *= 30
    town.billed.loc["T1-00"] = town.use.loc["T1-00"] / 2
    assert verdict(town.balanced()) == ["customers", "visit", False]


def test_the_verdict_does_not_depend_on_whose_chances_share_the_loss_out():
    found = town_with_a_steady_loss().balanced()
    others = [found.parts[0].assign(accountable_kwh=0.0, chance=0.0)]
    again = tables.by_area(found.balance, others, 0.15)
    assert again.drop(columns="accountable_kwh").equals(
        found.ranked.drop(columns="accountable_kwh")
    )


def town_with_a_thief(first, last, kept):
    town = Town()
    town.use.loc["T1-01"] = town.billed.loc["T1-01"] = 5 * town.use.loc["T1-01"]
    town.billed.loc["T1-01", first:last] *= kept
    return town, (town.use - town.billed).loc["T1-01"].sum()


@pytest.mark.parametrize(
    ("first", "kept", "start"),
    [
        ("2024-04", 0.3, "since"),
        ("2024-01", 0.3, "at_least_since"),
        ("2024-01", 0, "at_least_since"),
    ],
)
def test_a_loss_that_is_over_has_its_dates_and_its_visit_and_blames_nobody_else(first, kept, start):
    town, stolen = town_with_a_thief(first, "2024-08", kept)
    town.hooked.loc["T2"] = 200
    found = town.balanced(inspections=visits_to(["T1-01"], "2024-08-25", "fraud"))
    area = found.areas.loc["T1"]
    assert area[["finding", start, "until"]].tolist() == ["ended_loss", first, "2024-08"]
    assert (area["ended_by_visit_on"], area["needs_patrol"]) == (pd.Timestamp("2024-08-25"), False)
    assert area["caught_kwh"] == pytest.approx(stolen, rel=0.1)
    assert found.areas.index[:2].tolist() == ["T2", "T1"]
    assert found.shares.query("area == 'T1'")["chance"].drop("T1-01").max() < 0.1


def test_an_end_is_not_put_down_to_a_visit_of_another_time():
    town, _ = town_with_a_thief("2024-01", "2024-08", 0.3)
    area = town.balanced(inspections=visits_to(["T1-02"], "2024-02-10", "fraud")).areas.loc["T1"]
    assert (area["until"], area["needs_patrol"]) == ("2024-08", False)
    assert pd.isna(area["ended_by_visit_on"])


def test_a_loss_that_only_shrinks_is_not_over():
    town, _ = town_with_a_thief("2024-01", "2024-08", 0.3)
    town.hooked.loc["T1"] = 400
    area = town.balanced(inspections=visits_to(["T1-01"], "2024-08-25", "fraud")).areas.loc["T1"]
    assert area["finding"] == "loss"
    assert area["own_unexplained_kwh"] - area["caught_kwh"] == pytest.approx(4800, rel=0.15)


def test_a_thief_who_was_just_caught_leaves_only_the_bills_to_wait_for():
    town, _ = town_with_a_thief("2024-05", "2024-12", 0.3)
    found = town.balanced(inspections=visits_to(["T1-01"], "2024-12-20", "fraud"))
    assert verdict(found) == ["caught", "await_bills", False]


def test_a_repaired_meter_whose_first_bill_shows_part_of_the_rise_is_waited_for():
    town, _ = town_with_a_thief("2024-01", "2024-11", 0)
    town.billed.loc["T1-01", "2024-12"] *= 0.25
    found = town.balanced(inspections=visits_to(["T1-01"], "2024-11-14", "fault"))
    assert found.areas.loc["T1", "next_step"] == "await_bills"


def test_a_share_is_of_the_months_that_the_loss_was_measured_in():
    town, _ = town_with_a_thief("2024-05", "2024-12", 0.3)
    town.recorded.loc["T1", "2024-07":"2024-09"] = np.nan
    found = town.balanced()
    measured = (town.use - town.billed).loc["T1-01", town.recorded.loc["T1"].notna()].sum()
    assert found.shares.loc["T1-01", "accountable_kwh"] == pytest.approx(measured, rel=0.1)


@settings(max_examples=6)
@given(st.integers(0, 1000))
def test_shares_never_add_up_to_more_than_the_loss(seed):
    town, rng = Town(seed=seed), np.random.default_rng(seed)
    town.use = town.use.mul(rng.lognormal(0, 1.5, 30), axis=0)
    has_fallen = np.arange(12) >= rng.integers(-10, 60, (30, 1))
    town.billed = town.use * np.where(has_fallen, rng.random((30, 1)), 1)
    town.use = town.use.where(rng.random((30, 1)).repeat(12, axis=1) < 0.6, town.billed)
    found = town.balanced(inspections=visits_to(town.use.index[::7], "2024-09-10", "fraud"))
    areas, caught = found.areas, found.balance.visits.groupby("area")["kwh"].sum()
    shared = found.shares.groupby("area")["accountable_kwh"].sum()
    shared += caught.set_axis(found.balance.network.ids[caught.index])
    assert (found.shares["accountable_kwh"] >= 0).all()
    assert (shared <= areas["own_unexplained_kwh"][shared.index].clip(0) + 0.01).all()

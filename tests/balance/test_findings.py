import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metersift.balance.wording import area_reason, area_sentences
from metersift.language import Language
from tests import helpers
from tests.balance.town import LAST, SETTINGS, WIRES, Balanced, Town

JULY = pd.Timestamp("2024-07-01")


def test_areas_are_ranked_by_their_own_loss_and_priced():
    town = Town()
    town.hooked.loc["T2"], town.hooked.loc["T3"] = 1500, 500
    areas = town.balanced().areas
    assert areas.index[:2].tolist() == ["T2", "T3"]
    assert areas["finding"].tolist() == ["loss", "loss", "balanced", "balanced"]
    worst = areas.loc["T2"]
    assert worst["unexplained_kwh"] == pytest.approx(18_000)
    assert 0.9 * 18_000 < worst["beyond_doubt_kwh"] < 18_000
    assert worst["worth"] == pytest.approx(worst["beyond_doubt_kwh"] * 0.15, abs=0.01)
    assert areas.loc["F1", "unexplained_kwh"] == pytest.approx(24_000)
    assert areas.loc["F1", "own_unexplained_kwh"] == pytest.approx(0, abs=0.01)


def test_missed_supply_reads_do_not_lower_a_rank():
    town = Town()
    town.hooked.loc["T2"], town.hooked.loc["T3"] = 1000, 800
    town.recorded.loc["T2", :JULY] = np.nan
    assert town.balanced().areas.query("kind == 'transformer'").index[0] == "T2"


def test_a_loss_that_began_is_dated_and_with_no_customer_to_match_calls_for_a_patrol():
    town = Town()
    town.hooked.loc["T1", JULY:] = 900
    area = town.balanced().areas.loc["T1"]
    assert area[["finding", "since", "needs_patrol"]].tolist() == ["new_loss", "2024-07", True]


@pytest.mark.parametrize(
    ("recorded", "finding"),
    [(0, "dead_meter"), (2 / 3, "meter_reads_low"), (2, "meter_reads_high")],
)
def test_a_faulty_supply_meter_is_told_from_a_loss(recorded, finding):
    town = Town()
    town.recorded.loc["T2", JULY:] = recorded
    found = town.balanced()
    assert found.areas.loc["T2", ["finding", "since", "months"]].tolist() == [finding, "2024-07", 6]
    assert (found.areas["beyond_doubt_kwh"] == 0).all()
    assert found.misfiled.empty
    assert found.trend["loss_share"].tolist() == pytest.approx([WIRES] * 12)


def test_a_low_meter_does_not_explain_away_its_neighbours_loss():
    town = Town()
    town.recorded.loc["T2", JULY:], town.hooked.loc["T1"] = 2 / 3, 600
    findings = town.balanced().areas["finding"]
    assert (findings["T1"], findings["T2"]) == ("loss", "meter_reads_low")


@pytest.mark.parametrize("has_coordinates", [True, False])
def test_a_large_misfiled_customer_is_named_and_is_no_loss(has_coordinates):
    town = Town()
    town.use.loc["T1-00"] = town.billed.loc["T1-00"] = 5 * town.use.loc["T1-00"]
    town.file_under("T2", "T1-00")
    if not has_coordinates:
        town.network = town.network.drop(columns=["latitude", "longitude"])
    found = town.balanced()
    assert found.misfiled.iloc[:, :3].to_numpy().tolist() == [["T1-00", "T2", "T1"]]
    assert found.areas.loc["T1", ["finding", "neighbour_id"]].tolist() == ["misfiled", "T2"]
    assert found.shares.loc["T1-00", "area"] == "T1"


def test_a_misfiled_customer_whom_the_bills_barely_show_leaves_only_the_pair_named():
    town = Town()
    town.use.loc["T1-00"] = town.billed.loc["T1-00"] = 400
    town.hooked.loc[["T1", "T2"]] = 50
    town.file_under("T2", "T1-00")
    (lead,) = town.balanced().misfiled.itertuples()
    assert pd.isna(lead.customer_id)
    assert (lead.filed_under, lead.fed_by, lead.kwh) == ("T2", "T1", 4800)


def test_a_misfiled_street_is_no_loss():
    town = Town(customers=60)
    town.use.iloc[:15] = town.billed.iloc[:15] = town.use.iloc[:15] // 3
    town.file_under("T2", *town.use.index[:15])
    areas = town.balanced().areas
    assert areas.loc["T1", "unexplained_kwh"] > 3 * areas.loc["T1", "uncertainty_kwh"]
    assert areas.loc[["T1", "T2"], "finding"].tolist() == ["misfiled", "misfiled"]


def test_a_loss_that_was_put_down_to_misfiling_is_stated_and_ranked_before_sound_areas():
    town = Town()
    town.use.loc["T3-00"] = town.billed.loc["T3-00"] = 400
    town.file_under("T2", "T3-00")
    first = next(town.balanced().ranked.itertuples())
    assert (first.asset_id, first.finding, first.misfiled_kwh) == ("T3", "misfiled", 4800)
    assert "another 4,800 kWh are missing here" in area_sentences(first, Language())[-1]


def test_the_loss_goes_to_the_fall_that_matches_and_an_area_that_balances_clears():
    town = Town()
    town.billed.loc["T1-01", JULY:] *= 0.3
    for honest, since in (("T1-02", "2024-04-01"), ("T2-01", JULY)):
        town.use.loc[honest, since:] *= 0.3
        town.billed.loc[honest] = town.use.loc[honest]
    found = town.balanced()
    shares, thief = found.shares, found.shares.loc["T1-01"]
    assert (shares.loc[["T1-01", "T1-02", "T2-01"], "prior"] > 0.25).all()
    assert thief["chance"] > 0.9
    assert (shares.loc[["T1-02", "T2-01"], "chance"] < 0.1).all()
    assert (shares["chance"] < shares["prior"])[shares["area"] == "T3"].all()
    stolen = (town.use - town.billed).loc["T1-01"].sum()
    assert thief["accountable_kwh"] == pytest.approx(stolen, rel=0.15)
    assert not found.areas["needs_patrol"].any()
    assert area_reason(thief, Language()) == (
        f"T1 is missing {stolen:,.0f} kWh, and the fall in this customer's bills fits that loss"
    )
    unmarked = thief.copy()
    unmarked["evidence"] = "lossy_area"
    assert area_reason(unmarked, Language()) == (
        f"T1 is missing {stolen:,.0f} kWh, but that loss is not traced to this customer"
    )
    assert area_reason(shares.loc["T2-01"], Language()) is None


def test_theft_older_than_the_bills_is_found_by_its_ups_and_downs():
    town = Town()
    town.use.loc["T3-04"] = np.random.default_rng(1).uniform(300, 1500, 12)
    town.billed.loc["T3-04"] = town.use.loc["T3-04"] / 2
    thief = town.balanced().shares.loc["T3-04"]
    assert thief["prior"] < 0.1 < 0.9 < thief["chance"]
    assert thief["evidence"] == "matches_use"


def test_outside_every_metered_area_the_prior_stands():
    town = Town()
    town.recorded.loc[["F1", "T1"]] = np.nan
    shares = town.balanced().shares.loc["T1-00":"T1-09"]
    assert shares["area"].isna().all()
    assert shares["chance"].equals(shares["prior"])


SMALL = helpers.simulated(600, seed=4, last=LAST.shifted(4))


@pytest.fixture(scope="module")
def whole():
    return Balanced(SMALL)


def assert_same(first, second):
    for name in ("months", "areas", "shares", "misfiled"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)


@settings(max_examples=2)
@given(st.integers(2, 5))
def test_partitioning_changes_no_figure(whole, partitions):
    assert_same(whole, Balanced(SMALL, partitions=partitions))


def test_nothing_dated_after_the_month_changes_it(whole):
    end = pd.Timestamp(LAST.shifted(1).first_day)
    changed = {n: SMALL[n][SMALL[n]["period_end"] <= end] for n in ("readings", "supply")}
    later = {"customers": {"transformer": "T1"}, "network": {"rated_kva": 5.0, "parent_id": None}}
    for name, values in later.items():
        versions = [SMALL[name], SMALL[name].assign(valid_from=end, **values)]
        changed[name] = pd.concat(versions, ignore_index=True)
    assert_same(whole, Balanced(SMALL | changed))


@pytest.mark.parametrize("months", [1, 3])
def test_a_short_history_balances(months):
    town = Town()
    town.hooked.loc["T2"] = 1500
    short = SETTINGS.changed({"balance": {"history_months": months, "window_months": months}})
    assert town.balanced(short).areas["finding"].iloc[:2].tolist() == ["loss", "balanced"]

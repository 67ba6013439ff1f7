import pandas as pd
import pytest

from metersift.simulation.population import CHANGES, THEFTS
from metersift.simulation.utility import Utility, districts
from tests.helpers import MONTH, simulated


def test_a_seed_gives_one_utility():
    first, again, other = (simulated(200, seed)["readings"] for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(first, again)
    assert not first["kwh"].equals(other["kwh"])


def test_it_has_every_theft_and_look_alike_and_biased_inspections(tables):
    truth = tables["truth"].set_index("customer_id")
    assert set(truth["theft"]) == {"none", *THEFTS}
    assert set(truth["innocent_change"]) == set(CHANGES)
    inspected = truth.loc[tables["inspections"]["customer_id"]]
    assert (inspected["theft"] != "none").mean() > 1.2 * (truth["theft"] != "none").mean()


def test_a_visit_ends_theft_and_leaves_earlier_bills_alone():
    utility, month = Utility(500, MONTH.shifted(-20).through(MONTH), 0), MONTH.shifted(-5)
    before = utility.readings()
    assert (utility.visit(utility.customers["customer_id"], month)["outcome"] == "fraud").any()
    after, day = utility.readings(), pd.Timestamp(month.shifted(1).first_day)
    assert (
        before[before["period_end"] < day]["kwh"].tolist()
        == after[after["period_end"] < day]["kwh"].tolist()
    )
    assert after["kwh"].sum() > before["kwh"].sum()


def test_a_visit_changes_no_earlier_event_or_supply():
    utility, month = Utility(1500, MONTH.shifted(-20).through(MONTH), 0), MONTH.shifted(-8)
    day = pd.Timestamp(month.shifted(1).first_day)
    events, supply = utility.events(), utility.supply()
    utility.visit(utility.customers["customer_id"], month)
    assert len(utility.events()) < len(events)
    for before, after, date in (
        (events, utility.events(), "occurred_on"),
        (supply, utility.supply(), "period_end"),
    ):
        pd.testing.assert_frame_equal(before[before[date] < day], after[after[date] < day])


def test_events_point_at_theft_and_most_are_false(tables):
    is_thief = tables["truth"].set_index("customer_id")["theft"] != "none"
    tips = tables["events"].query("kind == 'tip'")
    assert 2 * is_thief.mean() < is_thief[tips["customer_id"]].mean() < 0.5


def test_back_billing_adds_dated_rows_that_bill_what_was_recovered():
    plain, changed = (next(districts(2000, 24, MONTH, 0, flag)) for flag in (False, True))
    for name in ("readings", "customers"):
        originals = changed[name][changed[name]["known_on"].isna()].drop(columns="known_on")
        pd.testing.assert_frame_equal(originals, plain[name])
    frauds = plain["inspections"].query("outcome == 'fraud'").groupby("customer_id").first()
    records = changed["customers"].dropna(subset="known_on").set_index("customer_id")
    assert len(records) > 0
    assert (records["known_on"] > frauds["inspected_on"][records.index]).all()

    reissued = changed["readings"].dropna(subset="known_on")
    pairs = reissued.merge(plain["readings"], on=["customer_id", "period_end", "direction"])
    added = (pairs["kwh_x"] - pairs["kwh_y"]).groupby(pairs["customer_id"]).sum()
    assert (added / frauds["recovered_kwh"]).median() == pytest.approx(1, abs=0.01)


def test_the_truths_by_month_and_by_area_agree():
    utility = Utility(1000, MONTH.shifted(-20).through(MONTH), 0)
    last_year = utility.stolen().query(f"month > '{MONTH.shifted(-12)}'")
    transformer = utility.truth().set_index("customer_id")["true_transformer"]
    by_area = last_year.groupby(last_year["customer_id"].map(transformer))["stolen_kwh"].sum()
    areas = utility.area_truth().set_index("asset_id")["stolen_kwh_last_year"]
    assert areas[areas > 0].to_dict() == pytest.approx(by_area.to_dict())


def test_with_no_fraud_found_nothing_is_reissued():
    utility = Utility(40, MONTH.shifted(-12).through(MONTH), 0)
    visits = utility.visit(utility.customers["customer_id"], MONTH).assign(outcome="clean")
    assert utility.tables(visits, back_billing=True)["readings"]["known_on"].isna().all()

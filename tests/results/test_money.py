"""What results say of money, and of the visits that are no plain outcome at a customer's."""

from datetime import date

import pandas as pd
import pytest

from metersift.common.months import Month
from metersift.pipelines.queue.explain import explanation
from metersift.pipelines.results.pipeline import gather_results
from tests import helpers
from tests.results.conftest import THIEF, Office, visits_of

MONEY = ["billed", "collected", "notified", "under_appeal", "overdue", "written_off"]


def total(office):
    return gather_results(office.job, None, None).total


def money(office):
    return total(office)[[f"{name}_amount" for name in MONEY]].tolist()


def test_money_follows_the_case(office):
    imported = visits_of((THIEF, "2024-10-01", "fraud"))
    office.ingest(inspections=imported.assign(billed_amount=500.0, collected_amount=20.0))
    assert money(office) == [500, 20, 0, 0, 0, 0]
    office.record("notice", "--amount", 400, "--on", "2024-11-01")
    assert money(office) == [400, 20, 400, 0, 380, 0]
    office.record("appeal", "--on", "2024-11-02")
    assert money(office) == [400, 20, 400, 400, 0, 0]
    office.record("decision", "--amount", 300, "--on", "2024-11-03")
    office.record("payment", "--amount", 100)
    office.record("write-off", "--amount", 30)
    assert money(office) == [300, 120, 400, 0, 150, 30]
    said = "Notified: 400 EUR. Under appeal: 0 EUR. Overdue: 150 EUR. Written off: 30 EUR."
    assert said in office("results")
    office.record("drop")
    assert money(office) == [120, 120, 400, 0, 0, 30]


def test_two_payments_sent_as_outcomes_add_to_what_is_collected(office):
    visits = visits_of(("home 1", "2024-10-03", "fraud"), ("home 2", "2024-10-03", "fraud"))
    office.ingest(
        inspections=visits.assign(recovered_kwh=900.0, billed_amount=2000.0, collected_amount=150.0)
    )
    finance = visits_of(("home 1", "2024-10-03", "fraud"), ("home 2", "2024-11-20", "fraud"))
    office.ingest(inspections=finance.assign(collected_amount=[1000.0, 500.0]))
    figures = ["visits", "frauds", "recovered_kwh", "billed_amount", "collected_amount"]
    assert total(office)[figures].tolist() == [4, 3, 1800, 4000, 300 + 1500]


def test_finances_figures_outlast_a_crews_file_sent_again(office):
    visit = visits_of(("home 1", "2024-10-03", "fraud"))
    office.ingest(inspections=visit.assign(billed_amount=700.0, collected_amount=90.0, cost=12.0))
    office.ingest(inspections=visit.assign(recovered_kwh=900.0, crew="1"))
    figures = ["billed_amount", "collected_amount", "cost", "recovered_kwh"]
    assert total(office)[figures].tolist() == [700, 90, 12 + 2 * 30, 900]


def test_a_table_of_payments_counts_and_those_without_a_case_are_named(office):
    rows = {"customer_id": [THIEF, "home 5"], "paid_on": pd.Timestamp("2024-11-25")}
    office.ingest(payments=pd.DataFrame(rows).assign(amount=[60.0, 7.0]))
    assert "and 60 EUR has been collected. Left out: 7 EUR in payments" in office("results")
    assert "Left out" not in office("results", "--to", "2024-10")


def test_a_notified_case_keeps_its_money_when_its_visit_is_withdrawn(office):
    office.record("notice")
    office.record("payment", "--amount", 60)
    office.withdraw_the_first_visits()
    figures = ["visits", "frauds", "cost", "notified_amount", "collected_amount"]
    assert total(office)[figures].tolist() == [0, 0, 0, 164.7, 60]
    assert "Visits: 0." in office("results")


def test_unconfirmed_unsettled_and_overturned_are_told_apart(office):
    visits = visits_of(("home 1", "2024-10-03", "fraud"), ("home 2", "2024-10-03", "fraud"))
    office.ingest(inspections=visits.assign(is_confirmed=[False, True], billed_amount=[70.0, None]))
    office.ingest(inspections=visits[1:].assign(outcome="clean"))
    office("visit", THIEF, "--recovered-kwh", 1000)
    for move in (["notice"], ["appeal"], ["decision", "--amount", 0]):
        office.record(*move)
    expected = {
        "visits": 4,
        "reached": 3,
        "no_access": 0,
        "unsettled": 1,
        "overturned": 1,
        "frauds": 1,
        "unconfirmed_frauds": 1,
        "unconfirmed_billed_amount": 70,
        "billed_amount": 70,
        "recovered_kwh": 0,
    }
    assert total(office)[list(expected)].to_dict() == expected
    said = office("results")
    assert "1 of the frauds is unconfirmed. Billed without confirmation: 70 EUR." in said
    assert "Unsettled visits, which count in no rate: 1." in said


def test_a_visit_to_a_place_counts_in_all_but_the_rates(office):
    before = gather_results(office.job, None, None)
    found = ["--connections-removed", 5, "--accounts-opened", 3, "--recovered-kwh", 800]
    office("visit", "--place", "Riverbank", "--outcome", "fraud", "--on", "2024-10-09", *found)
    after = gather_results(office.job, None, None)
    figures = ["visits", "area_visits", "connections_removed", "accounts_opened", "recovered_kwh"]
    assert after.total[figures].tolist() == [3, 1, 5, 3, 800]
    assert after.total[["frauds", "hit_rate", "cost"]].tolist() == [1, 0.5, 90]
    assert after.fairness.equals(before.fairness)
    assert "Illegal connections removed: 5. Accounts opened: 3." in office("results")


def test_the_offices_orders_are_a_group_and_say_how_many_are_back(office):
    for subject in (["home 1"], ["home 2"], ["--place", "Riverbank"]):
        office("order", *subject)
    month = Month.parse("2025-07")
    office("visit", "--place", "Riverbank", "--outcome", "clean", "--on", date(2025, 7, 20))
    rows = gather_results(office.job, month, month).tallies.set_index(["by", "group"])
    for group in (("campaign", "(office)"), ("source", "office"), ("month", "2025-07")):
        assert rows.loc[group, ["visits", "ordered", "back", "open"]].tolist() == [1, 3, 1, 2]
    said = office("results")
    assert "Orders: 1 of 3 back, 2 open. Visits: 3. Frauds found: 1 at the 2 meters" in said
    assert "a hit rate of 50.0 % (9.5 % to 90.5 %)" in said


def test_an_erased_customers_visit_and_money_still_count(office):
    office.ingest(inspections=visits_of((THIEF, "2024-10-01", "fraud")).assign(billed_amount=500.0))
    office.record("payment", "--amount", 60)
    office("erase", THIEF, "--yes", "--reason", "They asked")
    figures = ["visits", "frauds", "billed_amount", "collected_amount"]
    assert total(office)[figures].tolist() == [2, 1, 500, 60]


@pytest.mark.parametrize(
    ("reports", "sentence"),
    [
        ([("fraud", False)], "Unconfirmed: the visit of 10 Jun 2025 reported a suspected fraud."),
        ([("fraud", True), ("clean", True)], "The reports of the visit of 10 Jun 2025 disagree"),
    ],
)
def test_explain_says_how_a_visit_stands(workspace, capsys, reports, sentence):
    office, customer = Office(workspace, capsys), helpers.queue_of(workspace)["customer_id"][0]
    for outcome, is_confirmed in reports:
        visit = visits_of((customer, "2025-06-10", outcome))
        office.ingest(inspections=visit.assign(is_confirmed=is_confirmed))
    assert explanation(office.job, customer)[1].startswith(sentence)

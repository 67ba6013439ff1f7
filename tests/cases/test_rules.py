"""A worked example of each regulator's rules. The visit is on 1 October 2024, at 0.2 a kWh."""

from dataclasses import replace
from datetime import date

import pandas as pd
import pytest

from metersift.cases.case_file import Notice, frozen, thawed
from metersift.pipelines.results.case import gather_case
from metersift.reports.case import case_report, notice_letter
from tests.cases.calculator import SEASONS
from tests.cases.conftest import FOUND, billing_of, chosen
from tests.results.conftest import THIEF, bills_of

ALWAYS_LOW = [4] * 21


def monthly_bills(since, kwh_a_day):
    reads = pd.date_range(since, periods=len(kwh_a_day) + 1, freq=pd.DateOffset(months=1))
    kwh = (reads[1:] - reads[:-1]).days * kwh_a_day
    return pd.DataFrame(
        {"customer_id": "a", "period_start": reads[:-1], "period_end": reads[1:], "kwh": kwh}
    )


def test_brazil_takes_the_three_highest_cycles_before_a_known_start():
    # Read on the 15th. The highest have 31 days each: (12 + 13 + 14) / 3 = 13 kWh a day.
    use = [20] + [10] * 3 + [12, 10, 13, 14] + [10] * 6 + [4] * 7 + [30] * 3
    billing = billing_of(monthly_bills("2023-01-15", use), start=date(2024, 3, 15), rules="brazil")
    assert billing.tried == ("highest_before",)
    assert chosen(billing).reference.kwh_a_day == 13
    assert chosen(billing).unbilled_kwh == (13 - 4) * 200


def test_brazil_bills_six_cycles_at_the_highest_of_three_after_where_the_start_is_unknown():
    bills = bills_of("a", [*ALWAYS_LOW, 9, 12, 10, 20])
    billing = billing_of(bills, rules="brazil", look_back_months=36, months_after=4)
    assert (billing.start, billing.start_reason) == (date(2024, 4, 1), "unknown")
    assert billing.tried == ("highest_before", "highest_after")
    assert (chosen(billing).unbilled_kwh, chosen(billing).amount) == ((12 - 4) * 183, 292.8)


def test_brazil_has_no_claim_until_three_cycles_follow_the_repair():
    assert chosen(billing_of(bills_of("a", [*ALWAYS_LOW, 9, 12]), rules="brazil")) is None


def test_brazil_never_bills_past_the_last_inspection_even_from_a_start_given_by_hand():
    bills, clean = bills_of("a", [10] * 12 + [4] * 9), ("2024-06-10", "clean")
    assert billing_of(bills, clean, start=date(2024, 1, 1)).start == date(2024, 1, 1)
    billing = billing_of(bills, clean, start=date(2024, 1, 1), rules="brazil")
    assert (billing.start, billing.start_reason) == (date(2024, 6, 10), "earlier_visit")


@pytest.mark.parametrize(
    ("use", "method", "kwh_a_day"),
    [([10] * 15 + [4] * 6 + [30], "mean_before", 10), ([*ALWAYS_LOW, 9, 30], "after_repair", 9)],
)
def test_brazil_bills_three_cycles_of_a_fault_at_the_mean_before_or_the_first_bill_after(
    use, method, kwh_a_day
):
    billing = billing_of(bills_of("a", use), similar=SEASONS, rules="brazil", outcome="fault")
    assert billing.tried[-1] == method
    assert chosen(billing).unbilled_kwh == (kwh_a_day - 4) * 92


@pytest.mark.parametrize(
    ("rules", "outcome", "start", "price"),
    [
        ("brazil", "fraud", "2021-10-01", 0.2),
        ("brazil", "fault", "2024-07-01", 0.2),
        ("spain", "fraud", "2023-10-01", 0.2),
        ("spain", "fault", "2023-10-01", 0.2),
        ("india", "fraud", "2020-01-01", 0.4),
        ("india", "fault", "2021-06-01", 0.2),
    ],
)
def test_a_long_loss_is_billed_as_far_back_as_the_rules_allow(rules, outcome, start, price):
    bills = monthly_bills("2019-01-01", [10] * 12 + [4] * 57 + [10] * 3)
    billing = billing_of(bills, rules=rules, outcome=outcome, look_back_months=40)
    assert str(billing.start) == start
    assert set(chosen(billing).lines["price"]) == {price}


def test_spain_charges_the_contracted_power_for_six_hours_and_a_year_with_no_other_criterion():
    # The supply has bills only since July: 92 days at 4 kWh.
    claim = chosen(billing_of(bills_of("a", ALWAYS_LOW)[18:], rules="spain", kw=5))
    assert claim.lines["expected_kwh"].sum() == 5 * 6 * 365
    assert (claim.unbilled_kwh, claim.amount, claim.bounds) == (10_950 - 368, 2116.4, [])


def test_spain_prefers_the_customers_own_bills_and_never_charges_a_fault_by_power():
    assert (
        billing_of(bills_of("a", [10] * 15 + [4] * 6), rules="spain", kw=5).tried[-1]
        == "mean_before"
    )
    fault = billing_of(bills_of("a", ALWAYS_LOW), rules="spain", kw=5, outcome="fault")
    assert "contracted_power" not in fault.tried


def test_the_year_of_contracted_power_stops_at_an_earlier_case():
    billing = billing_of(bills_of("a", ALWAYS_LOW), ("2024-07-01", "fraud"), rules="spain", kw=5)
    assert chosen(billing).unbilled_kwh == (30 - 4) * 92


def test_india_bills_twelve_months_at_twice_the_tariff_where_the_start_is_unknown():
    billing = billing_of(bills_of("a", [*ALWAYS_LOW, 10, 10, 10]), rules="india")
    assert (billing.start, billing.start_reason) == (date(2023, 10, 1), "unknown")
    # 10 kWh a day less the margin of a tenth, less the 4 that were billed.
    assert (chosen(billing).unbilled_kwh, chosen(billing).amount) == (5 * 366, 732)


@pytest.mark.parametrize(
    ("rules", "texts"),
    [
        ("brazil", ["REN 1.000/2021, art. 595, 596", "(art. 595, III)", "installed load (IV)"]),
        ("spain", ["1955/2000, art. 87", "should have been contracted"]),
        ("india", ["Act 2003, s. 126", "Twice the fixed charges", "2 × 0.2"]),
    ],
)
def test_the_page_names_the_article_and_what_is_not_computed(file_of, rules, texts):
    file = file_of(bills_of("a", [10] * 15 + [4] * 6), rules=rules)
    page = case_report(file, None)
    assert [text for text in texts if text not in page] == []
    assert "claims compliance with none" not in page
    assert case_report(thawed(frozen(file)), None) == page


@pytest.mark.parametrize(("method", "is_cited"), [("highest_before", True), ("mean_before", False)])
def test_no_article_is_cited_for_a_method_that_it_does_not_allow(file_of, method, is_cited):
    file = file_of(bills_of("a", [10] * 15 + [4] * 6), rules="brazil", method=method)
    file = replace(file, notice=Notice(FOUND, 9, False, FOUND, 0))
    assert ("Legal basis" in notice_letter(file)) == is_cited
    assert ("This estimate follows" in case_report(file, None)) == is_cited


def test_the_notice_cites_the_rules_and_the_power_comes_from_the_record(office):
    office.ingest(customers=pd.DataFrame({"customer_id": [THIEF], "potencia_contratada": "4,6"}))
    (office.root / "metersift.yaml").write_text("case: {rules: spain, currency: EUR}")
    office.record("notice", "--method", "contracted_power")
    assert gather_case(office.job, THIEF).claim.reference.kwh_a_day == 27.6
    page, letter = (path.read_text() for path in sorted(office.root.glob("reports/cases/*")))
    assert "Legal basis: Real Decreto 1955/2000, art. 87." in letter
    assert "4.6 kW × 6 hours = 27.600 kWh a day" in letter
    assert "chosen by hand, and not in the rules" in page

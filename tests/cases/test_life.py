import json
import re
from datetime import date, timedelta
from pathlib import Path

import pandas as pd
import pytest

from metersift.cases.case_file import frozen, thawed
from metersift.cases.life import overdue
from metersift.common.errors import MetersiftError
from metersift.common.months import Month
from metersift.ledger import frames
from metersift.pipelines.field import orders
from metersift.pipelines.job import reading
from metersift.pipelines.results.case import gather_case, notice_beside, write_case
from metersift.reports.case import case_report, notice_letter
from tests.results.conftest import THIEF, bills_of, visits_of

TODAY = date.today()


def text_of(page):
    return " ".join(re.sub(r"<(style|script)>.*?</\1>|<.*?>", " ", page, flags=re.S).split())


def pages(office, customer=THIEF, visit=None):
    """The case file and the notice."""
    path = write_case(office.job, gather_case(office.job, customer, visit=visit))
    return path.read_text(), notice_beside(path).read_text()


def test_a_case_runs_from_notice_to_settled(office):
    assert "The case is a draft" in office("case", THIEF)
    notified = office.record("notice", "--on", "2024-11-01")
    assert (
        "Notified: 164.70 EUR Left to pay: 164.70 EUR Overdue: 164.70 EUR Due: 1 Dec 2024"
        in notified
    )
    appealed = office.record("appeal", "--on", "2024-11-10")
    assert "under appeal" in appealed
    assert "Overdue" not in appealed
    decided = office.record("decision", "--on", "2024-12-01", "--amount", 120)
    assert "Owed after the decision: 120.00 EUR Left to pay: 120.00" in decided
    agreed = office.record("instalments", "--instalments", 4, "--on", TODAY - timedelta(1))
    assert "Overdue: 30.00 EUR Due: in 4 monthly instalments" in agreed
    assert "Collected: 50.00 EUR Left to pay: 70.00 EUR Due" in office.record(
        "payment", "--amount", 50
    )
    assert "Left to pay: 100.00 EUR Overdue: 10.00" in office.record("reversal", "--amount", 30)
    assert "settled. Notified: 164.70" in office.record("write-off")

    standing = text_of(pages(office)[0]).partition("The file as it was frozen")[0]
    assert "Collected 20.00 EUR Written off 100.00 EUR Left to pay 0.00" in standing
    assert "1 Nov 2024 Notice 164.70 10 Nov 2024 Appeal 1 Dec 2024 Decision 120.00" in standing
    assert "Reversal -30.00" in standing


def test_an_overturned_finding_is_no_label_and_its_payments_go_back(office):
    office.record("notice")
    office.record("payment", "--amount", 164.7)
    office.record("appeal")
    assert "To give back: 164.70" in office.record("decision", "--amount", 0)
    page = text_of(pages(office)[0])
    assert page.index("overturned on appeal") < page.index("Fraud was found")
    assert frames.outcomes(office.job.ledger, [THIEF])["outcome"].tolist() == ["overturned"]
    assert "To give back" not in office.record("reversal", "--amount", 164.7)


@pytest.mark.parametrize(
    ("today", "late"),
    [
        ("2025-01-31", 0),
        ("2025-02-01", 70),
        ("2025-02-28", 70),
        ("2025-03-01", 170),
        ("2027-01-01", 270),
    ],
)
def test_an_instalment_is_overdue_from_the_day_after_it_falls_due(today, late):
    assert overdue(300, 270, date(2025, 1, 31), 3, date.fromisoformat(today)) == late


def test_a_notified_case_prints_the_same_whatever_changes_since(office):
    office(
        "--set", "case.currency=EUR", "--set", "language=pt", "case", THIEF, "--record", "notice"
    )
    page, letter = pages(office)
    assert "164,70 EUR" in letter

    record = pd.DataFrame({"customer_id": [THIEF], "name": "New owner", "language": "es"})
    office.ingest(customers=record, readings=bills_of(THIEF, [7] * 30)[14:20])
    office.withdraw_the_first_visits()
    (office.root / "metersift.yaml").write_text(
        "case: {method: after_repair, currency: USD, look_back_months: 2, prices: [{per_kwh: 9}]}"
    )
    later_page, later_letter = pages(office)
    assert later_letter == letter
    since, _, as_notified = later_page.partition('id="as-notified"')
    assert as_notified == page.partition('id="as-notified"')[2] != ""
    assert "O relato da visita foi retirado depois." in since
    assert "froze this claim" in office("case", THIEF, "--start", "2024-06", status=2)


@pytest.mark.parametrize("method", ["auto", "mean_before", "similar_customers"])
def test_freezing_changes_nothing_that_is_printed(office, method):
    tip = {"customer_id": [THIEF], "occurred_on": pd.Timestamp("2024-09-01"), "kind": "tip"}
    office.ingest(events=pd.DataFrame(tip))
    office("order", THIEF, "--note", "Go twice")
    file = gather_case(reading(office.root, [f"case.method={method}"]), THIEF)
    assert case_report(thawed(frozen(file)), None) == case_report(file, None)


def test_a_claim_of_the_first_version_still_prints():
    """The file is a simulated customer's, as it was stored. Never regenerate it."""
    claim = (Path(__file__).parent / "claim_version_1.json").read_text()
    file = thawed(claim)
    assert "Importe 164,70 EUR Fecha límite de pago 1 dic 2024" in text_of(notice_letter(file))
    assert "3.660,0 kWh ÷ 366 días = 10,000 kWh por día" in notice_letter(file)
    assert "an estimated 1,098.0 kWh went unbilled, worth 164.70 EUR" in case_report(file, None)
    with pytest.raises(MetersiftError, match="a later metersift"):
        thawed(json.dumps(json.loads(claim) | {"version": 2}))


@pytest.mark.parametrize(
    ("written", "code"),
    [
        ("ES", "es"),
        (" Español", "es"),
        ("pt-BR", "pt"),
        ("en_US", "en"),
        ("qu", "pt"),
        (None, "pt"),
    ],
)
def test_the_notice_is_in_the_customers_language(office, written, code):
    office.ingest(customers=pd.DataFrame({"customer_id": [THIEF], "language": written}))
    office("--set", "language=pt", "case", THIEF, "--record", "notice")
    page, letter = pages(office)
    assert '<html lang="pt">' in page
    assert f'<html lang="{code}">' in letter


def test_a_customer_who_reads_the_offices_language_gets_its_countrys_numbers(office):
    office.ingest(customers=pd.DataFrame({"customer_id": [THIEF], "language": "Español"}))
    office("--set", "language=es_MX", "case", THIEF, "--record", "notice")
    assert "3,660.0 kWh ÷ 366 días = 10.000 kWh por día" in pages(office)[1]


def test_no_notice_goes_out_without_a_currency(office):
    (office.root / "metersift.yaml").write_text("case: {currency: ' '}")
    for options in ([], ["--amount", 80]):
        assert "Set case.currency" in office.record("notice", *options, status=2)
    assert "The case is a draft" in office("case", THIEF)
    (page,) = (office.root / "reports" / "cases").iterdir()
    assert "No currency is set" in page.read_text()


def test_the_notice_gives_the_sum_and_the_right_to_appeal_and_no_source(office):
    tip = {"occurred_on": pd.Timestamp("2024-09-01"), "kind": "tip", "note": "Said by Mrs Ruiz"}
    office.ingest(events=pd.DataFrame({"customer_id": [THIEF], **tip}))
    office("visit", THIEF, "--note", "A neighbour pointed")
    office.record("payment", "--amount", 64.7, "--on", "2024-10-05")
    office.record("payment", "--amount", 5, "--on", "2024-11-02")
    office.record("notice", "--on", "2024-11-01")
    page, letter = pages(office)
    assert (
        "Amount 164.70 EUR Already paid 64.70 EUR Left to pay 100.00 EUR To be paid by 1 Dec 2024"
        in text_of(letter)
    )
    assert "3,660.0 kWh ÷ 366 days = 10.000 kWh a day" in letter
    assert "You may appeal" in letter
    assert THIEF not in letter
    for kept_back in ("Ruiz", "neighbour", "score", "Why this customer"):
        assert kept_back in text_of(page)
        assert kept_back not in text_of(letter)


def test_a_fault_has_a_case_and_an_amount_can_be_set_by_hand(office):
    office("visit", "home 1", "--outcome", "fault", "--on", "2024-10-03")
    assert "gives no amount to claim" in office.record("notice", customer="home 1", status=2)
    said = office.record("notice", "--amount", 80, customer="home 1")
    assert "A meter fault was found on 3 Oct 2024." in said
    page, letter = map(text_of, pages(office, "home 1"))
    assert "The amount notified, 80.00 EUR, was set by hand." in page
    assert all(text in letter for text in ("a fault in your meter", "set by our office", "80.00"))
    assert not re.search("fraud|theft", letter, re.I)


def test_an_unconfirmed_fraud_is_called_that_and_cannot_be_notified(office):
    office("visit", THIEF, "--unconfirmed")
    page = write_case(office.job, gather_case(office.job, THIEF)).read_text()
    assert "Unconfirmed: the visit of 1 Oct 2024 reported a suspected fraud." in page
    assert "Fraud, unconfirmed" in page
    assert not re.search("Fraud (was )?found", page)
    assert "is unconfirmed" in office.record("notice", status=2)


def test_each_of_a_customers_cases_has_its_own_files(office):
    office.record("notice")
    first = pages(office)
    office.ingest(inspections=visits_of((THIEF, "2025-05-02", "fraud")))
    complaint = office.record("notice", "--amount", 9, status=2)
    assert "2024-10-01 (notified), 2025-05-02 (draft)" in complaint
    office.record("notice", "--amount", 9, "--visit", "2025-05-02")
    written = sorted((office.root / "reports" / "cases").iterdir())
    assert len(written) == 4
    assert tuple(path.read_text() for path in written[:2]) == first


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--record", "notice", "--on", TODAY + timedelta(2)], "has not come yet"),
        (["--record", "notice", "--on", "2024-09-30"], "before 2024-10-01"),
        *(
            (["--record", "payment", "--amount", each], "cannot be the amount")
            for each in ("nan", "inf", "-5", "0.001")
        ),
        (["--record", "payment"], "needs its --amount"),
        (["--record", "reversal", "--amount", "5"], "Only 0.00 was collected"),
        (["--record", "appeal"], "state is 'draft'"),
        (["--record", "drop", "--amount", "5"], "takes no --amount"),
        (["--record", "instalments"], "go together"),
        (["--amount", "5"], "need --record"),
    ],
)
def test_a_wrong_move_is_refused_and_changes_nothing(office, arguments, complaint):
    before = frames.events(office.job.ledger)
    assert complaint in office("case", THIEF, *arguments, status=2)
    assert frames.events(office.job.ledger).equals(before)


def test_a_customer_without_a_finding_has_no_case_to_move(office):
    assert "there is no case" in office.record("drop", customer="home 0", status=2)


def test_erasure_takes_the_file_and_the_notice(office):
    office.record("notice")
    folder = office.root / "reports" / "cases"
    assert len(list(folder.iterdir())) == 2
    office("erase", THIEF, "--yes", "--reason", "They asked")
    assert not list(folder.iterdir())


def test_the_day_of_a_drop_is_kept(office):
    office.record("notice", "--on", "2024-11-01")
    office.record("drop", "--on", "2024-11-05")
    assert "5 Nov 2024 Case dropped" in text_of(pages(office)[0])


def test_what_was_written_off_is_never_given_back(office):
    office.record("notice")
    office.record("write-off")
    paid = office.record("payment", "--amount", 60)
    assert "Collected: 60.00 EUR Written off: 104.70 EUR Left to pay: 0.00 EUR Case file" in paid
    office.record("appeal")
    assert "To give back: 60.00" in office.record("decision", "--amount", 0)


def test_a_payment_recorded_by_hand_counts_once_when_finance_sends_its_reference(office):
    office.record("payment", "--amount", 50, "--on", "2024-11-05")
    paid = {"customer_id": THIEF, "paid_on": pd.Timestamp("2024-11-05"), "amount": 50.0}
    for reference, total in (("A1", 50), ("B2", 100)):
        office.ingest(payments=pd.DataFrame([paid | {"reference": reference}]))
        assert frames.cases(office.job.ledger)["paid"].tolist() == [total]


def test_an_outcome_without_its_day_never_makes_a_second_case(office):
    assert "add --on 2024-10-01" in office("visit", THIEF, "--outcome", "fraud", status=2)
    assert len(frames.cases(office.job.ledger)) == 1


def test_an_order_sends_today_s_visit_though_this_month_s_bills_are_in(office, monkeypatch):
    monkeypatch.setattr(orders, "month_or_latest", lambda _: Month.of(TODAY))
    office("order", THIEF)
    assert f"{TODAY} stands as: clean. It answers" in office("visit", THIEF, "--outcome", "clean")

"""A case's life: draft, notice, appeal, decision, and the payments until it is settled."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from metersift.common.errors import UsageError
from metersift.common.months import Month
from metersift.fieldwork import orders, visits
from metersift.fieldwork.records import Case, CaseState, History, Payment, Report, Visit

FINDINGS = ("fraud", "fault")


def follow(history: History) -> None:
    """Opens a draft for each finding on an account, and settles or reopens cases by their payments.

    A draft whose finding is gone is dropped. A notified case stays: only the office ends that.
    """
    has_account = history.subject.kind not in ("asset", "place")
    found = [visit.id for visit in history.visits if has_account and visit.outcome in FINDINGS]
    with_case = {case.visit_id for case in history.all(Case)}
    for visit_id in found:
        if visit_id not in with_case:
            history.add(Case(visit_id=visit_id))
    for case in history.all(Case):
        if case.state == "draft" or case.dropped_by == "visit":
            is_found = case.visit_id in found
            case.state, case.dropped_by = ("draft", None) if is_found else ("dropped", "visit")
    for payment in history.all(Payment):
        is_placed = any(
            c.id == payment.case_id and c.dropped_by != "visit" for c in history.all(Case)
        )
        if not is_placed:
            payment.case_id = _case_paid_by(history, payment)
    for case in history.all(Case):
        case.paid = _paid(history, case)
        case.written_off = _written_off(history, case)
        if case.state in ("notified", "settled"):
            case.state = "notified" if balance(history, case) > 0 else "settled"


def visit_of(history: History, case: Case) -> Visit:
    return next(visit for visit in history.all(Visit) if visit.id == case.visit_id)


def cases_by_day(history: History) -> dict[date, Case]:
    """By the day of the visit, oldest first, without the drafts whose finding is gone."""
    cases = (case for case in history.all(Case) if case.dropped_by != "visit")
    by_day = {visit_of(history, case).inspected_on: case for case in cases}
    return {day: by_day[day] for day in sorted(by_day)}


def case_of(history: History, visited_on: date | None) -> Case | None:
    """That of the visit made on this day. Without a day, the latest, if there is any."""
    cases = cases_by_day(history)
    if visited_on and visited_on not in cases:
        raise UsageError(
            f"No fraud or fault was found on {visited_on}.",
            f"This customer's cases: {', '.join(map(str, cases)) or 'none'}.",
        )
    return cases[visited_on or max(cases)] if cases else None


def payments_of(history: History, case: Case) -> list[Payment]:
    return [p for p in history.all(Payment) if p.case_id == case.id and not p.is_withdrawn]


def _paid(history: History, case: Case) -> float | None:
    """A `collected_amount` is a running total, so it takes in the payments recorded before it."""
    visit = visit_of(history, case)
    payments = [each for each in payments_of(history, case) if not each.is_write_off]
    if visit.collected_amount is None or visit.is_withdrawn:
        return round(sum(each.amount for each in payments), 2) if payments else None
    reports = visits.reports_of(history, visit)
    stated = next(each for each in reports if each.collected_amount == visit.collected_amount)
    before = sum(each.amount for each in payments if each.id < stated.id)
    since = sum(each.amount for each in payments if each.id > stated.id)
    return round(max(visit.collected_amount, before) + since, 2)


def _written_off(history: History, case: Case) -> float:
    """No more than is unpaid: what was given up was never collected, so it is never given back."""
    given_up = sum(each.amount for each in payments_of(history, case) if each.is_write_off)
    return round(min(given_up, max((case.owed_amount or 0) - (case.paid or 0), 0)), 2)


def paid_by(history: History, case: Case, day: date) -> float:
    """What had been collected on that day."""
    later = (p for p in payments_of(history, case) if p.paid_on > day and not p.is_write_off)
    return round((case.paid or 0) - sum(each.amount for each in later), 2)


def balance(history: History, case: Case) -> float:
    """What is still to pay. Before a notice, it goes by the inspections' `billed_amount`."""
    billed = visit_of(history, case).billed_amount if case.owed_amount is None else case.owed_amount
    return round((billed or 0) - (case.paid or 0) - case.written_off, 2)


def overdue(owed: float, left: float, due_on: date, instalments: int, today: date) -> float:
    """The part of the balance `left` that should have been paid before today."""
    fallen_due = Month.of(today) - Month.of(due_on) + (today.day > due_on.day)
    not_yet_due = owed * (1 - min(max(fallen_due, 0), instalments) / instalments)
    return round(max(left - not_yet_due, 0), 2)


@dataclass(frozen=True)
class Standing:
    """A case as it stands on a day. A negative `balance` is to be given back."""

    on: date
    case: Case
    visit: Visit
    payments: list[Payment]
    balance: float
    overdue: float


def standing_of(history: History, case_id: int, today: date) -> Standing:
    case = next(each for each in history.all(Case) if each.id == case_id)
    left, late = balance(history, case), 0.0
    if case.state == "dropped":
        left = min(left, 0)
    elif case.state == "notified" and case.owed_amount and case.due_on:
        late = overdue(case.owed_amount, left, case.due_on, case.instalments, today)
    return Standing(today, case, visit_of(history, case), payments_of(history, case), left, late)


def due_after(day: date, days_to_pay: int) -> date:
    return day + timedelta(days_to_pay)


def _case_paid_by(history: History, payment: Payment) -> int | None:
    """The oldest case with something to pay, or the latest. A reversal follows its payment."""
    cases = [
        case
        for case in history.all(Case)
        if case.dropped_by != "visit" and visit_of(history, case).inspected_on <= payment.paid_on
    ]
    cases.sort(key=lambda case: (case.state != "dropped", visit_of(history, case).inspected_on))
    if payment.amount < 0:
        paid = [
            c for c in cases if any(p.amount == -payment.amount for p in payments_of(history, c))
        ]
        likely = (paid or [case for case in cases if (case.paid or 0) > 0])[-1:]
    else:
        likely = [c for c in cases if c.state != "dropped" and balance(history, c) > 0][:1]
    return next((case.id for case in likely or cases[-1:]), None)


def is_a_payment(history: History, report: Report) -> bool:
    """Whether a row with only an outcome and a collected amount tells of an earlier finding.

    It does not if it repeats the visit's own total, or if an open order can have sent it.
    """
    if not (report.collected_amount and report.outcome in FINDINGS):
        return False
    visit = visits.visit_for(history, report)
    if visit and not visit.is_withdrawn:
        is_own = any(each.through == report.through for each in visits.reports_of(history, visit))
        is_news = visit.collected_amount != report.collected_amount
        return visit.outcome in FINDINGS and is_news and not is_own
    order = orders.order_for(history, report.inspected_on)
    findings = [
        each
        for each in history.visits
        if each.outcome in FINDINGS and each.inspected_on < report.inspected_on
    ]
    senders = {r.through for each in findings for r in visits.reports_of(history, each)}
    return bool(senders - {report.through}) and not (order and order.state == "open")


def record_payments(history: History, payments: Sequence[Payment]) -> None:
    """Adds one file's payments, less those that are on record. Twins within the file both count."""
    on_record = sorted(history.all(Payment), key=lambda each: each.is_withdrawn)
    for payment in sorted(payments, key=lambda each: (each.paid_on, not each.reference)):
        twins = [each for each in on_record if _may_be_one(each, payment)]
        twin = min(twins, key=lambda each: each.reference != payment.reference, default=None)
        if twin is None:
            history.add(payment)
        else:
            on_record.remove(twin)
            twin.reference = twin.reference or payment.reference
            if twin.is_withdrawn:
                twin.through, twin.is_withdrawn = payment.through, False
        follow(history)


def _may_be_one(first: Payment, second: Payment) -> bool:
    """A payment that was recorded without its reference may come again with it."""
    references = {first.reference, second.reference} - {None}
    is_alike = (first.paid_on, first.amount) == (second.paid_on, second.amount)
    return is_alike and first.is_write_off == second.is_write_off and len(references) < 2


def notify(
    history: History, case: Case, on: date, claim: str, amount: float, days_to_pay: int
) -> None:
    """Freezes the claim, and starts the time to pay."""
    _require(case, "notified", ("draft",), on, visit_of(history, case).inspected_on)
    if visit_of(history, case).is_confirmed is False:
        raise UsageError(
            "The finding is unconfirmed, so the customer cannot be notified.",
            "Once it is confirmed, say so with 'metersift visit ID --confirmed'.",
        )
    if amount <= 0:
        raise UsageError(
            "The method gives no amount to claim, so the customer cannot be notified.",
            "Choose another --method or --start, set the --amount by hand, or --record drop.",
        )
    case.state, case.claim, case.notified_on = "notified", claim, on
    case.notified_amount = case.owed_amount = round(amount, 2)
    case.due_on = due_after(on, days_to_pay)
    follow(history)


def appeal(case: Case, on: date) -> None:
    """Nothing falls due during an appeal. A customer who has paid may still appeal."""
    _require(case, "appealed", ("notified", "settled"), on, case.decided_on or case.notified_on)
    case.state, case.appealed_on = "appealed", on


def decide(history: History, case: Case, on: date, amount: float | None, days_to_pay: int) -> None:
    """`amount` is what the decision leaves owed: None upholds the claim, and 0 overturns it."""
    _require(case, "decided", ("appealed",), on, case.appealed_on)
    if amount is not None and not 0 <= amount <= (case.notified_amount or 0):
        raise UsageError(
            f"A decision can leave from 0 to the {case.notified_amount:,.2f} notified."
        )
    case.decided_on, case.due_on = on, due_after(on, days_to_pay)
    case.owed_amount = case.owed_amount if amount is None else round(amount, 2)
    case.state, case.dropped_by = ("dropped", "decision") if amount == 0 else ("notified", None)
    visits.merge(history)
    follow(history)


def agree_instalments(case: Case, first_on: date | None, instalments: int) -> None:
    """The amount owed falls due in equal monthly parts, by default from the day it was due."""
    _require(case, "paid in instalments", ("notified",), first_on or date.max, case.notified_on)
    case.due_on, case.instalments = first_on or case.due_on, instalments


def pay(history: History, case: Case, on: date, amount: float, through: str) -> None:
    """A negative amount reverses a payment, or gives it back."""
    if -amount > (case.paid or 0):
        raise UsageError(f"Only {case.paid or 0:,.2f} was collected, so no more can be reversed.")
    found_on = visit_of(history, case).inspected_on
    if amount > 0:
        _require(case, "paid", ("draft", "notified", "appealed", "settled"), on, found_on)
    else:
        _require(case, "repaid", (case.state,), on, found_on)
    history.add(Payment(paid_on=on, amount=round(amount, 2), through=through, case_id=case.id))
    follow(history)


def write_off(history: History, case: Case, on: date, amount: float | None, through: str) -> None:
    """Gives up part of the balance, or by default all of it."""
    _require(case, "written off", ("notified",), on, case.notified_on)
    left = balance(history, case)
    if amount is not None and not 0 < amount <= left:
        raise UsageError(f"A write-off is more than 0, and at most the {left:,.2f} left to pay.")
    line = Payment(paid_on=on, amount=amount or left, through=through, case_id=case.id)
    history.add(line).is_write_off = True
    follow(history)


def drop(history: History, case: Case, on: date) -> None:
    """Nothing more is claimed. The finding stays a finding."""
    since = case.notified_on or visit_of(history, case).inspected_on
    _require(case, "dropped", ("draft", "notified", "appealed"), on, since)
    case.state, case.dropped_by, case.dropped_on = "dropped", "office", on


def _require(
    case: Case, move: str, states: Sequence[CaseState], on: date, not_before: date | None
) -> None:
    if case.state not in states:
        raise UsageError(
            f"The case's state is '{case.state}', so it cannot be {move}.",
            f"That needs the state {' or '.join(map(repr, states))}.",
        )
    if not_before and on < not_before:
        raise UsageError(f"The case cannot be {move} on {on}, which is before {not_before}.")

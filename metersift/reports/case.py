"""A customer's case as one printable page, and the notice as a letter."""

from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from metersift.cases.case_file import CaseFile, Choice
from metersift.cases.life import Standing
from metersift.common.months import DAYS_A_MONTH, Month
from metersift.language import Language, message
from metersift.reports.case_working import METHODS, Working
from metersift.reports.drawing import Line, LineChart, line_chart
from metersift.reports.outcomes import TITLES, shown_outcome, with_shown_outcomes
from metersift.reports.pages import render

_FOUND = {
    "fraud": message("Fraud was found on {day}."),
    "fault": message("A meter fault was found on {day}."),
    "unconfirmed fraud": message("Unconfirmed: the visit of {day} reported a suspected fraud."),
    "unconfirmed fault": message("Unconfirmed: the visit of {day} reported a suspected fault."),
}
_NO_BILLS = message(
    "No bill covers any day of the period, so nothing is estimated. "
    "A notice can take an amount set by hand."
)
_STATES = {
    "draft": message("The case is a draft: the customer has not been notified."),
    "notified": message("The customer has been notified."),
    "appealed": message("The case is under appeal, and nothing falls due until it is decided."),
    "settled": message("The case is settled."),
    "dropped": message("The case was dropped, and nothing more is claimed."),
    "overturned": message("The finding was overturned on appeal, and nothing is owed."),
}
_RECORD = {
    "name": message("Name"),
    "address": message("Address"),
    "zone": message("Zone"),
    "tariff": message("Tariff"),
    "property_type": message("Property type"),
    "transformer": message("Transformer"),
    "feeder": message("Feeder"),
}
_CHOSEN_BY = {
    "model": message("Ranked by the model."),
    "random": message("Drawn at random, whatever the score."),
    "relapse": message("Sent back after an earlier fraud."),
    "recheck": message("Sent back after a visit that found nothing."),
    "list": message("Named by the utility's own list, in a pilot."),
    "both": message("Named by both the model and the utility's own list, in a pilot."),
    "reserve": message("On the reserve list."),
    "sweep": message("Part of a sweep of one transformer."),
    "office": message("Ordered by the office."),
}


def case_report(case: CaseFile, standing: Standing | None) -> str:
    """The case as HTML. Only the section on its `standing` changes once it is notified."""
    language = case.printed_in(case.language)
    return render(
        "case.html",
        language,
        **_calculation(case, language),
        conclusion=case_in_words(case, language),
        warning=reissues_in_words(case, language),
        standing=standing,
        state=standing and state_in_words(case, standing, language),
        sums=standing and sums_of(standing, case.rule.currency, language),
        record=[(language.say(_RECORD[name]), text) for name, text in case.record.items()],
        visits=with_shown_outcomes(case.visits),
        outcomes=TITLES,
        chosen_by=lambda choice: _chosen_by(choice, language),
        chart=None if case.billed_kwh_a_day.empty else _chart(case, language),
        is_known=pd.notna,
    )


def notice_letter(case: CaseFile) -> str:
    """A notified case as a letter to the customer. It says nothing of why they were visited."""
    language = case.printed_in(case.customer_language)
    return render("notice.html", language, **_calculation(case, language), disclaimer="")


def _calculation(case: CaseFile, language: Language) -> dict[str, Any]:
    """What back_billing.html needs, in both pages."""
    return {
        "case": case,
        "billing": case.billing,
        "claim": case.claim,
        "working": case.billing and Working(case, case.billing, language),
        "likeness": [language.say(_RECORD[name]).lower() for name in case.similar.shared],
        "methods": {name: language.say(title) for name, title in METHODS.items()},
        "in_money": partial(_money, currency=case.rule.currency, language=language),
        "version": case.code_version,
    }


def _money(amount: float, currency: str, language: Language) -> str:
    return f"{language.number(amount, 2)} {currency}".strip()


def state_in_words(case: CaseFile, standing: Standing, language: Language) -> str:
    """The case's state, and what has become of its visit if that is not what the file says."""
    visit, finding = standing.visit, case.finding
    if visit.outcome == "overturned":
        return language.say(_STATES["overturned"])
    state = language.say(_STATES[standing.case.state])
    outcome = shown_outcome(str(visit.outcome), visit.is_confirmed)
    change = ""
    if visit.is_withdrawn:
        change = language.say("The report of the visit has since been withdrawn.")
    elif finding and outcome != shown_outcome(finding.outcome, finding.is_confirmed):
        title = language.say(TITLES[outcome]).lower()
        change = language.say("The visit now stands as: {outcome}.", outcome=title)
    return f"{state} {change}".strip()


def sums_of(standing: Standing, currency: str, language: Language) -> list[tuple[str, str]]:
    """Each amount or date that applies to the case, after its name."""
    case, say = standing.case, language.say
    is_notified = case.notified_amount is not None
    amounts = [
        (say("Notified"), case.notified_amount),
        (say("Owed after the decision"), case.owed_amount if case.decided_on else None),
        (say("Collected"), case.paid),
        (say("Written off"), case.written_off or None),
        (say("Left to pay"), max(standing.balance, 0) if is_notified else None),
        (say("To give back"), -standing.balance if is_notified and standing.balance < 0 else None),
        (say("Overdue"), standing.overdue or None),
    ]
    sums = [(name, _money(each, currency, language)) for name, each in amounts if each is not None]
    if case.state == "notified" and case.due_on:
        due = language.day(case.due_on)
        if case.instalments > 1:
            due = say("in {n} monthly instalments from {day}", n=case.instalments, day=due)
        sums.append((say("Due"), due))
    return sums


def reissues_in_words(case: CaseFile, language: Language) -> str:
    """A warning, or nothing."""
    if case.reissued.empty:
        return ""
    return language.say_count(
        "{count} bill has since been reissued. The estimate leaves it out: "
        "do not charge the same energy twice.",
        "{count} bills have since been reissued. The estimate leaves them out: "
        "do not charge the same energy twice.",
        len(case.reissued),
    )


def case_in_words(case: CaseFile, language: Language) -> str:
    """What was found and what there is to bill, in a few sentences."""
    if case.billing is None or case.finding is None:
        return language.say("No visit has found a fraud or a fault, so there is nothing to bill.")
    found = _FOUND[shown_outcome(case.finding.outcome, case.finding.is_confirmed)]
    sentences = [
        language.say(found, day=language.day(case.billing.visited_on)),
        *_estimate_in_words(Working(case, case.billing, language)),
    ]
    if case.notice and case.notice.is_by_hand:
        amount = _money(case.notice.amount, case.rule.currency, language)
        sentences.append(
            language.say("The amount notified, {amount}, was set by hand.", amount=amount)
        )
    return " ".join(sentences)


def _estimate_in_words(working: Working) -> list[str]:
    case, language, claim = working.case, working.language, working.case.claim
    method = working.title(case.method)
    money = partial(_money, currency=case.rule.currency, language=language)
    if claim is None:
        if working.passed_over:
            names = ", ".join(map(working.title, working.billing.tried))
            return [language.say("No method can be applied yet ({methods}).", methods=names)]
        refusal = language.say("The chosen method ({method}) cannot be applied.", method=method)
        return [refusal, working.why_not(case.method)]
    if claim.lines.empty:
        return [language.say(_NO_BILLS)]
    estimate = language.say("The chosen method ({method}) finds nothing to bill.", method=method)
    if claim.unbilled_kwh:
        estimate = language.say(
            "From {first} to {last}, an estimated {kwh} kWh went unbilled, worth {amount} "
            "(method: {method}).",
            first=language.day(claim.lines["first_day"].min()),
            last=language.day(claim.lines["last_day"].max()),
            kwh=language.number(claim.unbilled_kwh, 1),
            amount=money(claim.amount),
            method=method,
        )
    sentences = [estimate]
    if any(bound.amount for bound in claim.bounds):
        low, high = (money(each.amount) for each in claim.bounds)
        sentences.append(language.say("The likely range is {low} to {high}.", low=low, high=high))
    if working.passed_over:
        names = ", ".join(map(working.title, working.passed_over))
        sentences.append(language.say("Tried first, and not applicable: {methods}.", methods=names))
    return sentences


def _chosen_by(choice: Choice, language: Language) -> str:
    for key in (choice.pilot_arm, choice.selected_as, choice.source):
        if key in _CHOSEN_BY:
            return language.say(_CHOSEN_BY[key])
    return language.say("Called for by an event: {kind}.", kind=choice.source.replace("_", " "))


def _chart(case: CaseFile, language: Language) -> LineChart:
    similar = case.similar.kwh_a_day
    months = similar.index
    lines = [Line(language.say("Billed"), case.billed_kwh_a_day.reindex(months).clip(lower=0))]
    if similar.notna().any():
        lines.append(Line(language.say("Similar customers"), similar, "grey dashed"))
    if case.claim and len(claimed := case.claim.lines):
        reference = claimed.groupby(claimed["first_day"].map(Month.of))["kwh_a_day"].first()
        lines.append(Line(language.say("Reference"), reference.reindex(months), "amber"))

    def position(day: date) -> float:
        # A month's point stands for its middle.
        at = Month.of(day) - months[0] + day.day / DAYS_A_MONTH - 0.5
        return float(np.clip(at, 0, len(months) - 1))

    marks = {}
    if case.billing:
        marks[position(case.billing.start)] = language.say("Start")
        marks[position(case.billing.visited_on)] = language.say("Inspection")
    kwh = partial(language.number, decimals=1)
    return line_chart(months, language.short_month, lines, kwh, marks, least_step=0.1)

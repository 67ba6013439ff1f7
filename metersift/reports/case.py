"""A customer's case as one printable page."""

from collections.abc import Sequence
from datetime import date
from functools import partial

import numpy as np
import pandas as pd

from metersift.cases.case_file import CaseFile, Choice
from metersift.cases.references import FEWEST_DAYS, FEWEST_SIMILAR
from metersift.common.months import DAYS_A_MONTH, Month
from metersift.language import Language, message
from metersift.reports.drawing import Line, LineChart, line_chart
from metersift.reports.pages import render
from metersift.reports.vocabulary import OUTCOMES
from metersift.store.deliveries import Delivery
from metersift.store.files import code_version

_METHODS = {
    "mean_before": message("The mean before the fall"),
    "highest_before": message("The highest months before the fall"),
    "after_repair": message("Use after the repair"),
    "similar_customers": message("Similar customers"),
}
_NO_REFERENCE = message(
    "It needs a start of the theft, and enough months of real readings before it."
)
_WHY_NOT = {
    "mean_before": _NO_REFERENCE,
    "highest_before": _NO_REFERENCE,
    "after_repair": message("It needs more months of real readings after the visit."),
    "similar_customers": message("It needs at least {fewest} similar customers with bills."),
}
_STARTS = {
    "by_hand": message("That is the start given by hand."),
    "fall": message("That is the start of the month in which use fell."),
    "earlier_visit": message("That is the day of an earlier visit, which saw the meter."),
    "look_back": message("That is the look-back limit of {months} months."),
    "first_bill": message("That is the first day of the first bill on record."),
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
    "list": message("Named by the utility's own list, in a pilot."),
    "both": message("Named by both the model and the utility's own list, in a pilot."),
    "reserve": message("On the reserve list."),
    "desk_review": message("For review at a desk, with no visit."),
}


def case_report(case: CaseFile, deliveries: Sequence[Delivery], language: Language) -> str:
    """The case as HTML. `deliveries` are those that its rows came from."""
    start = _STARTS[case.billing.start_reason] if case.billing else ""
    return render(
        "case.html",
        language,
        case=case,
        billing=case.billing,
        claim=case.claim,
        conclusion=case_in_words(case, language),
        record=[(language.say(_RECORD[name]), text) for name, text in case.record.items()],
        likeness=[language.say(_RECORD[name]).lower() for name in case.similar.shared],
        why_start=start and language.say(start, months=case.settings.look_back_months),
        methods={name: language.say(title) for name, title in _METHODS.items()},
        why_not={name: language.say(why, fewest=FEWEST_SIMILAR) for name, why in _WHY_NOT.items()},
        fewest_days=FEWEST_DAYS,
        price_decimals=_price_decimals(case),
        outcomes=OUTCOMES,
        chosen_by=lambda choice: _chosen_by(choice, language),
        chart=None if case.days.rows.empty else _chart(case, language),
        deliveries=deliveries,
        code_version=code_version(),
        today=date.today(),
        is_known=pd.notna,
    )


def case_in_words(case: CaseFile, language: Language) -> str:
    """What was found and what there is to bill, in a sentence or two."""
    if case.billing is None:
        return language.say("No visit has found fraud here, so there is nothing to bill.")
    method = language.say(_METHODS[case.settings.method]).lower()
    found = language.say("Fraud was found on {day}.", day=language.day(case.billing.visited_on))
    if case.claim is None:
        why = language.say(_WHY_NOT[case.settings.method], fewest=FEWEST_SIMILAR)
        refusal = language.say("The chosen method ({method}) cannot be applied.", method=method)
        return f"{found} {refusal} {why}"
    if not case.claim.unbilled_kwh:
        nothing = language.say("The chosen method ({method}) finds nothing to bill.", method=method)
        return f"{found} {nothing}"
    amount = f"{language.number(case.claim.amount, 2)} {case.settings.currency}".strip()
    claim = language.say(
        "From {first} to {last}, an estimated {kwh} kWh went unbilled, worth {amount} "
        "(method: {method}).",
        first=language.day(case.claim.lines["first_day"].min()),
        last=language.day(case.claim.lines["last_day"].max()),
        kwh=language.number(case.claim.unbilled_kwh, 1),
        amount=amount,
        method=method,
    )
    return f"{found} {claim}"


def _price_decimals(case: CaseFile) -> int:
    """Enough to show every price in full."""
    prices = case.claim.lines["price"] if case.claim else []
    return max([2, *(len(np.format_float_positional(each).partition(".")[2]) for each in prices)])


def _chosen_by(choice: Choice, language: Language) -> str:
    for key in (choice.pilot_arm, choice.selected_as, choice.source):
        if key in _CHOSEN_BY:
            return language.say(_CHOSEN_BY[key])
    return language.say("Called for by an event: {kind}.", kind=choice.source.replace("_", " "))


def _chart(case: CaseFile, language: Language) -> LineChart:
    similar = case.similar.kwh_a_day
    months = similar.index
    lines = [Line(language.say("Billed"), case.days.by_month()["kwh_a_day"].reindex(months))]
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
        marks[position(case.billing.visited_on)] = language.say("Fraud found")
    kwh = partial(language.number, decimals=1)
    return line_chart(months, language.short_month, lines, kwh, marks, least_step=0.1)

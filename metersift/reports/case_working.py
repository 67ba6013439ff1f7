"""The steps of a back-bill in words, for the case file, the notice and the workbook alike."""

from dataclasses import dataclass

import pandas as pd

from metersift.cases.back_billing import BackBilling, Claim
from metersift.cases.billed_days import shares_in
from metersift.cases.case_file import CaseFile
from metersift.cases.references import SEASONAL_MONTHS_AFTER
from metersift.common.months import Month
from metersift.language import Language, decimals_of, message
from metersift.settings.sections import Method

METHODS = {
    "seasonal": message("Own use through the seasons"),
    "mean_before": message("The mean before the fall"),
    "highest_before": message("The highest months before the fall"),
    "after_repair": message("Use after the repair"),
    "highest_after": message("The highest month after the repair"),
    "similar_customers": message("Similar customers"),
    "contracted_power": message("The contracted power"),
}
_NEEDS_MONTHS_BEFORE = message(
    "It needs a start of the loss, and enough months of real readings before it."
)
_NEEDS_MONTHS_AFTER = message("It needs more months of real readings after the visit.")
_WHY_NOT = {
    "seasonal": message(
        "It needs {fewest} similar customers, and two months of real readings from before a known "
        "start of the loss or from after the visit."
    ),
    "mean_before": _NEEDS_MONTHS_BEFORE,
    "highest_before": _NEEDS_MONTHS_BEFORE,
    "after_repair": _NEEDS_MONTHS_AFTER,
    "highest_after": _NEEDS_MONTHS_AFTER,
    "similar_customers": message("It needs at least {fewest} similar customers with bills."),
    "contracted_power": message("It needs the contracted kW in the customer's record."),
}
_MONTHS_TAKEN = {
    "seasonal": message(
        "These are the customer's own months: up to {n} before the loss, if its start is known, "
        "and up to {most_after} on bills that opened after the visit."
    ),
    "mean_before": message("These are the last months before the loss, {n} at most."),
    "highest_before": message(
        "These are the highest of the last {n} months before the loss, in kWh a day."
    ),
    "after_repair": message("These are the first months on bills that opened after the visit."),
    "highest_after": message(
        "This is the highest of the first {after} months on bills that opened after the visit."
    ),
}
_STARTS = {
    "by_hand": message("That is the start given by hand."),
    "fall": message("That is the start of the month in which use fell."),
    "earlier_visit": message("That is the day of an earlier visit, which saw the meter."),
    "look_back": message("That is the look-back limit of {months} months."),
    "first_bill": message("That is the first day of the first bill on record."),
    "unknown": message("That is the {unknown} months that the rules allow without a known start."),
    "fixed_year": message("That is the year for which the contracted power is charged."),
}
BILL_KINDS = {
    "read": "",
    "estimated": message("estimated"),
    "catch_up": message("corrects an earlier bill"),
}
# A month of daily bills is their plain sum, which needs no spelling out.
_MOST_SHARES_SHOWN = 6


@dataclass(frozen=True)
class Working:
    """How a case's claims were worked out, in one language."""

    case: CaseFile
    billing: BackBilling
    language: Language

    def title(self, method: Method) -> str:
        """For use within a sentence."""
        return self.language.say(METHODS[method]).lower()

    def why_not(self, method: Method) -> str:
        return self.language.say(_WHY_NOT[method], fewest=self.case.rule.fewest_similar)

    @property
    def passed_over(self) -> tuple[Method, ...]:
        return self.billing.tried[:-1]

    @property
    def why_start(self) -> str:
        rule = self.case.rule
        unknown = rule.rules and rule.rules.months_without_start
        reason = _STARTS[self.billing.start_reason]
        return self.language.say(reason, months=rule.look_back_months, unknown=unknown)

    def months_taken(self, method: Method) -> str:
        rule = self.case.rule
        counts = {"after": rule.months_after, "most_after": SEASONAL_MONTHS_AFTER}
        return self.language.say(_MONTHS_TAKEN[method], n=rule.months_before, **counts)

    @property
    def price_factor(self) -> int:
        return self.case.rule.rules.price_factor if self.case.rule.rules else 1

    def price_decimals(self, claim: Claim) -> int:
        """Enough to show every price in full."""
        return max([2, *map(decimals_of, claim.lines["price"])])

    def bills_of(self, claim: Claim) -> pd.DataFrame:
        """Those that the claim's reference and lines add up."""
        if self.billing.bills is None:
            return pd.DataFrame()
        totals = pd.concat([claim.lines, claim.reference.months])
        used = {bill for shares in totals["shares"] for bill in shares_in(shares)}
        return self.billing.bills.loc[sorted(used)]

    def kind(self, kind: str) -> str:
        return self.language.translate(BILL_KINDS[kind])

    def sum_of(self, shares: str) -> str:
        """As in '310.0 × 12/31 + 280.0 × 19/28'. Nothing for one whole bill."""
        days_of_bill = shares_in(shares)
        if self.billing.bills is None or not days_of_bill:
            return ""
        bills = self.billing.bills.loc[list(days_of_bill)].assign(taken=days_of_bill.values())
        is_whole = bills["taken"] == bills["days"]
        if is_whole.all() and not 1 < len(bills) <= _MOST_SHARES_SHOWN:
            return ""
        return " + ".join(
            self.language.number(bill.kwh, 1)
            + ("" if whole else f"\xa0×\xa0{bill.taken}/{bill.days}")
            for bill, whole in zip(bills.itertuples(), is_whole, strict=True)
        )

    def products(self, claim: Claim) -> list[str]:
        """What each line's kWh a day is the product of, where it is not the reference itself."""
        number, scale = self.language.number, claim.reference.scale
        factors = [] if scale is None else [number(scale, 4)]
        factors += [number(1 - claim.margin, 2)] if claim.margin else []
        rates = claim.reference.on(claim.lines["first_day"])
        return ["\xa0×\xa0".join([number(rate, 3), *factors]) if factors else "" for rate in rates]

    def has_borrowed_months(self, claim: Claim) -> bool:
        """Whether a line is in a month in which too few similar customers were billed."""
        months = [Month.of(day) for day in claim.lines["first_day"]]
        return bool(self.case.similar.kwh_a_day.reindex(months).isna().any())

    @property
    def cautions(self) -> list[str]:
        """What the office should know before it sends a notice."""
        case, claim, say = self.case, self.case.claim, self.language.say
        if self.billing.bills is None:
            return []
        cautions = []
        if not case.rule.currency:
            cautions.append(say("No currency is set (case.currency), so no notice can be sent."))
        if case.rule.rules and case.rule.rules.citation and case.rule.method != "auto":
            cautions.append(say("The method was chosen by hand, and not in the rules' order."))
        if claim is None or claim.lines.empty:
            return cautions
        if claim.reference.months is None and self.passed_over:
            cautions.append(
                say(
                    "This figure does not rest on the customer's own use. "
                    "Two or three months of bills after the repair will give a closer one."
                )
            )
        last_bills = list(shares_in(claim.lines["shares"].iloc[-1]))[-1:]
        if (self.billing.bills.loc[last_bills, "kind"] == "estimated").any():
            cautions.append(
                say(
                    "The period ends on an estimated bill, which a later one corrects: "
                    "do not charge the same energy twice."
                )
            )
        return cautions

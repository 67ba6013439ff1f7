"""The energy and money that a found fraud or fault left unbilled.

Every figure is rounded before it is used, so that a reader with a calculator gets the same.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

import pandas as pd

from metersift.cases.billed_days import BilledDays, month_of_fall, rounded
from metersift.cases.money import price_on
from metersift.cases.references import METHODS, Evidence, Reference
from metersift.cases.rules import Rules, rules_for
from metersift.cases.stored import Rows
from metersift.common.errors import UsageError
from metersift.common.months import Month
from metersift.fieldwork.visits import OVERTURNED
from metersift.settings.sections import CaseSettings, Method, Price
from metersift.tables import LABELLED_OUTCOMES

# The fall is looked for this far beyond the look-back limit, since a reference must precede it.
_SEARCHED_BEYOND_LIMIT_MONTHS = 24
_EVER = date(1970, 1, 1)
_YEAR = timedelta(365)
# The multiples of the reference whose range held eight thefts in ten, where they were chosen.
_LIKELY_USE: dict[Method, tuple[float, float]] = {
    "seasonal": (0.85, 1.65),
    "mean_before": (0.75, 2.0),
    "highest_before": (0.6, 1.65),
    "after_repair": (0.8, 1.9),
    "highest_after": (0.7, 1.6),
    "similar_customers": (0.45, 2.65),
}

StartReason = Literal[
    "by_hand", "fall", "earlier_visit", "look_back", "first_bill", "unknown", "fixed_year"
]


@dataclass(frozen=True)
class Account:
    """One customer's history. `tariffs_on` gives the tariff in force on each of some days."""

    days: BilledDays
    visits: pd.DataFrame
    similar_kwh_a_day: pd.Series
    tariffs_on: Callable[[pd.DatetimeIndex], Sequence[str]]
    contracted_kw: float | None = None


@dataclass(frozen=True)
class Bound:
    """One end of a claim's range: what it comes to with the reference multiplied by `factor`."""

    factor: float
    kwh: float
    amount: float


@dataclass(frozen=True)
class Claim:
    """One method's result.

    Attributes:
        lines: A row for each month, and for each price within it: first_day, last_day, days,
            kwh_a_day, expected_kwh, billed_kwh, its shares, unbilled_kwh, tariff, price, amount.
            A line billed above its reference is negative, and lowers the total.
        margin: The share of the reference that the lines give up.
        likely_use: The lowest and highest likely multiples of the lines' `expected_kwh`.
    """

    reference: Reference
    lines: Rows
    margin: float = 0
    likely_use: tuple[float, ...] = ()

    @property
    def mean_price(self) -> float:
        days = self.lines["days"]
        return float(rounded((days * self.lines["price"]).sum() / days.sum(), 4))

    @property
    def bounds(self) -> list[Bound]:
        """The low end and the high end, or neither."""
        expected, billed = self.lines["expected_kwh"].sum(), self.lines["billed_kwh"].sum()
        bounds = []
        for factor in self.likely_use if len(self.lines) else ():
            kwh = max(round(rounded(expected * factor, 1) - billed, 1), 0)
            bounds.append(Bound(factor, kwh, rounded(kwh * self.mean_price, 2)))
        return bounds

    @property
    def unbilled_kwh(self) -> float:
        return max(round(float(self.lines["unbilled_kwh"].sum()), 1), 0)

    @property
    def amount(self) -> float:
        return max(round(float(self.lines["amount"].sum()), 2), 0) if self.unbilled_kwh else 0


@dataclass(frozen=True)
class BackBilling:
    """Billed from `start` up to the day before the visit.

    Attributes:
        claims: A method that cannot apply has None.
        tried: The methods that were passed over, and last the one that is used, if any applies.
        bills: As in `BilledDays`. Claims that were frozen without them have no `shares` either.
    """

    visited_on: date
    theft_began: date | None
    is_start_by_hand: bool
    start: date
    start_reason: StartReason
    days_without_bill: int
    claims: dict[Method, Claim | None]
    tried: tuple[Method, ...] = ()
    bills: Rows | None = None


def months_searched(look_back_months: int) -> int:
    return look_back_months + _SEARCHED_BEYOND_LIMIT_MONTHS


def back_billing(
    account: Account,
    visited_on: date,
    settings: CaseSettings,
    usual_price: float,
    start_by_hand: date | None = None,
    outcome: str = "fraud",
) -> BackBilling:
    """The period and each method's claim, for the fraud or fault found on `visited_on`."""
    if start_by_hand and start_by_hand >= visited_on:
        raise UsageError(
            f"The claim cannot start on {start_by_hand}: the visit was on {visited_on}.",
            "Give an earlier --start.",
        )
    rules = rules_for(settings.rules, outcome)
    settings = rules.over(settings)
    # What an appeal overturned must not be billed again by a later case.
    repaired_on = _last_visit(account.visits, ("fraud", "fault", OVERTURNED), visited_on)
    evidence = Evidence(
        days=account.days,
        visited_on=visited_on,
        theft_began=start_by_hand or _fall(account, repaired_on, visited_on, settings),
        sound_since=repaired_on,
        similar_kwh_a_day=account.similar_kwh_a_day,
        contracted_kw=account.contracted_kw,
        is_by_cycle=rules.is_by_cycle,
        settings=settings,
    )
    references = {name: method(evidence) for name, method in METHODS.items()}
    order = rules.order if settings.method == "auto" else (settings.method,)
    chosen = next((name for name in order if references[name]), order[-1])
    margins = {chosen: rules.margins.get(chosen, 0)} if settings.method == "auto" else {}

    bounds = _earliest_starts(account, evidence, rules, start_by_hand)
    is_fixed_year = chosen == "contracted_power" and references[chosen] is not None
    if is_fixed_year:
        bounds = {"fixed_year": visited_on - _YEAR, "earlier_visit": repaired_on}
    reason = max(bounds, key=bounds.__getitem__)
    start = bounds[reason]

    billed = account.days.between(start, visited_on)
    days = pd.date_range(start, periods=(visited_on - start).days, unit="s")
    # A supply that was hooked up directly has no bills, and its power is charged all the same.
    if not is_fixed_year:
        days = days[days.isin(billed.rows["day"])]
    prices = settings.prices or [Price(per_kwh=usual_price)]
    lines = _lines(billed, days, account.tariffs_on(days), prices, rules.price_factor)
    return BackBilling(
        visited_on=visited_on,
        theft_began=evidence.theft_began,
        is_start_by_hand=start_by_hand is not None,
        start=start,
        start_reason=reason,
        days_without_bill=(visited_on - start).days - len(days),
        claims={
            name: _claim(name, reference, lines, margins.get(name, 0)) if reference else None
            for name, reference in references.items()
        },
        tried=order[: order.index(chosen) + 1],
        bills=account.days.bills,
    )


def _earliest_starts(
    account: Account, evidence: Evidence, rules: Rules, by_hand: date | None
) -> dict[StartReason, date]:
    """Each day before which the period cannot start, by its reason."""
    visited_on, opened = evidence.visited_on, account.days.bills["first_day"]

    def months_back(months: int) -> date:
        return (pd.Timestamp(visited_on) - pd.DateOffset(months=months)).date()

    # Whoever gives the start by hand may know that a crew missed the theft.
    seen_on = evidence.sound_since
    if not by_hand or rules.stops_at_any_visit:
        seen_on = _last_visit(account.visits, (*LABELLED_OUTCOMES, OVERTURNED), visited_on)
    starts: dict[StartReason, date] = {
        "by_hand" if by_hand else "fall": evidence.theft_began or _EVER,
        "earlier_visit": seen_on,
        "look_back": months_back(evidence.settings.look_back_months),
        "first_bill": min(opened.min().date(), visited_on) if len(opened) else _EVER,
    }
    if rules.months_without_start and not evidence.theft_began:
        starts["unknown"] = months_back(rules.months_without_start)
    return starts


def _last_visit(visits: pd.DataFrame, outcomes: Sequence[str], before: date) -> date:
    days = visits.loc[visits["outcome"].isin(outcomes), "inspected_on"].dt.date
    return max((day for day in days if day < before), default=_EVER)


def _fall(account: Account, since: date, visited_on: date, settings: CaseSettings) -> date | None:
    visit_month = Month.of(visited_on)
    first = max(since, visit_month.shifted(-months_searched(settings.look_back_months)).first_day)
    months = account.days.measured.between(first, visit_month.first_day).by_month()
    month = month_of_fall(months["kwh_a_day"], account.similar_kwh_a_day)
    return month.first_day if month else None


def _lines(
    billed: BilledDays,
    days: pd.DatetimeIndex,
    tariffs: Sequence[str],
    prices: Sequence[Price],
    price_factor: int,
) -> pd.DataFrame:
    """The days in runs of one month and price, each with what was billed for it."""
    terms = pd.DataFrame({"month": days.to_period("M"), "tariff": tariffs}, days)
    terms["price"] = [
        price_factor * _price(day.date(), tariff, prices)
        for day, tariff in zip(days, tariffs, strict=True)
    ]
    line_of_day = terms.ne(terms.shift()).any(axis=1).cumsum() - 1
    by_line = terms.assign(day=days).groupby(line_of_day)
    lines = by_line[["tariff", "price"]].first()
    lines = lines.join(by_line["day"].agg(first_day="min", last_day="max", days="size"))
    totals = billed.totals_by(line_of_day.reindex(billed.rows["day"]).set_axis(billed.rows.index))
    lines = lines.assign(billed_kwh=totals["kwh"], shares=totals["shares"])
    return lines.fillna({"billed_kwh": 0, "shares": ""})


def _price(day: date, tariff: str, prices: Sequence[Price]) -> float:
    price = price_on(day, tariff, prices)
    if price is None:
        raise UsageError(
            f"case.prices has no price for tariff '{tariff}' on {day}.",
            "Add one, or one without a tariff or date.",
        )
    return price


def _claim(method: Method, reference: Reference, lines: pd.DataFrame, margin: float) -> Claim:
    scale = 1 if reference.scale is None else reference.scale
    lines = lines.assign(
        kwh_a_day=rounded(reference.on(lines["first_day"]) * scale * (1 - margin), 3)
    )
    lines["expected_kwh"] = rounded(lines["days"] * lines["kwh_a_day"], 1)
    lines["unbilled_kwh"] = (lines["expected_kwh"] - lines["billed_kwh"]).round(1)
    lines["amount"] = rounded(lines["unbilled_kwh"] * lines["price"], 2)
    likely_use = tuple(round(each / (1 - margin), 2) for each in _LIKELY_USE.get(method, ()))
    return Claim(reference, lines, margin, likely_use)

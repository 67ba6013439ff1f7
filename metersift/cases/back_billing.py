"""The energy and money that a found fraud or fault left unbilled.

Every figure is rounded before it is used, so that a reader with a calculator gets the same.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

import pandas as pd

from metersift.cases.billed_days import BilledDays, month_of_fall
from metersift.cases.references import METHODS, Evidence, Reference
from metersift.cases.stored import Rows
from metersift.common.errors import UsageError
from metersift.common.months import Month
from metersift.fieldwork.visits import OVERTURNED
from metersift.settings.sections import CaseSettings, Method, Price
from metersift.tables import LABELLED_OUTCOMES

# The fall is looked for this far beyond the look-back limit, since a reference must precede it.
_SEARCHED_BEYOND_LIMIT_MONTHS = 24
_EVER = date(1970, 1, 1)

StartReason = Literal["by_hand", "fall", "earlier_visit", "look_back", "first_bill"]


@dataclass(frozen=True)
class Account:
    """One customer's history. `tariffs_on` gives the tariff in force on each of some days."""

    days: BilledDays
    visits: pd.DataFrame
    similar_kwh_a_day: pd.Series
    tariffs_on: Callable[[pd.DatetimeIndex], Sequence[str]]


@dataclass(frozen=True)
class Claim:
    """One method's result. `lines` has a row for each month, and for each price within it.

    Its columns: first_day, last_day, days, kwh_a_day, expected_kwh, billed_kwh, unbilled_kwh,
    tariff, price, amount. A line billed above its reference is negative, and lowers the total.
    """

    reference: Reference
    lines: Rows

    @property
    def unbilled_kwh(self) -> float:
        return max(round(float(self.lines["unbilled_kwh"].sum()), 1), 0)

    @property
    def amount(self) -> float:
        return max(round(float(self.lines["amount"].sum()), 2), 0) if self.unbilled_kwh else 0


@dataclass(frozen=True)
class BackBilling:
    """Billed from `start` up to the day before the visit. A method that cannot apply has None."""

    visited_on: date
    theft_began: date | None
    is_start_by_hand: bool
    start: date
    start_reason: StartReason
    days_without_bill: int
    claims: dict[Method, Claim | None]


def months_searched(settings: CaseSettings) -> int:
    return settings.look_back_months + _SEARCHED_BEYOND_LIMIT_MONTHS


def back_billing(
    account: Account,
    visited_on: date,
    settings: CaseSettings,
    usual_price: float,
    start_by_hand: date | None = None,
) -> BackBilling:
    if start_by_hand and start_by_hand >= visited_on:
        raise UsageError(
            f"The claim cannot start on {start_by_hand}: the visit was on {visited_on}.",
            "Give an earlier --start.",
        )
    # What an appeal overturned must not be billed again by a later case.
    repaired_on = _last_visit(account.visits, ("fraud", "fault", OVERTURNED), visited_on)
    began = start_by_hand or _fall(account, repaired_on, visited_on, settings)
    # Whoever gives the start by hand may know that a crew missed the theft.
    seen_on = repaired_on
    if not start_by_hand:
        seen_on = _last_visit(account.visits, (*LABELLED_OUTCOMES, OVERTURNED), visited_on)
    limit = pd.Timestamp(visited_on) - pd.DateOffset(months=settings.look_back_months)
    billed = account.days.rows.index
    bounds: dict[StartReason, date] = {
        "by_hand" if start_by_hand else "fall": began or _EVER,
        "earlier_visit": seen_on,
        "look_back": limit.date(),
        "first_bill": min(billed[0].date(), visited_on) if len(billed) else _EVER,
    }
    reason = max(bounds, key=bounds.__getitem__)
    start = bounds[reason]

    days = account.days.between(start, visited_on).rows
    tariffs = account.tariffs_on(days.index)
    prices = [
        _price_on(day.date(), tariff, settings.prices or [Price(per_kwh=usual_price)])
        for day, tariff in zip(days.index, tariffs, strict=True)
    ]
    days = days.assign(tariff=tariffs, price=prices)
    evidence = Evidence(account.days, visited_on, began, repaired_on, account.similar_kwh_a_day)
    return BackBilling(
        visited_on=visited_on,
        theft_began=began,
        is_start_by_hand=start_by_hand is not None,
        start=start,
        start_reason=reason,
        days_without_bill=(visited_on - start).days - len(days),
        claims={name: _claim(days, method(evidence, settings)) for name, method in METHODS.items()},
    )


def _last_visit(visits: pd.DataFrame, outcomes: Sequence[str], before: date) -> date:
    days = visits.loc[visits["outcome"].isin(outcomes), "inspected_on"].dt.date
    return max((day for day in days if day < before), default=_EVER)


def _fall(account: Account, since: date, visited_on: date, settings: CaseSettings) -> date | None:
    visit_month = Month.of(visited_on)
    first = max(since, visit_month.shifted(-months_searched(settings)).first_day)
    months = account.days.measured.between(first, visit_month.first_day).by_month()
    month = month_of_fall(months["kwh_a_day"], account.similar_kwh_a_day)
    return month.first_day if month else None


def _price_on(day: date, tariff: str, prices: Sequence[Price]) -> float:
    """The tariff's own latest price, or failing that the latest one for every tariff."""
    in_force = [
        price
        for price in prices
        if (price.valid_from or _EVER) <= day
        and (price.tariff is None or price.tariff.casefold() == tariff.casefold())
    ]
    if not in_force:
        raise UsageError(
            f"case.prices has no price for tariff '{tariff}' on {day}.",
            "Add one, or one without a tariff or date.",
        )
    return max(in_force, key=lambda p: (p.tariff is not None, p.valid_from or _EVER)).per_kwh


def _claim(days: pd.DataFrame, reference: Reference | None) -> Claim | None:
    if reference is None:
        return None
    days = days.assign(kwh_a_day=reference.in_months(days["month"]), day=days.index)
    terms = days[["month", "tariff", "price"]]
    line_number = terms.ne(terms.shift()).any(axis=1).cumsum()
    lines = days.groupby(line_number).agg(
        first_day=("day", "min"),
        last_day=("day", "max"),
        days=("day", "size"),
        kwh_a_day=("kwh_a_day", "first"),
        billed_kwh=("kwh", "sum"),
        tariff=("tariff", "first"),
        price=("price", "first"),
    )
    lines = lines.dropna(subset="kwh_a_day").reset_index(drop=True)
    lines["billed_kwh"] = lines["billed_kwh"].round(1)
    lines["expected_kwh"] = _rounded(lines["days"] * lines["kwh_a_day"], 1)
    lines["unbilled_kwh"] = (lines["expected_kwh"] - lines["billed_kwh"]).round(1)
    lines["amount"] = _rounded(lines["unbilled_kwh"] * lines["price"], 2)
    return Claim(reference, lines)


def _rounded(values: pd.Series, decimals: int) -> pd.Series:
    """Halves go away from zero, as on a calculator, whatever binary fractions make of them."""
    return (values * (1 + 1e-12)).round(decimals)

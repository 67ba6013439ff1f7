"""The ways to estimate a customer's true use during a theft, and who is similar to them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from metersift.cases.billed_days import FEWEST_MONTHS_BEFORE, BilledDays, rounded
from metersift.cases.stored import ByMonth, Rows
from metersift.common.arrays import days_of, month_of
from metersift.common.months import Month
from metersift.consumption.bills import Ledger
from metersift.consumption.monthly import daily_averages
from metersift.consumption.periods import periods_of
from metersift.features.customers import category
from metersift.settings.sections import CaseSettings, Method

# A month with fewer billed days than this cannot stand for a month.
FEWEST_DAYS = 15
FEWEST_SIMILAR = 10
HOURS_A_DAY = 6
SEASONAL_MONTHS_AFTER = 12
# Closest first.
_LIKENESSES = (("tariff", "property_type"), ("tariff",), ())


@dataclass(frozen=True)
class Evidence:
    """What the methods work from.

    Attributes:
        theft_began: The start of the fall, or the day given by hand. None where neither is known.
        sound_since: No earlier day is a reference, since a fraud or fault was found then.
        similar_kwh_a_day: The median of similar customers, by month.
        is_by_cycle: Whether a reference is made of whole bills, rather than of calendar months.
    """

    days: BilledDays
    visited_on: date
    theft_began: date | None
    sound_since: date
    similar_kwh_a_day: pd.Series
    contracted_kw: float | None
    is_by_cycle: bool
    settings: CaseSettings

    @cached_property
    def months_before(self) -> pd.DataFrame:
        """Empty where nobody knows when the theft began."""
        began, most = self.theft_began or self.sound_since, self.settings.months_before
        if self.is_by_cycle:
            days = self.days.of_bills_within(self.sound_since, began).in_cycles
        else:
            first = Month.of(began).shifted(-most).first_day
            days = self.days.between(max(first, self.sound_since), began)
        return _whole_months(days).tail(most)

    @cached_property
    def months_after(self) -> pd.DataFrame:
        """The bill that spans the visit is left out: part of it was still stolen from."""
        days = self.days.of_bills_within(self.visited_on)
        return _whole_months(days.in_cycles if self.is_by_cycle else days)


@dataclass(frozen=True)
class Reference:
    """What the customer would have used: one rate in kWh a day, or a rate for each month.

    Attributes:
        months: The customer's own months that it comes from, as `BilledDays.by_month` gives them.
            With a `scale` they also have `similar_kwh_a_day`, and its product `similar_kwh`.
        scale: The customer's use over similar customers', by which the rates are multiplied.
        contracted_kw: The power that the rate comes from.
    """

    kwh_a_day: float | ByMonth
    months: Rows | None = None
    scale: float | None = None
    contracted_kw: float | None = None

    def on(self, days: pd.Series) -> pd.Series:
        """The rate on each of the days, before any scale."""
        if isinstance(self.kwh_a_day, pd.Series):
            rates = self.kwh_a_day.reindex(month_of(days_of(days)), method="nearest")
            return rates.set_axis(days.index)
        return pd.Series(self.kwh_a_day, days.index)


def seasonal(evidence: Evidence) -> Reference | None:
    """Similar customers' months, scaled to this one's use before the loss and after the repair."""
    similar = similar_customers(evidence)
    after = evidence.months_after.head(SEASONAL_MONTHS_AFTER)
    months = pd.concat([evidence.months_before, after])
    months["similar_kwh_a_day"] = evidence.similar_kwh_a_day.round(3).reindex(months.index)
    months = months[months["similar_kwh_a_day"] > 0]
    if similar is None or len(months) < FEWEST_MONTHS_BEFORE:
        return None
    months["similar_kwh"] = rounded(months["days"] * months["similar_kwh_a_day"], 1)
    scale = rounded(months["kwh"].sum() / months["similar_kwh"].sum(), 4)
    return Reference(similar.kwh_a_day, months, float(scale))


def mean_before(evidence: Evidence) -> Reference | None:
    return _mean_of(evidence.months_before, FEWEST_MONTHS_BEFORE)


def highest_before(evidence: Evidence) -> Reference | None:
    count = evidence.settings.highest_months
    return _mean_of(evidence.months_before.nlargest(count, "kwh_a_day").sort_index(), count)


def after_repair(evidence: Evidence) -> Reference | None:
    count = evidence.settings.months_after
    return _mean_of(evidence.months_after.head(count), count)


def highest_after(evidence: Evidence) -> Reference | None:
    count = evidence.settings.months_after
    months = evidence.months_after.head(count)
    return _mean_of(months.nlargest(1, "kwh_a_day"), 1) if len(months) == count else None


def similar_customers(evidence: Evidence) -> Reference | None:
    """A month in which too few were billed takes the figure of the month before, or else after."""
    rates = evidence.similar_kwh_a_day.ffill().bfill().dropna()
    return Reference(rates.round(3)) if len(rates) else None


def contracted_power(evidence: Evidence) -> Reference | None:
    kw = evidence.contracted_kw
    return Reference(float(rounded(kw * HOURS_A_DAY, 3)), contracted_kw=kw) if kw else None


METHODS: dict[Method, Callable[[Evidence], Reference | None]] = {
    "seasonal": seasonal,
    "mean_before": mean_before,
    "highest_before": highest_before,
    "after_repair": after_repair,
    "highest_after": highest_after,
    "similar_customers": similar_customers,
    "contracted_power": contracted_power,
}


def _whole_months(days: BilledDays) -> pd.DataFrame:
    months = days.measured.by_month()
    return months[months["days"] >= FEWEST_DAYS]


def _mean_of(months: pd.DataFrame, fewest: int) -> Reference | None:
    if len(months) < fewest:
        return None
    return Reference(float(rounded(months["kwh"].sum() / months["days"].sum(), 3)), months)


@dataclass(frozen=True)
class Similar:
    """`shared` names the columns in which they equal the customer."""

    shared: tuple[str, ...]
    customers: int
    kwh_a_day: ByMonth


def most_alike(record: pd.DataFrame, others: pd.DataFrame) -> tuple[pd.Series, tuple[str, ...]]:
    """The ids of the closest group that is large enough, and the columns that it shares."""
    for likeness in _LIKENESSES:
        own = {name: value for name in likeness for value in category(record, name) if value}
        is_alike = pd.Series(True, others.index)
        for name, value in own.items():
            is_alike &= category(others, name) == value
        if is_alike.sum() >= FEWEST_SIMILAR:
            break
    return others.loc[is_alike, "customer_id"], tuple(own)


def similar_use(ledger: Ledger, shared: tuple[str, ...], months: list[Month]) -> Similar:
    """Each month's median among those who used anything, where there are enough of them."""
    periods = periods_of(ledger.bills).rows
    cutoff = np.full(len(ledger.customer_ids), months[-1] + 1)
    use = pd.DataFrame(daily_averages(periods[~periods["is_estimated"]], cutoff, len(months)))
    use = use.where(use > 0).set_axis(list(map(int, months)), axis=1)
    median = use.median().where(use.count() >= FEWEST_SIMILAR)
    return Similar(shared, int(use.notna().any(axis=1).sum()), median)

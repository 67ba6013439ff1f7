"""The four ways to estimate a customer's true use during a theft, and who is similar to them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from metersift.cases.billed_days import FEWEST_MONTHS_BEFORE, BilledDays
from metersift.cases.stored import ByMonth, Rows
from metersift.common.months import Month
from metersift.consumption.bills import Ledger
from metersift.consumption.monthly import daily_averages
from metersift.consumption.periods import periods_of
from metersift.features.customers import category
from metersift.settings.sections import CaseSettings, Method

# A month with fewer billed days than this cannot stand for a month.
FEWEST_DAYS = 15
FEWEST_SIMILAR = 10
# Closest first.
_LIKENESSES = (("tariff", "property_type"), ("tariff",), ())


@dataclass(frozen=True)
class Evidence:
    """What the methods work from.

    Attributes:
        theft_began: The start of the fall, or the day given by hand. None where neither is known.
        sound_since: No earlier day is a reference, since a fraud or fault was found then.
        similar_kwh_a_day: The median of similar customers, by month.
    """

    days: BilledDays
    visited_on: date
    theft_began: date | None
    sound_since: date
    similar_kwh_a_day: pd.Series


@dataclass(frozen=True)
class Reference:
    """One rate in kWh a day, with the `months` that it is the mean of; or a rate for each month."""

    kwh_a_day: float | ByMonth
    months: Rows | None = None

    def in_months(self, months: pd.Series) -> pd.Series:
        if isinstance(self.kwh_a_day, pd.Series):
            return months.map(self.kwh_a_day)
        return pd.Series(self.kwh_a_day, months.index)


def mean_before(evidence: Evidence, settings: CaseSettings) -> Reference | None:
    return _mean_of(_months_before(evidence, settings), FEWEST_MONTHS_BEFORE)


def highest_before(evidence: Evidence, settings: CaseSettings) -> Reference | None:
    months = _months_before(evidence, settings)
    highest = months.nlargest(settings.highest_months, "kwh_a_day").sort_index()
    return _mean_of(highest, settings.highest_months)


def after_repair(evidence: Evidence, settings: CaseSettings) -> Reference | None:
    """The bill that spans the visit is left out: part of it was still stolen from."""
    months = _whole_months(evidence.days.billed_since(evidence.visited_on))
    return _mean_of(months.head(settings.months_after), settings.months_after)


def similar_customers(evidence: Evidence, _: CaseSettings) -> Reference | None:
    known = evidence.similar_kwh_a_day.dropna()
    return Reference(known.round(3)) if len(known) else None


METHODS: dict[Method, Callable[[Evidence, CaseSettings], Reference | None]] = {
    "mean_before": mean_before,
    "highest_before": highest_before,
    "after_repair": after_repair,
    "similar_customers": similar_customers,
}


def _months_before(evidence: Evidence, settings: CaseSettings) -> pd.DataFrame:
    """Empty where nobody knows when the theft began."""
    began = evidence.theft_began or evidence.sound_since
    first = Month.of(began).shifted(-settings.months_before).first_day
    months = _whole_months(evidence.days.between(max(first, evidence.sound_since), began))
    return months.tail(settings.months_before)


def _whole_months(days: BilledDays) -> pd.DataFrame:
    months = days.measured.by_month()
    return months[months["days"] >= FEWEST_DAYS]


def _mean_of(months: pd.DataFrame, fewest: int) -> Reference | None:
    if len(months) < fewest:
        return None
    months = months.assign(kwh=months["kwh"].round(1))
    return Reference(float(round(months["kwh"].sum() / months["days"].sum(), 3)), months)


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

"""Customers like a given one, and what the middle one of them used."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.common.months import Month
from metersift.consumption.bills import Ledger
from metersift.consumption.monthly import daily_averages
from metersift.consumption.periods import periods_of
from metersift.features.customers import category

FEWEST_SIMILAR = 10
# Closest first.
_LIKENESSES = (("tariff", "property_type"), ("tariff",), ())


@dataclass(frozen=True)
class Similar:
    """`shared` names the columns in which they equal the customer."""

    shared: tuple[str, ...]
    customers: int
    kwh_a_day: pd.Series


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

"""Each customer's whole billing history as a few totals.

The totals of two stretches of time can be joined, so old bills need be gone through only once.
"""

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, continues, previous, ratio
from metersift.features.columns import log_use

EVENT_FLAGS = {
    "estimates": "is_estimated",
    "meter_swaps": "is_new_meter",
    "backward_reads": "is_backward",
    "gaps": "follows_gap",
    "odd_statuses": "has_odd_status",
    "split_bills": "is_split",
}
_LEAST = ("first_day", "lowest", "lowest_change", "shortest_days")
_GREATEST = ("highest", "highest_change", "longest_days")
# Each sum of squares is taken about the mean of another total.
_SQUARES = {"level_squares": "level", "days_squares": "days"}


class ByCustomer:
    """Reductions of rows to one value a customer, NaN for a customer without rows."""

    def __init__(self, customer: Array, customers: int) -> None:
        self._customer = customer
        self._firsts = np.flatnonzero(~continues(self._customer))
        self._size = customers
        self.count = np.bincount(self._customer, minlength=customers)

    def reduce(self, how: np.ufunc, values: Array) -> Array:
        result = np.full(self._size, np.nan)
        result[self._customer[self._firsts]] = how.reduceat(values, self._firsts)
        return result

    def sum(self, values: Array) -> Array:
        return np.bincount(self._customer, values, self._size).astype(float)

    def count_of(self, is_true: Array) -> Array:
        return np.bincount(self._customer[is_true], minlength=self._size).astype(float)

    def mean(self, values: Array, where: Array | None = None) -> Array:
        if where is None:
            return ratio(self.sum(values), self.count)
        return ratio(self.sum(np.where(where, values, 0)), self.sum(where))

    def squares_about_mean(self, values: Array) -> Array:
        return self.sum((values - self.mean(values)[self._customer]) ** 2)


def period_totals(periods: pd.DataFrame, is_counted: Array, customers: int) -> dict[str, Array]:
    """A period that is not counted still gives the next one its level to change from."""
    start, kwh = periods["start"].to_numpy(), periods["kwh"].to_numpy()
    days = periods["end"].to_numpy() - start
    level = log_use(kwh / days)
    change = np.where(continues(periods["meter"].to_numpy()), level - previous(level), 0)
    start, kwh, days, level, change = (a[is_counted] for a in (start, kwh, days, level, change))
    each = ByCustomer(periods["customer"].to_numpy()[is_counted], customers)
    return {
        "periods": each.count.astype(float),
        "first_day": each.reduce(np.minimum, start),
        "level": each.sum(level),
        "level_squares": each.squares_about_mean(level),
        "highest": each.reduce(np.maximum, level),
        "lowest": each.reduce(np.minimum, level),
        "lowest_change": each.reduce(np.minimum, change),
        "highest_change": each.reduce(np.maximum, change),
        "change": each.sum(np.abs(change)),
        "zeros": each.count_of(kwh == 0),
        "days": each.sum(days),
        "days_squares": each.squares_about_mean(days),
        "longest_days": each.reduce(np.maximum, days),
        "shortest_days": each.reduce(np.minimum, days),
    }


def bill_totals(bills: pd.DataFrame, is_counted: Array, customers: int) -> dict[str, Array]:
    follows = continues(bills["meter"].to_numpy())
    happened = {name: bills[flag].to_numpy() for name, flag in EVENT_FLAGS.items()}
    happened["meters"] = ~follows & ~bills["is_export"].to_numpy()
    for name in ("status", "remark"):
        code = bills[name].to_numpy()
        happened[f"{name}_changes"] = follows & (code != previous(code))
    each = ByCustomer(bills["customer"].to_numpy(), customers)
    counts = {name: each.count_of(rows & is_counted) for name, rows in happened.items()}
    return {"bills": each.count_of(is_counted), **counts}


def joined(earlier: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
    """The totals of both stretches together. `earlier` is NaN for a customer who has none."""
    totals = later + earlier.fillna(0)
    for name in _LEAST:
        totals[name] = np.fmin(earlier[name], later[name])
    for name in _GREATEST:
        totals[name] = np.fmax(earlier[name], later[name])
    weight = earlier["periods"] * later["periods"] / totals["periods"]
    for name, summed in _SQUARES.items():
        gap = earlier[summed] / earlier["periods"] - later[summed] / later["periods"]
        totals[name] += (weight * gap**2).fillna(0)
    return totals

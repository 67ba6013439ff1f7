"""Statistics of a customer's whole billing history and meter events, up to a cutoff."""

import numpy as np
import pandas as pd

from metersift.common.arrays import (
    Array,
    continues,
    first_day_of,
    month_of,
    previous,
    ranges,
    ratio,
)
from metersift.common.months import DAYS_A_MONTH
from metersift.consumption.bills import Ledger
from metersift.features.columns import EVENTS, HISTORY, METER_CODE, log_use

RATING_MONTHS = 25
_EVENT_FLAGS = {
    "estimates": "is_estimated",
    "meter_swaps": "is_new_meter",
    "backward_reads": "is_backward",
    "gaps": "follows_gap",
    "odd_statuses": "has_odd_status",
    "split_bills": "is_split",
}


def bills_known(ledger: Ledger, ids: pd.Series, cutoff: Array, months: int) -> pd.DataFrame:
    """The bills read in the `months` up to each cutoff's first day, renumbered by request.

    This is the only door between the ledger and a feature: nothing later gets through it.
    """
    bills = ledger.bills
    wanted = ledger.customer_ids.get_indexer(ids)
    first, last = (np.searchsorted(bills["customer"], wanted, side) for side in ("left", "right"))
    request, row = ranges(first, last - first)
    read = bills["end"].to_numpy()[row]
    is_known = read <= first_day_of(cutoff)[request]
    is_known &= read > first_day_of(cutoff - months)[request]
    request = request[is_known]
    known = bills.take(row[is_known]).reset_index(drop=True)
    is_same_meter = continues(request) & continues(known["meter"].to_numpy())
    return known.assign(customer=request, meter=np.cumsum(~is_same_meter))


class _ByCustomer:
    """Reductions of rows to one value a customer, NaN for a customer without rows."""

    def __init__(self, rows: pd.DataFrame, customers: int) -> None:
        self._customer = rows["customer"].to_numpy()
        self._firsts = np.flatnonzero(~continues(self._customer))
        self._size = customers
        self.count = np.bincount(self._customer, minlength=customers)

    def reduce(self, how: np.ufunc, values: Array) -> Array:
        result = np.full(self._size, np.nan)
        result[self._customer[self._firsts]] = how.reduceat(values, self._firsts)
        return result

    def sum(self, values: Array) -> Array:
        return np.bincount(self._customer, values, self._size).astype(float)

    def mean(self, values: Array, where: Array | None = None) -> Array:
        if where is None:
            return ratio(self.sum(values), self.count)
        return ratio(self.sum(np.where(where, values, 0)), self.sum(where))

    def spread(self, values: Array) -> Array:
        return np.sqrt(self.mean((values - self.mean(values)[self._customer]) ** 2))


def history_columns(periods: pd.DataFrame, cutoff: Array) -> dict[str, Array]:
    each = _ByCustomer(periods, len(cutoff))
    customer, start, end = (periods[name].to_numpy() for name in ("customer", "start", "end"))
    days, kwh = end - start, periods["kwh"].to_numpy()
    level = log_use(kwh / days)
    age = first_day_of(cutoff)[customer] - end
    follows = continues(periods["meter"].to_numpy())
    change = np.where(follows, level - previous(level), 0)
    mean_level = each.mean(level)
    columns = {
        "months": (first_day_of(cutoff) - each.reduce(np.minimum, start)) / DAYS_A_MONTH,
        "bills": each.count.astype(float),
        "level": mean_level,
        "level_spread": each.spread(level),
        "highest": each.reduce(np.maximum, level),
        "lowest": each.reduce(np.minimum, level),
        "last_year_shift": each.mean(level, age < 365) - mean_level,
        "largest_fall": -each.reduce(np.minimum, change),
        "largest_rise": each.reduce(np.maximum, change),
        "mean_change": each.mean(np.abs(change)),
        "zero_share": each.mean(kwh == 0),
        "period_days": each.mean(days),
        "period_days_spread": each.spread(days),
        "longest_period_days": each.reduce(np.maximum, days),
        "shortest_period_days": each.reduce(np.minimum, days),
    }
    return {HISTORY + name: values for name, values in columns.items()}


def event_columns(ledger: Ledger, bills: pd.DataFrame, cutoff: Array) -> dict[str, Array]:
    each = _ByCustomer(bills, len(cutoff))
    customer = bills["customer"].to_numpy()
    age = cutoff[customer] - month_of(bills["end"].to_numpy() - 1)
    columns = {}
    for name, flag in _EVENT_FLAGS.items():
        happened = bills[flag].to_numpy()
        columns[EVENTS + name] = each.sum(happened)
        columns[f"{EVENTS}{name}_last_year"] = each.sum(happened & (age <= 12))
    follows = continues(bills["meter"].to_numpy())
    columns[EVENTS + "meters"] = each.sum(~follows & ~bills["is_export"].to_numpy())
    columns[EVENTS + "exports_last_year"] = each.sum(bills["is_export"].to_numpy() & (age <= 12))
    for name, words in (("status", ledger.statuses), ("remark", ledger.remarks)):
        code = bills[name].to_numpy()
        columns[f"{EVENTS}{name}_changes"] = each.mean(follows & (code != previous(code)))
        columns[f"{METER_CODE}last_{name}"] = _latest_word(each, code, words, age)
    rating = bills["payment_rating"].to_numpy()
    columns["payment_rating"] = each.mean(rating, ~np.isnan(rating) & (age <= RATING_MONTHS))
    return columns


def _latest_word(each: _ByCustomer, code: Array, words: pd.Index, age: Array) -> Array:
    """The word on each customer's newest bill, or '' where there is none."""
    choices = np.array(["", *words], dtype=object)
    # With the age in the high digits and the choice in the low, the smallest number is the newest.
    age_and_choice = age * len(choices) + (code + 1)
    newest = np.nan_to_num(each.reduce(np.minimum, age_and_choice)).astype(int)
    return choices[newest % len(choices)]

"""Input columns from a customer's whole billing history and meter events, up to a cutoff.

They are computed from a few totals a customer. The totals of two stretches of time can be combined,
so old bills need be gone through only once (see `compaction`).
"""

from collections.abc import Callable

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
from metersift.consumption.periods import periods_of
from metersift.features.columns import EVENTS, HISTORY, METER_CODE, log_use
from metersift.features.partition import Partition

RATING_MONTHS = 25
_EVENT_FLAGS = {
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


class _ByCustomer:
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
    row = row[is_known]
    # Scoring mostly asks for every bill once, in order, which needs no copy.
    is_whole = len(row) == len(bills) and bool((np.diff(row) == 1).all())
    known = bills if is_whole else bills.take(row).reset_index(drop=True)
    is_same_meter = continues(request) & continues(known["meter"].to_numpy())
    return known.assign(customer=request, meter=np.cumsum(~is_same_meter))


def real_periods(bills: pd.DataFrame) -> pd.DataFrame:
    """The bills' periods, without unconfirmed estimates: a low one looks just like theft."""
    periods = periods_of(bills).rows
    return periods[~periods["is_estimated"]]


def totals_of(
    bills: pd.DataFrame, periods: pd.DataFrame, customers: int, is_counted: Callable[[Array], Array]
) -> pd.DataFrame:
    """A row of totals for each customer, of the bills and periods whose `line` is counted."""
    of_periods = _period_totals(periods, is_counted(periods["line"].to_numpy()), customers)
    of_bills = _bill_totals(bills, is_counted(bills["line"].to_numpy()), customers)
    return pd.DataFrame(of_periods | of_bills)


def history_totals(
    partition: Partition, ids: pd.Series, bills: pd.DataFrame, periods: pd.DataFrame
) -> pd.DataFrame:
    """Each id's totals: those of these bills, with those of any that were compacted."""
    totals = totals_of(bills, periods, len(ids), lambda line: line >= 0)
    if partition.old_totals is None:
        return totals
    return _combined(
        partition.old_totals[totals.columns].reindex(ids).set_axis(totals.index), totals
    )


def history_columns(totals: pd.DataFrame, periods: pd.DataFrame, cutoff: Array) -> dict[str, Array]:
    total = {name: values.to_numpy() for name, values in totals.items()}

    def mean(name: str) -> Array:
        return ratio(total[name], total["periods"])

    customer, end = periods["customer"].to_numpy(), periods["end"].to_numpy()
    is_recent = first_day_of(cutoff)[customer] - end < 365
    days = (end - periods["start"].to_numpy())[is_recent]
    recent_levels = log_use(periods["kwh"].to_numpy()[is_recent] / days)
    last_year = _ByCustomer(customer[is_recent], len(cutoff)).mean(recent_levels)
    columns = {
        "months": (first_day_of(cutoff) - total["first_day"]) / DAYS_A_MONTH,
        "bills": total["periods"],
        "level": mean("level"),
        "level_spread": np.sqrt(mean("level_squares")),
        "highest": total["highest"],
        "lowest": total["lowest"],
        "last_year_shift": last_year - mean("level"),
        "largest_fall": -total["lowest_change"],
        "largest_rise": total["highest_change"],
        "mean_change": mean("change"),
        "zero_share": mean("zeros"),
        "period_days": mean("days"),
        "period_days_spread": np.sqrt(mean("days_squares")),
        "longest_period_days": total["longest_days"],
        "shortest_period_days": total["shortest_days"],
    }
    return {HISTORY + name: values for name, values in columns.items()}


def event_columns(
    totals: pd.DataFrame, ledger: Ledger, bills: pd.DataFrame, cutoff: Array
) -> dict[str, Array]:
    customer = bills["customer"].to_numpy()
    each = _ByCustomer(customer, len(cutoff))
    age = cutoff[customer] - month_of(bills["end"].to_numpy() - 1)
    is_last_year = age <= 12
    columns = {}
    for name, flag in _EVENT_FLAGS.items():
        columns[EVENTS + name] = totals[name].to_numpy()
        columns[f"{EVENTS}{name}_last_year"] = each.count_of(bills[flag].to_numpy() & is_last_year)
    columns[EVENTS + "meters"] = totals["meters"].to_numpy()
    is_export = bills["is_export"].to_numpy()
    columns[EVENTS + "exports_last_year"] = each.count_of(is_export & is_last_year)
    for name, words in (("status", ledger.statuses), ("remark", ledger.remarks)):
        columns[f"{EVENTS}{name}_changes"] = ratio(
            totals[f"{name}_changes"].to_numpy(), totals["bills"].to_numpy()
        )
        columns[f"{METER_CODE}last_{name}"] = _latest_word(each, bills[name].to_numpy(), words, age)
    rating = bills["payment_rating"].to_numpy()
    columns["payment_rating"] = each.mean(rating, ~np.isnan(rating) & (age <= RATING_MONTHS))
    return columns


def _latest_word(each: _ByCustomer, code: Array, words: pd.Index, age: Array) -> Array:
    """The word on each customer's newest bill, or '' where there is none."""
    choices = pd.array(["", *words], dtype="str")
    # With the age in the high digits and the choice in the low, the smallest number is the newest.
    age_and_choice = age * len(choices) + (code + 1)
    newest = np.nan_to_num(each.reduce(np.minimum, age_and_choice)).astype(int)
    return choices.take(newest % len(choices))


def _period_totals(periods: pd.DataFrame, is_counted: Array, customers: int) -> dict[str, Array]:
    """Totals of use. A period that is not counted still gives the next its level to change from."""
    start, kwh = periods["start"].to_numpy(), periods["kwh"].to_numpy()
    days = periods["end"].to_numpy() - start
    level = log_use(kwh / days)
    change = np.where(continues(periods["meter"].to_numpy()), level - previous(level), 0)
    start, kwh, days, level, change = (a[is_counted] for a in (start, kwh, days, level, change))
    each = _ByCustomer(periods["customer"].to_numpy()[is_counted], customers)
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


def _bill_totals(bills: pd.DataFrame, is_counted: Array, customers: int) -> dict[str, Array]:
    follows = continues(bills["meter"].to_numpy())
    happened = {name: bills[flag].to_numpy() for name, flag in _EVENT_FLAGS.items()}
    happened["meters"] = ~follows & ~bills["is_export"].to_numpy()
    for name in ("status", "remark"):
        code = bills[name].to_numpy()
        happened[f"{name}_changes"] = follows & (code != previous(code))
    each = _ByCustomer(bills["customer"].to_numpy(), customers)
    counts = {name: each.count_of(rows & is_counted) for name, rows in happened.items()}
    return {"bills": each.count_of(is_counted), **counts}


def _combined(earlier: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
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

"""What similar customers used in each month, as far as it was known at a cutoff.

The totals are integers, so they come out the same however the customers are partitioned.
"""

import numpy as np
import pandas as pd

from metersift.common.arrays import NO_DAY, Array, month_of, ratio, warm_up
from metersift.common.months import DAYS_A_MONTH
from metersift.consumption.monthly import split_by_month
from metersift.features.columns import log_use
from metersift.features.customers import category
from metersift.features.partition import Partition

# A month's use becomes known with the bills read in it and up to four months after.
DELAYS = 5
SMALLEST_GROUP_DAYS = 20 * 30
_FIXED_POINT = 10_000
_KEYS = ["tariff", "property_type", "month", "delay"]


def peer_totals(partition: Partition, months: range) -> pd.DataFrame:
    """One partition's sums of log use by peer group, month, and months until it was known."""
    ledger, records = partition.ledger, partition.records
    bills = ledger.bills
    is_typical = (bills["kwh"] > 0) & ~bills["is_estimated"] & ~bills["is_export"]
    is_typical &= (bills["start"] != NO_DAY) & (bills["end"] > bills["start"])
    customer, start, read, kwh, is_inclusive = (
        bills[name].to_numpy()[is_typical]
        for name in ("customer", "start", "end", "kwh", "is_end_inclusive")
    )
    end = read + is_inclusive
    level = np.round(log_use(kwh / (end - start)) * _FIXED_POINT)
    row = records.positions(records.ids.get_indexer(ledger.customer_ids)[customer], read)
    group_of_row, groups = _groups(records.rows.reindex(range(len(records.rows) + 1))).factorize()

    bill, month, days = split_by_month(start, end)
    known_in = month_of(partition.bills_known_on[is_typical] - 1)
    delay = np.maximum(known_in[bill] - month, 0)
    counts = (delay < DELAYS) & (month >= months.start) & (month < months.stop)
    cell = (group_of_row[row][bill] * len(months) + month - months.start) * DELAYS + delay
    total_days = np.bincount(cell[counts], days[counts])
    total_level = np.bincount(cell[counts], (days * level[bill])[counts])
    filled = np.flatnonzero(total_days)
    group, month, delay = np.unravel_index(filled, (len(groups), len(months), DELAYS))
    keys = groups[group].set_names(_KEYS[:2]).to_frame(index=False)
    return keys.assign(
        month=month + months.start,
        delay=delay,
        days=total_days[filled].astype(np.int64),
        level=total_level[filled].astype(np.int64),
    )


def add_totals(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([first, second]).groupby(_KEYS, as_index=False).sum()


class PeerUse:
    """Typical use of the same tariff and property type; of the tariff or all, if those are few."""

    def __init__(self, totals: pd.DataFrame, months: range) -> None:
        self._first_month = months.start
        group, self._groups = _groups(totals).factorize()
        tariff_of_group, self._tariffs = self._groups.get_level_values(0).factorize()
        warm_up(self._groups, self._tariffs)
        # The extra last row is empty, and stands for a group that nobody has seen.
        sums = np.zeros((len(self._groups) + 1, len(months), DELAYS, 2))
        cell = (group, totals["month"] - months.start, totals["delay"])
        sums[cell] = totals[["level", "days"]].to_numpy()
        sums = sums.cumsum(axis=2)
        tariff_sums = np.zeros((len(self._tariffs) + 1, *sums.shape[1:]))
        np.add.at(tariff_sums, tariff_of_group, sums[:-1])
        self._of_group = _mean_level(sums, SMALLEST_GROUP_DAYS)
        self._of_tariff = _mean_level(tariff_sums, SMALLEST_GROUP_DAYS)
        self._of_all = _mean_level(sums.sum(axis=0), 1)

    def daily_averages(self, customers: pd.DataFrame, cutoff: Array, window: int) -> Array:
        """Geometric mean kWh a day of each customer's peers in the months before the cutoff."""
        groups = _groups(customers)
        group = self._groups.get_indexer(groups)[:, None]
        tariff = self._tariffs.get_indexer(groups.get_level_values(0))[:, None]
        lag = np.arange(window, 0, -1)
        month, delay = cutoff[:, None] - lag - self._first_month, np.minimum(lag, DELAYS) - 1
        level = self._of_all[month, delay]
        for narrower in (
            self._of_tariff[tariff, month, delay],
            self._of_group[group, month, delay],
        ):
            # One group for the whole window: a change of group must not look like a change in use.
            is_complete = (np.isnan(narrower) <= np.isnan(level)).all(axis=1, keepdims=True)
            level = np.where(is_complete, narrower, level)
        return np.expm1(level) / DAYS_A_MONTH


def _groups(frame: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([category(frame, name) for name in _KEYS[:2]])


def _mean_level(sums: Array, fewest_days: int) -> Array:
    level, days = sums[..., 0], sums[..., 1]
    return np.where(days >= fewest_days, ratio(level, days) / _FIXED_POINT, np.nan)

"""Periods of one meter that share days. Rows are sorted by meter and end date."""

from bisect import bisect_left

import numpy as np
import pandas as pd

from metersift.common.arrays import NO_DAY, Array, continues, following, previous, running_max

_NEVER = -NO_DAY


def without_overlaps(rows: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
    """The rows with no shared days, and the lines of those that overlapped the one before.

    A bill inside another gives way to it, unless it is the later version. Where bills only
    straddle, the later one starts at the earlier one's read and keeps its kWh.
    """
    overlaps = rows["start"].to_numpy() < _end_of_the_bill_before(rows)
    if not overlaps.any():
        return rows, np.array([], int)
    lines = rows.loc[overlaps, "line"].to_numpy()
    rows = rows[~_is_replaced_from_inside(rows)]
    rows = rows[~_is_inside_another(rows)]
    start = np.clip(rows["start"], _end_of_the_bill_before(rows), rows["end"] - 1)
    return rows.assign(start=start), lines


def _end_of_the_bill_before(rows: pd.DataFrame) -> Array:
    has_one = continues(rows["meter"].to_numpy())
    return np.where(has_one, previous(rows["end"].to_numpy()), NO_DAY)


def _is_inside_another(rows: pd.DataFrame) -> Array:
    """Whether each bill has one that ends later and starts no later."""
    meter, start = rows["meter"].to_numpy(), rows["start"].to_numpy()
    earliest_from_here_on = -running_max(-start[::-1], meter[::-1])[::-1]
    has_next = following(continues(meter))
    return np.where(has_next, following(earliest_from_here_on), _NEVER) <= start


def _holds_another(rows: pd.DataFrame) -> Array:
    """Whether each bill has one that ends earlier and starts no earlier."""
    meter, start = rows["meter"].to_numpy(), rows["start"].to_numpy()
    return continues(meter) & (previous(running_max(start, meter)) >= start)


def _is_replaced_from_inside(rows: pd.DataFrame) -> Array:
    """Bills that hold a later version of part of themselves."""
    nested = np.flatnonzero(_is_inside_another(rows) | _holds_another(rows))
    is_replaced = np.zeros(len(rows), bool)
    bills = rows[["meter", "start", "version"]].iloc[nested].itertuples(index=False)
    last_meter, earlier = None, _NewestSince()
    for row, (meter, start, version) in zip(nested, bills, strict=True):
        if meter != last_meter:
            last_meter, earlier = meter, _NewestSince()
        is_replaced[row] = earlier.newest_since(start) > version
        earlier.add(start, version)
    return is_replaced


class _NewestSince:
    """The newest version among the bills added that start on or after a day.

    It keeps only bills that can be the answer, so starts rise as versions fall.
    """

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._versions: list[int] = []

    def newest_since(self, day: int) -> float:
        at = bisect_left(self._starts, day)
        return self._versions[at] if at < len(self._starts) else -np.inf

    def add(self, start: int, version: int) -> None:
        if self.newest_since(start) >= version:
            return
        first = stop = bisect_left(self._starts, start)
        while first and self._versions[first - 1] <= version:
            first -= 1
        self._starts[first:stop] = [start]
        self._versions[first:stop] = [version]

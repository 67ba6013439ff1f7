"""Periods of one meter that share days. Rows are sorted by meter and end date."""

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
    meter, start, version = (
        rows[name].to_numpy()[nested] for name in ("meter", "start", "version")
    )
    # In this order, the bills inside one are those before it that also end before it.
    inner_first = np.lexsort((nested, -start, meter))
    newest_inside = _highest_before(meter[inner_first], inner_first, version[inner_first])
    is_replaced = np.zeros(len(rows), bool)
    is_replaced[nested[inner_first]] = newest_inside > version[inner_first]
    return is_replaced


def _highest_before(meter: Array, place: Array, values: Array) -> Array:
    """For each row, the highest value of its meter's earlier rows that have a lower `place`.

    Two places first differ in one bit, so a pass for each bit compares every pair of rows.
    """
    rank, distinct = pd.factorize(values, sort=True)
    first_of_meter = np.searchsorted(meter, meter)
    place = place - first_of_meter
    highest = np.full(len(place), -1)
    for bit in range(int(place.max(initial=0)).bit_length()):
        is_lower = (place >> bit) & 1 == 0
        alike_above_the_bit = first_of_meter + (place >> (bit + 1))
        of_lower = pd.Series(np.where(is_lower, rank, -1)).groupby(alike_above_the_bit, sort=False)
        highest = np.maximum(highest, np.where(is_lower, -1, of_lower.cummax()))
    return np.append(distinct, np.iinfo(np.int64).min)[highest]

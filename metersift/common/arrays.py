"""Vectorised helpers for rows that are sorted into runs, and for dates held as integers."""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
NO_DAY = -(10**6)


def days_of(dates: pd.Series) -> Array:
    """Days since 1970, with `NO_DAY` for a missing date."""
    days = dates.to_numpy("datetime64[D]")
    return np.where(np.isnat(days), NO_DAY, days.view(np.int64))


def dates_of(days: Array) -> Array:
    """The inverse of `days_of`."""
    return np.where(days == NO_DAY, np.datetime64("NaT", "s"), days.astype("datetime64[D]"))


def day_number(day: date) -> int:
    return day.toordinal() - date(1970, 1, 1).toordinal()


def month_of(days: Array) -> Array:
    return _converted(days, "datetime64[D]", "datetime64[M]")


def first_day_of(months: Array) -> Array:
    return _converted(months, "datetime64[M]", "datetime64[D]")


def _converted(values: Array, unit: str, to_unit: str) -> Array:
    """Calendar arithmetic is slow and dates repeat, so convert their range once and look up."""
    if not values.size:
        return values.astype(np.int64)
    lowest = values.min()
    table = np.arange(lowest, values.max() + 1).astype(unit).astype(to_unit).view(np.int64)
    return table[values - lowest]


def previous(values: Array, fill: Any = 0) -> Array:
    shifted = np.roll(values, 1)
    shifted[:1] = fill
    return shifted


def following(values: Array, fill: Any = 0) -> Array:
    shifted = np.roll(values, -1)
    shifted[-1:] = fill
    return shifted


def continues(keys: Array) -> Array:
    """Whether each row has the same key as the row before it."""
    same = keys == np.roll(keys, 1)
    same[:1] = False
    return same


def run_numbers(keys: Array) -> Array:
    return np.cumsum(~continues(keys)) - 1


def running_max(values: Array, keys: Array) -> Array:
    """Cumulative maximum of days that restarts with each run of keys."""
    lift = run_numbers(keys) * (4 * -NO_DAY)
    return np.maximum.accumulate(values + lift) - lift


def ranges(starts: Array, counts: Array) -> tuple[Array, Array]:
    """Concatenate `range(start, start + count)` for each pair: (which pair, the value)."""
    pair = np.repeat(np.arange(len(counts)), counts)
    return pair, np.arange(len(pair)) + (starts - (np.cumsum(counts) - counts))[pair]


def ratio(top: ArrayLike, bottom: ArrayLike) -> Array:
    """Division that gives NaN, silently, where the divisor is zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.equal(bottom, 0), np.nan, np.divide(top, bottom))


def numbers(frame: pd.DataFrame, column: str, default: float = np.nan) -> Array:
    """An optional numeric column."""
    if column not in frame:
        return np.full(len(frame), default)
    return frame[column].to_numpy(float, na_value=default)


def flags(frame: pd.DataFrame, column: str, default: bool = False) -> Array:
    """An optional true-or-false column."""
    return numbers(frame, column, default).astype(bool)


def texts(frame: pd.DataFrame, column: str) -> pd.Series:
    """An optional text column."""
    if column not in frame:
        return pd.Series(index=frame.index, dtype="str")
    return frame[column].astype("str")


def as_records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Each row as plain Python values: None for a missing one, and a `date` for a day."""
    days = {name: frame[name].dt.date for name in frame.select_dtypes("datetime")}
    return frame.assign(**days).astype(object).where(frame.notna(), None).to_dict("records")


def warm_up(*indexes: pd.Index) -> None:
    """Build the hash tables now: pandas does it on first use, and threads would race to it."""
    for index in indexes:
        index.get_indexer(index[:1])

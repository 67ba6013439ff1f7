"""A meter's intervals to its days.

No energy is made up for a gap. A day that has one becomes a row for each unbroken stretch, so that
a later delivery can bring the rest: see `consumption/part_days.py`.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, continues, following, month_of, previous, run_numbers
from metersift.findings import reading
from metersift.sources.intervals.timestamps import Timestamps
from metersift.sources.rows import Verdicts
from metersift.sources.values.times import MINUTES_A_DAY

_NEAR_MINUTES = 180
NO_OFFSET = np.iinfo(np.int16).min
_MONTHS_THAT_CLOCKS_CHANGE = (2, 3, 4, 9, 10, 11)


@dataclass(frozen=True)
class Days:
    """Records with their `day` and verdict, and the sums of those that count."""

    records: pd.DataFrame
    verdicts: Verdicts
    sums: pd.DataFrame
    days_with_gaps: Array


def energy_by_day(
    records: pd.DataFrame, timestamps: Timestamps, zone: str | None, adds_repeats: bool
) -> Days:
    """Sum records by day. Each has a `series`, local `minute` since 1970, `offset` and `line`."""
    records, instant = _in_order(records)
    series = records["series"].to_numpy(np.int64)
    day = (records["minute"].to_numpy() - timestamps.marks_end) // MINUTES_A_DAY
    records["day"] = day
    day_of_series = run_numbers((series << 32) + day)
    step = _minutes_an_interval(series, day, instant, timestamps.step_minutes)

    verdicts, is_repeat = Verdicts(len(records)), continues(instant)
    if is_repeat.any() and not adds_repeats:
        is_extra = is_repeat & ~_is_repeated_hour(records, is_repeat, day_of_series, step, zone)
        _judge_repeats(records, is_extra, run_numbers(instant), verdicts)
    measured = np.bincount(day_of_series, step * (verdicts.is_kept & ~is_repeat))
    records["first_minute"] = (records["minute"] - timestamps.marks_end) % MINUTES_A_DAY
    records["first_minute"] -= records["first_minute"] % step
    records["end_minute"] = np.minimum(records["first_minute"] + step, MINUTES_A_DAY)

    # A day on which the clocks go forward is whole with an hour less.
    lacking = MINUTES_A_DAY - measured
    is_an_hour_short = lacking == 60
    days = day[~continues(day_of_series)][is_an_hour_short]
    lacking[is_an_hour_short] -= 60 * _clocks_may_change(days, zone, -1)
    kept = verdicts.is_kept
    sums = _sums(records[kept], day_of_series[kept], (lacking <= 0)[day_of_series[kept]])
    with_gaps = sums[sums["first_minute"].notna()].drop_duplicates(["series", "day"])
    return Days(records, verdicts, sums, with_gaps["line"].to_numpy())


def _sums(records: pd.DataFrame, day: Array, has_all_intervals: Array) -> pd.DataFrame:
    """A row for each whole day, with no minutes, and for each unbroken stretch of the others."""
    first, end = records["first_minute"].to_numpy(), records["end_minute"].to_numpy()
    opens = ~continues(day) | ((first > previous(end)) & ~has_all_intervals)
    firsts = np.flatnonzero(opens)
    sums = records[opens].copy()
    for name in records.columns.intersection(["kwh", "unmetered_kwh"]):
        sums[name] = np.add.reduceat(np.nan_to_num(records[name]), firsts)
    first, end = np.minimum.reduceat(first, firsts), np.maximum.reduceat(end, firsts)
    is_whole = end - first == MINUTES_A_DAY
    return sums.assign(
        first_minute=np.where(is_whole, np.nan, first), end_minute=np.where(is_whole, np.nan, end)
    )


def register_by_day(records: pd.DataFrame) -> Days:
    """The read nearest to each midnight. A register loses nothing in a gap."""
    records, _ = _in_order(records)
    records["day"] = (records["minute"] + MINUTES_A_DAY // 2) // MINUTES_A_DAY
    from_midnight = (records["minute"] - records["day"] * MINUTES_A_DAY).abs()
    nearest = from_midnight.groupby([records["series"], records["day"]]).idxmin().to_numpy()
    # Where a file is cut in the day, the read for that midnight is in the file before or after.
    follows = continues(records["series"].to_numpy()[nearest])
    nearest = nearest[(follows & following(follows)) | (from_midnight[nearest] <= _NEAR_MINUTES)]
    return Days(records, Verdicts(len(records)), records.loc[nearest], np.array([], int))


def _in_order(records: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
    """Sorted by series and true time, with the two as one number."""
    offset = records["offset"].to_numpy()
    utc = records["minute"].to_numpy(np.int64) - np.where(offset == NO_OFFSET, 0, offset)
    instant = (records["series"].to_numpy(np.int64) << 32) + utc
    order = np.argsort(instant, kind="stable")
    return records.take(order).reset_index(drop=True), instant[order]


def _minutes_an_interval(series: Array, day: Array, instant: Array, usual: int) -> Array:
    """Each record's interval length, judged by meter and month, since a file may mix them."""
    gap = instant - previous(instant)
    is_a_step = continues(series) & (gap > 0) & (gap <= MINUTES_A_DAY / 2)
    if (gap[is_a_step] == usual).all():
        return np.full(len(gap), usual)
    month_of_series = run_numbers((series << 32) + month_of(day))
    steps = pd.Series(np.where(is_a_step, gap, np.nan)).groupby(month_of_series)
    return steps.quantile(0.5, "lower").fillna(usual).to_numpy()[month_of_series]


def _is_repeated_hour(
    records: pd.DataFrame, is_repeat: Array, day_of_series: Array, step: Array, zone: str | None
) -> Array:
    """Which records are in the hour that comes twice when the clocks go back."""
    hour = records["minute"].to_numpy() % MINUTES_A_DAY // 60
    is_local = records["offset"].to_numpy() == NO_OFFSET
    is_candidate = is_repeat & is_local & ((hour <= 3) | (hour == 23))
    is_candidate &= (np.bincount(day_of_series, step * is_repeat) == 60)[day_of_series]
    days = records["day"].to_numpy()[is_candidate]
    is_candidate[is_candidate] = _clocks_may_change(days, zone, +1)
    return is_candidate


def _clocks_may_change(days: Array, zone: str | None, hours: int) -> Array:
    """Whether each day has an hour more, or less. In no known zone, a weekend in season may."""
    codes, distinct = pd.factorize(days)
    dates = pd.DatetimeIndex(distinct.astype("datetime64[D]").astype("datetime64[s]"))
    if zone is None:
        is_in_season = dates.month.isin(_MONTHS_THAT_CLOCKS_CHANGE)
        return np.asarray(is_in_season & (dates.day_of_week >= 5))[codes]
    # From noon the day before to noon the day after, as clocks may change at midnight.
    before, after = ((dates + pd.Timedelta(hours=h)).tz_localize(zone) for h in (-12, 36))
    return np.asarray(after - before == pd.Timedelta(hours=48 + hours))[codes]


def _judge_repeats(
    records: pd.DataFrame, is_extra: Array, stamp: Array, verdicts: Verdicts
) -> None:
    kwh = records["kwh"].to_numpy()
    disagrees = np.bincount(stamp, is_extra & (kwh != previous(kwh))) > 0
    verdicts.set_aside(disagrees[stamp], reading.CONFLICTING_INTERVAL())
    verdicts.set_aside(is_extra, reading.REPEATED_INTERVAL())

"""Bills to periods that can be spread: overlaps removed and estimates merged with their catch-up.

These rules look ahead, so bills are cut at the date of interest before they come here.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.common.arrays import (
    NO_DAY,
    Array,
    continues,
    days_of,
    first_day_of,
    following,
    month_of,
    previous,
    running_max,
)

LONGEST_PERIOD_DAYS = 1830
_COLUMNS = ["customer", "meter", "start", "end", "kwh", "delivery", "line", "is_estimated"]


@dataclass(frozen=True)
class Periods:
    """Imported energy in periods that do not overlap within a meter, and the lines changed."""

    rows: pd.DataFrame
    changed: dict[str, Array]


def periods_of(bills: pd.DataFrame) -> Periods:
    is_dated = (bills["start"] != NO_DAY).to_numpy()
    has_energy = bills["kwh"].notna().to_numpy()
    is_too_long = is_dated & (bills["end"] - bills["start"] > LONGEST_PERIOD_DAYS).to_numpy()
    is_usable = is_dated & has_energy & ~is_too_long & ~bills["is_export"].to_numpy()
    line = bills["line"].to_numpy()
    changed = {"first_bill": line[~is_dated & has_energy], "long_gap": line[is_too_long]}

    rows = bills.loc[is_usable, _COLUMNS]
    rows["end"] += _is_end_inclusive(rows, bills["is_end_inclusive"].to_numpy()[is_usable])
    rows, changed["overlap"] = _without_overlaps(rows)
    rows = _with_estimates_merged(rows)
    is_negative = rows["kwh"] < 0
    changed["negative_use"] = rows.loc[is_negative, "line"].to_numpy()
    return Periods(rows[~is_negative] if is_negative.any() else rows, changed)


def _is_end_inclusive(rows: pd.DataFrame, is_declared: Array) -> Array:
    """The end date is part of the period if the next one starts a day later."""
    start, end = rows["start"].to_numpy(), rows["end"].to_numpy()
    follows = continues(rows["meter"].to_numpy())
    step = start - previous(end)
    starts_next_day = follows & (step == 1)
    is_whole_months = _is_first_of_month(start) & _is_first_of_month(end + 1)
    is_contradicted = following(follows & (step == 0))
    is_likely = (is_declared | is_whole_months | starts_next_day) & ~is_contradicted
    return is_likely | following(starts_next_day) | (start == end)


def has_inclusive_ends(readings: pd.DataFrame) -> bool:
    """Whether an export's periods mostly start the day after one ends, rather than on that day."""
    ends = pd.MultiIndex.from_arrays([readings["customer_id"], days_of(readings["period_end"])])
    start = days_of(readings["period_start"])
    same_day, next_day = (
        pd.MultiIndex.from_arrays([readings["customer_id"], start - step]).isin(ends).sum()
        for step in (0, 1)
    )
    return bool(next_day > same_day)


def _is_first_of_month(days: Array) -> Array:
    return np.equal(days, first_day_of(month_of(days)))


def _without_overlaps(rows: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
    """A bill inside another gives way to it, unless it was delivered later.

    Where bills only straddle, the later one starts at the earlier one's read and keeps its kWh.
    """
    meter, start = rows["meter"].to_numpy(), rows["start"].to_numpy()
    overlaps = continues(meter) & (start < previous(rows["end"].to_numpy()))
    if not overlaps.any():
        return rows, np.array([], int)
    lines = rows.loc[overlaps, "line"].to_numpy()
    earliest_later_start = following(-running_max(-start[::-1], meter[::-1])[::-1])
    is_inside = following(continues(meter)) & (earliest_later_start <= start)
    indexed = rows[["meter", "start", "end", "delivery"]].rename_axis("row").reset_index()
    pairs = indexed[is_inside].merge(indexed, on="meter", suffixes=("", "_outer"))
    pairs = pairs[(pairs["start_outer"] <= pairs["start"]) & (pairs["row_outer"] > pairs["row"])]
    replaced = pairs.loc[pairs["delivery"] > pairs["delivery_outer"], "row_outer"]
    absorbed = pairs.loc[~pairs["row_outer"].isin(replaced), "row"]
    rows = rows[~rows.index.isin(pd.concat([replaced, absorbed]))]

    last_end = np.where(
        continues(rows["meter"].to_numpy()), previous(rows["end"].to_numpy()), NO_DAY
    )
    return rows.assign(start=np.clip(rows["start"], last_end, rows["end"] - 1)), lines


def _with_estimates_merged(rows: pd.DataFrame) -> pd.DataFrame:
    """An estimate says nothing of when energy was used; only the next real read does."""
    start, end = rows["start"].to_numpy(), rows["end"].to_numpy()
    is_estimated = rows["is_estimated"].to_numpy()
    joins = continues(rows["meter"].to_numpy()) & previous(is_estimated) & (start == previous(end))
    if not joins.any():
        return rows
    run = np.cumsum(~joins) - 1
    joins &= ~is_estimated[~following(joins)][run]
    firsts = np.flatnonzero(~joins)
    return rows[~following(joins)].assign(
        start=start[firsts], kwh=np.add.reduceat(rows["kwh"].to_numpy(), firsts)
    )

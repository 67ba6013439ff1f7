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
    flags,
    following,
    month_of,
    previous,
)
from metersift.consumption.bands import lacks_a_band
from metersift.consumption.overlaps import without_overlaps

LONGEST_PERIOD_DAYS = 1830
_COLUMNS = [
    *("customer", "meter", "start", "end", "kwh"),
    *("delivery", "version", "line", "is_estimated"),
]


@dataclass(frozen=True)
class Periods:
    """Imported energy in periods that do not overlap within a meter, and the lines changed.

    Where days were measured in part, `kwh` is what the whole day would have used at that rate,
    and `measured_share` says how much of it was measured.
    """

    rows: pd.DataFrame
    changed: dict[str, Array]


def periods_of(bills: pd.DataFrame) -> Periods:
    is_dated = (bills["start"] != NO_DAY).to_numpy()
    has_energy = bills["kwh"].notna().to_numpy()
    is_too_long = is_dated & (bills["end"] - bills["start"] > LONGEST_PERIOD_DAYS).to_numpy()
    is_usable = is_dated & has_energy & ~is_too_long & ~bills["is_export"].to_numpy()
    line = bills["line"].to_numpy()
    changed = {"first_bill": line[~is_dated & has_energy], "long_gap": line[is_too_long]}

    is_short_of_a_band = is_usable & lacks_a_band(bills)
    is_usable &= ~is_short_of_a_band
    changed["empty_band"] = line[is_short_of_a_band]

    rows = bills.loc[is_usable, _COLUMNS]
    if "measured_share" in bills:
        rows["measured_share"] = bills["measured_share"].to_numpy()[is_usable]
        rows["kwh"] /= rows["measured_share"]
    is_inclusive = _is_end_inclusive(rows, flags(bills, "is_end_inclusive")[is_usable])
    # A day summed from intervals is exact, even where the next day is missing.
    rows["end"] += is_inclusive & ~flags(bills, "is_whole_day")[is_usable]
    rows, changed["overlap"] = without_overlaps(rows)
    rows = _with_estimates_merged(rows)
    is_negative = rows["kwh"] < 0
    changed["negative_use"] = rows.loc[is_negative, "line"].to_numpy()
    return Periods(rows[~is_negative] if is_negative.any() else rows, changed)


def _is_end_inclusive(rows: pd.DataFrame, is_declared: Array) -> Array:
    """Whether each end date is part of its period, as when the next starts a day later."""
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
    customer = pd.factorize(readings["customer_id"])[0] * (4 * -NO_DAY)
    starts = pd.Index(customer + days_of(readings["period_start"]))
    ends = customer + days_of(readings["period_end"])
    same_day, next_day = starts.isin(ends).sum(), starts.isin(ends + 1).sum()
    return bool(next_day > same_day)


def _is_first_of_month(days: Array) -> Array:
    return np.equal(days, first_day_of(month_of(days)))


def _with_estimates_merged(rows: pd.DataFrame) -> pd.DataFrame:
    """Each run of estimates and the real read that ends it, as one period."""
    start, end = rows["start"].to_numpy(), rows["end"].to_numpy()
    is_estimated = rows["is_estimated"].to_numpy()
    joins = continues(rows["meter"].to_numpy()) & previous(is_estimated) & (start == previous(end))
    if not joins.any():
        return rows
    run = np.cumsum(~joins) - 1
    run_ends_in_a_read = ~is_estimated[~following(joins)]
    joins &= run_ends_in_a_read[run]
    firsts, is_last = np.flatnonzero(~joins), ~following(joins)
    kwh = np.add.reduceat(rows["kwh"].to_numpy(), firsts)
    return rows[is_last].assign(start=start[firsts], kwh=kwh)

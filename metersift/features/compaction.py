"""Old bills replaced by their totals, so that a month's work does not grow with the years.

A few old rows stay beside the recent ones, since a bill's meaning depends on the reads before it.
They are marked by a negative `line`, and are not counted a second time.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, days_of, first_day_of, flags, texts
from metersift.common.months import Month
from metersift.features.as_of import meter_numbers, start_days
from metersift.features.history import bills_known, history_totals, real_periods, totals_of
from metersift.features.partition import Partition

# How many of a meter's real reads the ledger's rules look back, and how many ahead.
_READS_BEFORE, _READS_AFTER = 3, 2
# Beside the totals: a bill that starts before this day may change a compacted one.
OPEN_FROM = "open_from"


@dataclass(frozen=True)
class CompactionLimits:
    """Bills read before `compact_before` may be compacted, for cutoffs up to `last_cutoff`."""

    compact_before: Month
    last_cutoff: Month
    history_months: int


def compacted(whole: Partition, cutoff: Month, limits: CompactionLimits) -> Partition:
    """The partition with totals in place of its old bills.

    It gives the same inputs: a customer whose inputs would change keeps every bill.
    """
    readings = whole.readings.reset_index(drop=True)
    plan = _plan(readings, cutoff, limits)
    is_old = plan["is_old"].to_numpy()
    ids = pd.Series(readings["customer_id"].unique(), dtype="str")

    def bills_and_periods(partition: Partition) -> tuple[pd.DataFrame, pd.DataFrame]:
        cutoffs = np.full(len(ids), cutoff)
        bills = bills_known(partition.ledger, ids, cutoffs, limits.history_months)
        return bills, real_periods(bills)

    def shortened(is_kept_whole: Array, totals: pd.DataFrame) -> Partition:
        is_replaced = is_old & ~is_kept_whole
        marked = readings.assign(line=readings["line"].mask(is_replaced, -readings["line"]))
        kept = marked[~is_replaced | plan["is_context"].to_numpy()]
        return replace(whole, readings=kept, old_totals=totals)

    by_position = replace(whole, readings=readings.assign(line=readings.index))
    bills, periods = bills_and_periods(by_position)
    expected = totals_of(bills, periods, len(ids), lambda line: line >= 0)
    totals = totals_of(bills, periods, len(ids), is_old.take).set_axis(ids)
    totals[OPEN_FROM] = plan[OPEN_FROM].groupby(readings["customer_id"]).max()

    trial = shortened(np.zeros(len(readings), bool), totals)
    found = history_totals(trial, ids, *bills_and_periods(trial))
    agrees = np.isclose(found, expected, rtol=1e-9, atol=1e-9, equal_nan=True).all(axis=1)
    totals = totals[agrees & totals[OPEN_FROM].notna()]
    return shortened(totals.index.get_indexer(readings["customer_id"]) < 0, totals)


def _plan(readings: pd.DataFrame, cutoff: Month, limits: CompactionLimits) -> pd.DataFrame:
    """For each row: whether totals replace it, whether it stays as context, and `OPEN_FROM`."""
    meter, read = pd.Series(meter_numbers(readings)), pd.Series(days_of(readings["period_end"]))
    cutoff_day, old_day, oldest_day = first_day_of(
        np.array([cutoff, limits.compact_before, limits.last_cutoff - limits.history_months])
    )

    def of_meter(days: pd.Series, how: str) -> pd.Series:
        return days.groupby(meter).transform(how)

    def place_from_last(days: pd.Series) -> pd.Series:
        return days.groupby(meter).rank(method="dense", ascending=False)

    real_read = read.where(~flags(readings, "is_estimated") & (read <= cutoff_day))
    may_be_last = (real_read <= old_day) & (place_from_last(real_read) > _READS_AFTER)
    last_old = of_meter(real_read.where(may_be_last), "max")
    # Totals cannot forget a bill, so none may fall out of the history's reach while they are used.
    stays_in_reach = read.groupby(readings["customer_id"]).transform("min") > oldest_day
    is_old = (read <= last_old) & stays_in_reach

    last_few = real_read.where(place_from_last(real_read.where(is_old)) <= _READS_BEFORE)
    last_named = of_meter(read.where(is_old & texts(readings, "meter_id").notna()), "max")
    is_context = (read >= of_meter(last_few, "min")) | (read == last_named)
    is_context |= read == of_meter(read, "min")
    first_open = of_meter(real_read.where(real_read > last_old), "min")
    return pd.DataFrame(
        {
            "is_old": is_old,
            "is_context": is_context,
            OPEN_FROM: first_open.where(is_old),
        }
    )


def customers_corrected_by(new_readings: pd.DataFrame, totals: pd.DataFrame) -> pd.Index:
    """The ids of the customers whose compacted bills the new rows may correct."""
    open_from = totals[OPEN_FROM].reindex(new_readings["customer_id"]).to_numpy()
    return pd.Index(new_readings.loc[start_days(new_readings) < open_from, "customer_id"].unique())

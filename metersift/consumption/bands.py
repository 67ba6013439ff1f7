"""A meter's time-of-use bands, each read as a meter of its own, joined into one bill a read."""

import numpy as np
import pandas as pd

from metersift.common.arrays import NO_DAY, Array, continues, numbers, previous

TOTAL = 0
_FLAGS = ["is_estimated", "is_rollover", "is_backward", "is_bridge"]
# Each band is rounded on its own.
_ROUNDING_KWH, _ROUNDING_SHARE = 2, 0.01
_BILLS_COMPARED = 7


def with_bands_joined(bills: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Array]]:
    """One bill a read, and the lines set aside. Bands add up, unless a total stands for them."""
    bills = bills.assign(meter=bills["whole_meter"], slot=bills["whole_slot"])
    bills = bills.sort_values(["slot", "band"], ignore_index=True)
    is_total = bills["band"] == TOTAL
    by_read = bills.groupby("slot")

    # A total gives way to a band that was corrected since, or that was read in between.
    is_stale = bills["version"] < by_read["version"].transform("max")
    is_longer = bills["start"] < by_read["start"].transform("max")
    is_good_total = is_total & bills["kwh"].notna() & ~is_stale & ~is_longer
    has_good_total = is_good_total.groupby(bills["slot"]).transform("any")
    has_bands = (~is_total).groupby(bills["slot"]).transform("any")
    counts = np.where(has_good_total | ~has_bands, is_total, ~is_total)

    set_aside = {
        "band_beside_total": bills.loc[~counts, "line"].to_numpy(),
        "bands_disagree": _disagreeing_totals(bills[has_good_total & has_bands]),
    }
    joined = _added_up(bills[counts])
    return joined.drop(columns=["band", "whole_meter", "whole_slot"]), set_aside


def lacks_a_band(bills: pd.DataFrame) -> Array:
    """Which bills add up fewer bands than most of their meter's bills around them.

    A band that is always empty is not in the tariff, and a lasting change is a new tariff.
    """
    lacks = np.zeros(len(bills), bool)
    if "bands_filled" in bills:
        meter, filled = bills["meter"].to_numpy(), bills["bands_filled"].reset_index(drop=True)
        filled = filled[filled.groupby(meter).transform("nunique") > 1]
        around = filled.groupby(meter[filled.index]).rolling(_BILLS_COMPARED, 1, center=True)
        usual = around.quantile(0.5, "higher").droplevel(0)
        lacks[usual.index] = filled[usual.index] < usual
    return lacks


def _disagreeing_totals(bills: pd.DataFrame) -> Array:
    is_total = bills["band"] == TOTAL
    is_as_new = bills["version"] == bills.groupby("slot")["version"].transform("max")
    totals = bills[is_total]
    of_bands = totals["slot"].map(bills[~is_total & is_as_new].groupby("slot")["kwh"].sum())
    allowed = _ROUNDING_KWH + _ROUNDING_SHARE * totals["kwh"].abs()
    return totals.loc[(of_bands - totals["kwh"]).abs() > allowed, "line"].to_numpy()


def _added_up(bills: pd.DataFrame) -> pd.DataFrame:
    by_read = bills.groupby("slot")
    is_split = by_read["kwh"].transform("size") > 1
    of_totals = numbers(bills, "bands_filled")
    joined = bills.assign(
        kwh=by_read["kwh"].transform("sum", skipna=False),
        start=by_read["start"].transform("max"),
        version=by_read["version"].transform("max"),
        register_start=bills["register_start"].mask(is_split),
        register_end=bills["register_end"].mask(is_split),
        is_split=bills["is_split"] | is_split,
        bands_filled=by_read["kwh"].transform("size").where(bills["band"] != TOTAL, of_totals),
        **{flag: by_read[flag].transform("any") for flag in _FLAGS},
    ).drop_duplicates("slot")

    # A band's first bill follows the meter's last read, whichever bands that had.
    follows = continues(joined["meter"].to_numpy())
    last_read = np.where(follows, previous(joined["end"].to_numpy()), NO_DAY)
    start = np.where(joined["start"] == NO_DAY, last_read, joined["start"])
    return joined.assign(start=start, follows_gap=follows & (start > last_read + 1))

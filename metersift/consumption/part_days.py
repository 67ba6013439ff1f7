"""A smart meter's days that were measured only in part, or that came in several deliveries.

Such a day is stored as a row for each unbroken stretch, from `first_minute` to `end_minute`.
"""

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, continues, previous, running_max

LEAST_SHARE_OF_A_DAY = 0.75
MINUTES = ["first_minute", "end_minute"]
MINUTES_A_DAY = 24 * 60


def with_days_joined(rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Array]]:
    """One row for each day's stretches, with its `measured_share`, and the lines set aside.

    `rows` are sorted by slot. A stretch inside another gives way to it, since the rest of the
    longer one cannot be told from their sums. Of two that are the same, the later version stands.
    """
    rows = rows.assign(
        measured_share=((rows["end_minute"] - rows["first_minute"]) / MINUTES_A_DAY).fillna(1)
    )
    is_stretch = rows["first_minute"].notna() & ~rows["is_part"] & ~rows["is_cancelled"]
    stretches = rows[is_stretch].sort_values(
        ["slot", *MINUTES, "version", "kwh"], ascending=[True, True, False, False, False]
    )
    others = rows[~is_stretch]
    slot, first, end = (stretches[name].to_numpy(np.int64) for name in ("slot", *MINUTES))
    covered_until = np.where(continues(slot), previous(running_max(end, slot)), 0)
    whole_days = others.loc[others["is_whole_day"] & ~others["is_cancelled"], "slot"]
    covered_until[np.isin(slot, whole_days)] = MINUTES_A_DAY
    own_minutes = np.clip(end - covered_until, 0, end - first)
    counted = stretches.assign(
        kwh=stretches["kwh"] * own_minutes / (end - first), minutes=own_minutes
    )[own_minutes > 0].sort_values(["slot", "version"])

    by_day = counted.groupby("slot")
    share = by_day["minutes"].transform("sum") / MINUTES_A_DAY
    is_short = share < LEAST_SHARE_OF_A_DAY
    # One stretch from or to midnight is most likely where an export was cut.
    is_at_an_edge = (counted["first_minute"] == 0) | (counted["end_minute"] == MINUTES_A_DAY)
    is_cut = is_at_an_edge & (by_day["kwh"].transform("size") == 1)
    days = counted.assign(kwh=by_day["kwh"].transform("sum"), measured_share=share)
    days = days[~is_short].drop_duplicates("slot", keep="last")
    set_aside = {
        "contained_stretch": stretches["line"].to_numpy()[own_minutes == 0],
        "cut_day": counted.loc[is_short & is_cut, "line"].to_numpy(),
        "incomplete_day": counted.loc[is_short & ~is_cut, "line"].to_numpy(),
    }
    joined = pd.concat([others, days[others.columns]]).sort_values("slot", kind="stable")
    return joined.drop(columns=MINUTES), set_aside

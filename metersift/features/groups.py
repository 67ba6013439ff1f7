"""The feature groups that a recipe may name. A new one is a definition and a line in `GROUPS`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, ratio
from metersift.features import columns
from metersift.features.series import Aligned, weighted_steps


def level_and_shape(series: Aligned) -> dict[str, Array]:
    level = columns.log_use(series.use).astype(np.float32)
    window = len(level)
    ordered = np.sort(level, axis=0)
    mean, median = level.mean(axis=0), ordered[window // 2]
    change = np.diff(level, axis=0)
    size = np.abs(change)
    time = np.linspace(-1, 1, window, dtype=np.float32)
    centred = level - mean
    variance = (centred**2).mean(axis=0)
    is_zero = level == 0
    kwh = series.kwh
    is_used = series.is_known & ~is_zero
    return {
        "mean": mean,
        "median": median,
        "lowest": ordered[0],
        "highest": ordered[-1],
        "last": level[-1],
        "last_quarter": level[-3:].mean(axis=0),
        "first_quarter": level[:3].mean(axis=0),
        "spread": np.sqrt(variance),
        "middle_spread": ordered[3 * window // 4] - ordered[window // 4],
        "peak": ordered[-1] - median,
        "trough": median - ordered[0],
        "recent_spread": level[-6:].std(axis=0),
        "slope": (time[:, None] * centred).mean(axis=0),
        "persistence": (centred[1:] * centred[:-1]).mean(axis=0) / (variance + 1e-3),
        "mean_change": size.mean(axis=0),
        "typical_change": np.sort(size, axis=0)[(window - 1) // 2],
        "largest_fall": -change.min(axis=0),
        "largest_rise": change.max(axis=0),
        "last_change": change[-1],
        "zero_share": is_zero.mean(axis=0),
        "last_zeros": np.cumprod(is_zero[::-1], axis=0).sum(axis=0),
        "low_share": (level < np.log1p(20)).mean(axis=0),
        "repeat_share": ((np.abs(np.diff(kwh, axis=0)) < 1e-6) & is_used[1:]).mean(axis=0),
        "round_share": ((np.abs(kwh - np.round(kwh, -1)) < 1e-6) & is_used).mean(axis=0),
        "missing_share": 1 - series.is_known.mean(axis=0),
        "months_since_read": series.months_since_read,
    }


def changes(series: Aligned) -> dict[str, Array]:
    """Change points and year-on-year shifts, net of what peers did in the same months."""
    level = (columns.log_use(series.use) - columns.log_use(series.peer_use)).astype(np.float32)
    window = len(level)
    step = weighted_steps(level)
    noise = np.abs(np.diff(level, axis=0)).mean(axis=0) + 0.05
    recent = min(3, window - 1)
    statistics = {
        "step_down": -step.min(axis=0),
        "step_up": step.max(axis=0),
        "step_down_clarity": -step.min(axis=0) / noise,
        "step_down_month": step.argmin(axis=0) / window,
        "last_month_shift": level[-1] - level[:-1].mean(axis=0),
        "last_quarter_shift": level[-recent:].mean(axis=0) - level[:-recent].mean(axis=0),
        "below_own_peak": level.max(axis=0) - level[-recent:].mean(axis=0),
    }
    if window >= 15:
        yearly = level[12:] - level[:-12]
        statistics["year_on_year"] = yearly.mean(axis=0)
        statistics["year_on_year_quarter"] = yearly[-3:].mean(axis=0)
    return statistics


def against_peers(series: Aligned) -> dict[str, Array]:
    own, peers = (columns.log_use(use).astype(np.float32) for use in (series.use, series.peer_use))
    gap = own - peers
    own_swing, peer_swing = own - own.mean(axis=0), peers - peers.mean(axis=0)
    scale = np.sqrt((own_swing**2).sum(axis=0) * (peer_swing**2).sum(axis=0))
    return {
        "peer_level": peers.mean(axis=0),
        "peer_gap": gap.mean(axis=0),
        "recent_peer_gap": gap[-3:].mean(axis=0),
        "highest_peer_gap": gap.max(axis=0),
        "season_match": np.nan_to_num(ratio((own_swing * peer_swing).sum(axis=0), scale + 1e-3)),
    }


@dataclass(frozen=True)
class Group:
    """Features that are learned from, or left out, together.

    Attributes:
        statistics: Computes features from the monthly series.
        prefixes: Input columns whose names start with one of these are features.
        is_text: Those columns hold words, which `Attributes` encodes.
        when_absent: What stands in for such a column if later data lacks it. None if it cannot.
    """

    statistics: Callable[[Aligned], dict[str, Array]] | None = None
    prefixes: tuple[str, ...] = ()
    is_text: bool = False
    when_absent: float | str | None = None

    def columns_in(self, inputs: pd.DataFrame) -> list[str]:
        return columns.starting_with(inputs, *self.prefixes)


GROUPS = {
    "shape": Group(level_and_shape),
    "changes": Group(changes),
    "peers": Group(against_peers),
    "history": Group(prefixes=(columns.HISTORY,)),
    "events": Group(prefixes=(columns.EVENTS, "payment_rating")),
    "signals": Group(prefixes=(columns.SIGNAL,), when_absent=0.0),
    "inspections": Group(prefixes=(columns.INSPECTIONS,)),
    "neighbourhood": Group(prefixes=(columns.NEIGHBOURHOOD,)),
    "attributes": Group(
        prefixes=(columns.ATTRIBUTE, columns.METER_CODE), is_text=True, when_absent=""
    ),
    "own": Group(prefixes=(columns.OWN,)),
}


def stand_in_for(column: str) -> float | str | None:
    """The value of an input column that the data lacks, or None if a model cannot do without it."""
    owners = (group for group in GROUPS.values() if column.startswith(group.prefixes))
    return next((group.when_absent for group in owners), None)

"""Statistics of the monthly series: level, shape, change points, and the same against peers.

Arrays here are months by customers, so that every reduction runs over contiguous memory.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, first_day_of, ratio
from metersift.features import columns


def filled(values: Array) -> Array:
    """Each missing month takes the known month before it, or at the start the one after."""
    values = values.copy()
    for month in range(1, len(values)):
        np.copyto(values[month], values[month - 1], where=np.isnan(values[month]))
    for month in range(len(values) - 2, -1, -1):
        np.copyto(values[month], values[month + 1], where=np.isnan(values[month]))
    return values


@dataclass(frozen=True)
class Aligned:
    """Series shifted so that each ends at its last read, which evens out reading cycles."""

    use: Array
    peer_use: Array
    is_known: Array
    month: Array
    months_since_read: Array

    @property
    def kwh(self) -> Array:
        return self.use * (first_day_of(self.month + 1) - first_day_of(self.month))


def aligned(inputs: pd.DataFrame) -> Aligned:
    use, peer_use = columns.series(inputs).T, columns.series(inputs, columns.PEER_USE).T
    window = len(use)
    delay = np.argmax(~np.isnan(use[::-1]), axis=0)
    source = np.arange(window)[:, None] - delay
    if delay.any():
        use, peer_use = (
            np.where(source >= 0, np.take_along_axis(values, source.clip(0), axis=0), np.nan)
            for values in (use, peer_use)
        )
    month = inputs["cutoff_month"].to_numpy(np.int64) - window + source
    use_filled, peers_filled = (np.nan_to_num(filled(values)) for values in (use, peer_use))
    return Aligned(use_filled, peers_filled, ~np.isnan(use), month, delay)


def steps(level: Array) -> Array:
    """For each possible change month, the mean from it onwards less the mean before it."""
    before = np.arange(1, len(level), dtype=level.dtype)[:, None]
    total = np.cumsum(level, axis=0)
    return (total[-1] - total[:-1]) / (len(level) - before) - total[:-1] / before


def weighted_steps(level: Array) -> Array:
    """Steps weighted as in a two-sample test, so that one odd month at an end counts little."""
    before = np.arange(1, len(level), dtype=level.dtype)[:, None]
    return steps(level) * np.sqrt(before * (len(level) - before)) * (2 / len(level))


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

"""The monthly series of the inputs: aligned on the last read, with gaps filled, and its steps.

Arrays here are months by customers, so that every reduction runs over contiguous memory.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, first_day_of
from metersift.features import columns

# The name by which `features.exclude` hides from a model that months are missing.
MISSING_MONTHS = "missing_months"
_RARE_GAPS = 0.05
_COUNTS_THAT_SHOW_GAPS = (
    columns.HISTORY + "months",
    columns.HISTORY + "bills",
    columns.EVENTS + "gaps",
    columns.EVENTS + "gaps_last_year",
)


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


def has_gaps(inputs: pd.DataFrame) -> Array:
    """Whether each row has a month missing."""
    return np.isnan(columns.series(inputs).sum(axis=1))


def are_gaps_unfamiliar(training_share: float, inputs: pd.DataFrame) -> bool:
    """Whether gaps were rare in training and are common here, and so cannot mean what they did."""
    if training_share >= _RARE_GAPS or inputs.empty:
        return False
    return bool(has_gaps(inputs).mean() > 3 * training_share + 0.02)


def without_gaps(inputs: pd.DataFrame, typical: Mapping[str, float | str]) -> pd.DataFrame:
    """The inputs with missing months filled, and the counts that would show them made typical."""
    names = columns.lags(columns.USE, columns.window_of(inputs))
    use = dict(zip(names, filled(columns.series(inputs).T), strict=True))
    is_patched = has_gaps(inputs)
    return inputs.assign(
        **use, **{n: inputs[n].mask(is_patched, typical[n]) for n in _COUNTS_THAT_SHOW_GAPS}
    )

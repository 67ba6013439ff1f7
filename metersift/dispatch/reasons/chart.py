"""The chart that stands beside a reason. Sentences take their numbers from it, and so agree."""

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, ratio
from metersift.common.months import DAYS_A_MONTH
from metersift.dispatch.reasons.cause import Inputs
from metersift.features import columns
from metersift.features.series import filled


class Chart:
    """Whole kWh a month, customers by calendar months, and NaN where a month was not read."""

    def __init__(self, inputs: pd.DataFrame) -> None:
        self._inputs = inputs
        self.own = np.round(columns.series(inputs) * DAYS_A_MONTH)
        self.peers = np.round(columns.series(inputs, columns.PEER_USE) * DAYS_A_MONTH)
        self.unbroken = _unbroken(self.own)
        self.is_read = ~np.isnan(self.own)
        self.window = self.own.shape[1]
        self.first_month = inputs["cutoff_month"].to_numpy(int) - self.window
        period_days = inputs[columns.HISTORY + "period_days"].fillna(DAYS_A_MONTH).to_numpy()
        self.months_a_bill = np.round(period_days / DAYS_A_MONTH).clip(1)

    def count(self, months: Array | bool = True) -> Array:
        """How many of the given months were read."""
        return np.asarray((self.is_read & months).sum(axis=1))

    def mean(self, values: Array, months: Array | bool = True) -> Array:
        """Over those of the given months that were read."""
        is_counted = self.is_read & months & ~np.isnan(values)
        return ratio(np.where(is_counted, values, 0).sum(axis=1), is_counted.sum(axis=1))

    def latest(self, count: int) -> Array:
        """Marks each customer's last few months that were read."""
        reads_from_here = self.is_read[:, ::-1].cumsum(axis=1)[:, ::-1]
        return np.asarray(self.is_read & (reads_from_here <= count))

    def inputs_with(self, kwh: Array, months: Array | bool = True) -> Inputs:
        """Inputs with other use in these months, and the history's statistics moved to agree."""
        real = columns.series(self._inputs)
        is_changed = self.is_read & months & np.isfinite(kwh)
        use = np.where(is_changed, kwh.clip(0) / DAYS_A_MONTH, real)
        changed = dict(zip(columns.lags(columns.USE, self.window), use.T, strict=True))
        old, new = _history_like(real), _history_like(use)
        for name in old:
            moved = self._inputs[columns.HISTORY + name].to_numpy() + new[name] - old[name]
            changed[columns.HISTORY + name] = moved if name == "last_year_shift" else moved.clip(0)
        return changed


def _unbroken(use: Array) -> Array:
    return np.nan_to_num(filled(use.T).T)


def _history_like(kwh_per_day: Array) -> dict[str, Array]:
    """What features.history would make of these months, if each were a bill."""
    level = columns.log_use(_unbroken(kwh_per_day))
    change = np.diff(level, axis=1)
    return {
        "level": level.mean(axis=1),
        "level_spread": level.std(axis=1),
        "highest": level.max(axis=1),
        "lowest": level.min(axis=1),
        "last_year_shift": level[:, -12:].mean(axis=1) - level.mean(axis=1),
        "largest_fall": -change.min(axis=1),
        "largest_rise": change.max(axis=1),
        "mean_change": np.abs(change).mean(axis=1),
        "zero_share": (level == 0).mean(axis=1),
    }

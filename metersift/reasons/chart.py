"""A customer's chart and its clearest step. Reasons take their numbers from it, and so agree."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, ratio
from metersift.common.months import DAYS_A_MONTH
from metersift.features import columns
from metersift.features.series import filled
from metersift.reasons.cause import Inputs

_FEWEST_MONTHS_BEFORE = 3
# The share of the months on each side that must be nearer their own level than the other.
_CLEAR_SHARE = 0.7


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


@dataclass(frozen=True)
class Step:
    """For each customer: the months from the step on, and the mean kWh on either side of it."""

    is_found: Array
    first_month: Array
    is_after: Array
    before: Array
    after: Array
    peers_ratio: Array


def clearest_step(chart: Chart, *, is_fall: bool) -> Step:
    # A rise is a fall of the chart turned upside down.
    use = chart.unbroken if is_fall else -chart.unbroken
    sizes = np.column_stack([_fall_size(chart, use, at) for at in range(1, chart.window)])
    at = 1 + sizes.argmax(axis=1)
    is_after = np.arange(chart.window) >= at[:, None]
    peers_ratio = ratio(chart.mean(chart.peers, is_after), chart.mean(chart.peers, ~is_after))
    return Step(
        is_found=sizes.max(axis=1) > 0,
        first_month=chart.first_month + at,
        is_after=is_after,
        before=chart.mean(chart.own, ~is_after),
        after=chart.mean(chart.own, is_after),
        peers_ratio=peers_ratio,
    )


def _fall_size(chart: Chart, use: Array, at: int) -> Array:
    """The fall at one month, weighted as in a two-sample test; 0 if a reader would not see it."""
    is_after = np.arange(chart.window) >= at
    before, after = chart.mean(use, ~is_after), chart.mean(use, is_after)
    months_before, months_after = chart.count(~is_after), chart.count(is_after)
    is_low = use < ((before + after) / 2)[:, None]
    starts_here = chart.is_read[:, at] & is_low[:, at] & ~is_low[:, at - 1]
    is_still_low = is_low[:, -1]
    is_clear = (
        (months_before >= _FEWEST_MONTHS_BEFORE)
        & (chart.count(~is_after & ~is_low) >= _CLEAR_SHARE * months_before)
        & (chart.count(is_after & is_low) >= _CLEAR_SHARE * months_after)
    )
    weight = np.sqrt(months_before * months_after)
    return np.where(starts_here & is_still_low & is_clear, (before - after) * weight, 0)


@dataclass(frozen=True)
class Drop:
    """For each customer: a level in kWh, and the `month` that then fell furthest below it."""

    high: Array
    low: Array
    month: Array


def deepest_drop(chart: Chart) -> Drop:
    # A level must have held for two months, so that one catch-up bill sets none.
    held = np.minimum(chart.own, np.column_stack([chart.own[:, 0], chart.own[:, :-1]]))
    high = np.fmax.accumulate(held, axis=1)
    # The 1 lets a fall from 700 to nothing outweigh a fall from 7.
    at = np.nan_to_num((chart.own + 1) / (high + 1), nan=np.inf).argmin(axis=1)
    rows = np.arange(len(at))
    return Drop(high[rows, at], chart.own[rows, at], chart.first_month + at)

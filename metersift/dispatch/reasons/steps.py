"""Where a customer's chart steps from one level to another, and is still there."""

from dataclasses import dataclass

import numpy as np

from metersift.common.arrays import Array, ratio
from metersift.dispatch.reasons.chart import Chart

_FEWEST_MONTHS_BEFORE = 3
# The share of the months on each side that must be nearer their own level than the other.
_CLEAR_SHARE = 0.7


@dataclass(frozen=True)
class Step:
    """For each customer: the months from the step on, and the mean kWh on either side of it."""

    is_found: Array
    first_month: Array
    is_after: Array
    before: Array
    after: Array
    peers_ratio: Array

    @property
    def halfway(self) -> Array:
        return np.asarray((self.before + self.after) / 2)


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

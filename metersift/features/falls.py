"""The clearest fall in each customer's use, and how much it looks like theft."""

from dataclasses import dataclass

import numpy as np

from metersift.common.arrays import Array, ratio

# Added to use before its log, so that a month of nothing does not outweigh all the others.
_LOG_FLOOR = 0.1
_LEAST_SCATTER = 0.05
# A fall of this many standard errors is as likely theft as not.
_EVEN_ODDS_ERRORS = 17
# How a fall's depth weighs on the odds. Slight ones are thrift, and total ones mostly empty homes.
_DEPTHS = [0.15, 0.3, 0.5, 0.85, 0.95, 1.0]
_THEFT_WEIGHTS = [0.0, 0.4, 1.0, 1.0, 0.3, 0.1]
_FAILED_METER_WEIGHTS = [0.0, 0.0, 0.0, 0.0, 0.03, 0.08]


@dataclass(frozen=True)
class Falls:
    """For each customer: when it was, the mean use on either side, and the odds of each cause."""

    months_ago: Array
    before: Array
    after: Array
    theft_odds: Array
    failed_meter_odds: Array


def falls_in(use: Array) -> Falls:
    """Each row's clearest fall. `use` is customers by months, over its mean; NaN where unknown."""
    is_known = ~np.isnan(use)
    use = np.where(is_known, use, 0)
    logs = np.log(use + _LOG_FLOOR) * is_known
    count = np.maximum(is_known.sum(axis=1, keepdims=True), 1)
    logs -= logs.sum(axis=1, keepdims=True) / count * is_known

    # With the mean taken out, the sum before a month measures the step at that month.
    count_before = is_known.cumsum(axis=1) - is_known
    balance = count_before * (count - count_before) / count
    sizes = np.nan_to_num(ratio(logs.cumsum(axis=1) - logs, np.sqrt(balance)))
    column, size = sizes.argmax(axis=1), sizes.max(axis=1)
    left = ((logs**2).sum(axis=1) - size**2).clip(0)
    scatter = np.sqrt(left / np.maximum(count[:, 0] - 2, 1)).clip(_LEAST_SCATTER)

    is_after = np.arange(use.shape[1]) >= column[:, None]
    before, after = (_mean(use, is_known & side) for side in (~is_after, is_after))
    depth = np.nan_to_num(1 - ratio(after, before))
    clearness = (size / scatter / _EVEN_ODDS_ERRORS) ** 1.5
    return Falls(
        months_ago=use.shape[1] - column,
        before=before,
        after=after,
        theft_odds=clearness * np.interp(depth, _DEPTHS, _THEFT_WEIGHTS),
        failed_meter_odds=clearness * np.interp(depth, _DEPTHS, _FAILED_METER_WEIGHTS),
    )


def _mean(values: Array, where: Array) -> Array:
    return (values * where).sum(axis=1) / np.maximum(where.sum(axis=1), 1)

"""Copies of real customers, some of whom steal, and the losses that their areas would then show."""

from dataclasses import dataclass, replace

import numpy as np

from metersift.common.arrays import Array, ratio
from metersift.features.series import Aligned, filled

_THIEF_SHARE = 0.4
# The share of the thieves who began before the bills.
_OLD_SHARE = 0.4
# Nobody risks a bypass for less use than this.
_WORTH_STEALING = 1.0
# Among a copy's neighbours: the share who steal, its spread between areas in logs, and the share
# who are filed under the wrong area.
_NEIGHBOURS_STEALING, _CLUSTERING, _MISFILED = 0.07, 0.8, 0.01
# How many made-up neighbours the areas draw from.
_NEIGHBOURS = 20_000
# The shares of the areas with connections on no account, and of those left without a meter.
_HOOKED, _UNMETERED = 0.1, 0.15


@dataclass(frozen=True)
class AreaLosses:
    """For each customer, their area's unexplained energy, NaN where unknown, and its load.

    `noise` and `bias` are the loss's standard errors: one is new each month, the other stays.
    """

    lost: Array
    load: Array
    noise: Array
    bias: Array

    def last(self, months: int) -> "AreaLosses":
        return AreaLosses(*(each[-months:] for each in vars(self).values()))

    def __getitem__(self, customers: Array) -> "AreaLosses":
        return AreaLosses(*(each[:, customers] for each in vars(self).values()))


@dataclass(frozen=True)
class Copies:
    """`original` is the position of each copy's real customer, and `billed` lacks the `hidden`."""

    original: Array
    is_thief: Array
    hidden: Array
    billed: Aligned
    losses: AreaLosses | None


def copies_of(real: Aligned, losses: AreaLosses | None, count: int) -> Copies:
    rng = np.random.default_rng(0)
    # Large customers are few and hold most of the energy, so they are copied more often.
    weight = (real.use.mean(axis=0) + 1) ** 0.25
    original = rng.choice(len(weight), count, p=weight / weight.sum())
    use = real.use[:, original] * rng.lognormal(0, 0.2, count)
    is_tempted = use.mean(axis=0) >= min(_WORTH_STEALING, np.median(use.mean(axis=0)))
    is_thief = is_tempted & (rng.random(count) < _THIEF_SHARE)
    hidden = np.zeros_like(use)
    hidden[:, is_thief] = use[:, is_thief] * hidden_share(use[:, is_thief], rng)

    # As in real inputs, an unread month repeats its neighbour.
    is_known = real.is_known[:, original]
    kept = np.nan_to_num(filled(np.where(is_known, use - hidden, np.nan)))
    billed = replace(real, use=kept, peer_use=real.peer_use[:, original], is_known=is_known)
    if losses:
        losses = losses.last(len(use))[original]
        months = slice(-len(losses.lost), None)
        is_known = ~np.isnan(losses.lost)
        others = np.where(is_known, losses.load - real.use[months, original], 0).clip(0)
        lost = hidden[months] + _lost_by_others(others, real.use[months], is_thief, rng)
        lost += losses.noise * rng.normal(size=lost.shape) + losses.bias * rng.normal(size=count)
        lost[~is_known | (rng.random(count) < _UNMETERED)] = np.nan
        losses = replace(losses, lost=lost, load=others + use[months])
    return Copies(original, is_thief, hidden, billed, losses)


def hidden_share(use: Array, rng: np.random.Generator) -> Array:
    """The share of each month's use that a practice thief hides."""
    months, thieves = use.shape
    began = np.where(rng.random(thieves) < _OLD_SHARE, -24, rng.integers(0, months, thieves))
    elapsed = np.arange(months)[:, None] - began
    depth = rng.uniform(0.2, 0.9, thieves)
    usual = np.nan_to_num(ratio(use.mean(axis=0), use))
    kinds = {
        "a steady share": (0.45, depth),
        "growing": (0.1, depth * ((elapsed + 1) / rng.uniform(2, 9, thieves)).clip(0, 1)),
        "on and off": (0.15, depth * (rng.random(use.shape) < rng.uniform(0.5, 0.9, thieves))),
        "varying": (0.12, depth * rng.uniform(0.6, 1.3, use.shape)),
        "one load": (0.07, 0.7 * depth * usual),
        "all above a limit": (0.06, 1 - (1 - depth) * usual),
        "nearly all": (0.05, rng.uniform(0.9, 1.1, thieves)),
    }
    often, shares = zip(*kinds.values(), strict=True)
    share = np.choose(rng.choice(len(kinds), thieves, p=often), shares).clip(0, 1)
    # A theft may begin part of the way through a month.
    return np.where(elapsed < 0, 0, share * np.minimum(elapsed + rng.uniform(0.5, 2, thieves), 1))


def _lost_by_others(load: Array, use: Array, is_thief: Array, rng: np.random.Generator) -> Array:
    """What the rest of each copy's area loses, given its `load` and the `use` of real customers.

    The real loss is left out, since the real thieves behind it would pass for honest.
    """
    count, size = len(is_thief), use.mean(axis=0)
    # The very largest have transformers of their own.
    ordinary = use[:, rng.choice(np.flatnonzero(size <= np.quantile(size, 0.995)), _NEIGHBOURS)]
    neighbours = load.max(axis=0) / max(ordinary.mean(), 1e-6)
    # Theft clusters, so a thief's neighbours are likelier to steal.
    spread = rng.lognormal(_CLUSTERING**2 * (is_thief - 0.5), _CLUSTERING)
    stealing = neighbours * (_NEIGHBOURS_STEALING * spread).clip(0, 1)
    stolen = _sums_of_some(ordinary * hidden_share(ordinary, rng), stealing, rng)
    fed_here = _sums_of_some(ordinary, _MISFILED * neighbours, rng)
    fed_elsewhere = _sums_of_some(ordinary, _MISFILED * neighbours, rng)
    hooked = load * rng.uniform(0.05, 0.3, count) * (rng.random(count) < _HOOKED)
    return np.asarray(stolen + hooked + fed_here - fed_elsewhere)


def _sums_of_some(series: Array, expected_count: Array, rng: np.random.Generator) -> Array:
    """For each expected count, the sum of a run of about so many columns, taken as a ring."""
    running = np.pad(series.cumsum(axis=1), [(0, 0), (1, 0)])
    start = rng.integers(0, series.shape[1], len(expected_count))
    laps, stop = np.divmod(start + rng.poisson(expected_count), series.shape[1])
    return np.asarray(running[:, stop] - running[:, start] + laps * running[:, -1:])

"""What theft would look like in a utility's own bills and balance, learned without a visit.

Made-up theft of several kinds is laid over real customers' bills and real areas' losses, and trees
learn to find it and to size it (after Jokar, Arianpoo and Leung). None of it is ever an outcome.
Arrays are months by customers, in kWh a day.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from metersift.common.arrays import Array, ratio
from metersift.features import columns
from metersift.features.falls import falls_in
from metersift.features.series import Aligned, aligned, filled
from metersift.modelling.boosting import forest_in
from metersift.modelling.day_one import exports, net_of_season
from metersift.modelling.energy import RECOVERY_DAYS

_COPIES, _FEWEST_ROWS = 4, 1000
# The share of the thieves who began before the bills.
_OLD_SHARE = 0.4
# Nobody risks a bypass for less use than this.
_WORTH_STEALING = 1.0
_RECENT_MONTHS = 3
# The most that is hidden, as a multiple of the billed use and a trickle.
_MOST_HIDDEN, _TRICKLE = 8, 0.5
_AREA_SIGNS, _NO_METER = 7, -99
_TREES = {"max_leaf_nodes": 12, "min_samples_leaf": 40, "l2_regularization": 10, "max_bins": 63}


@dataclass(frozen=True)
class AreaLosses:
    """For each customer, their area's unexplained energy, NaN where unknown, and its load."""

    lost: Array
    load: Array

    def last(self, months: int) -> "AreaLosses":
        return AreaLosses(self.lost[-months:], self.load[-months:])

    def __getitem__(self, customers: Array) -> "AreaLosses":
        return AreaLosses(self.lost[:, customers], self.load[:, customers])


class PracticeTheft:
    """Without `losses` it learns only the size of a theft."""

    def fit(self, inputs: pd.DataFrame, losses: AreaLosses | None) -> Self:
        # A theft in months that few customers have bills for would teach nothing true.
        self.months_ = max(
            int((aligned(inputs).is_known.mean(axis=1) >= 0.25).sum()), _RECENT_MONTHS
        )
        rng, real = np.random.default_rng(0), self._series(inputs)
        # Large customers are few and hold most of the energy, so they are copied more often.
        rows = _drawn(np.sqrt(real.use.mean(axis=0) + 1), max(_COPIES * len(inputs), _FEWEST_ROWS))
        use = real.use[:, rows] * rng.lognormal(0, 0.3, len(rows))
        is_tempted = use.mean(axis=0) >= min(_WORTH_STEALING, np.median(use.mean(axis=0)))
        is_thief = is_tempted & (rng.random(len(rows)) < 0.5)
        hidden = use * hidden_share(use, rng) * is_thief
        # As in real inputs, an unread month repeats its neighbour.
        is_known = real.is_known[:, rows]
        kept = np.nan_to_num(filled(np.where(is_known, use - hidden, np.nan)))
        billed = replace(real, use=kept, peer_use=real.peer_use[:, rows], is_known=is_known)
        areas = losses and _practice_areas(losses.last(len(use)), use, hidden, is_thief, rng)
        x = _signs(billed, exports(inputs)[rows], areas)

        size = (hidden[-_RECENT_MONTHS:].mean(axis=0) / _scale(billed)).clip(1e-3, _MOST_HIDDEN)
        trees = HistGradientBoostingRegressor(
            "poisson", max_iter=25, learning_rate=0.25, early_stopping=False, **_TREES
        )
        self.size_ = forest_in(trees.fit(x[is_thief], size[is_thief]))
        if losses:
            trees = HistGradientBoostingClassifier(
                max_iter=60, learning_rate=0.15, early_stopping=False, **_TREES
            )
            self.chance_ = forest_in(trees.fit(x, is_thief))
        return self

    def predict(self, inputs: pd.DataFrame, losses: AreaLosses | None) -> Array:
        """Three rows: what the bills add to the log-odds, what the area's loss adds, and the kWh
        of a year's theft. Without `losses`, the first two are 0.
        """
        series = self._series(inputs)
        x = _signs(series, exports(inputs), losses)
        kwh = np.exp(self.size_.predict(x)) * _scale(series) * RECOVERY_DAYS
        if losses is None:
            return np.array([0 * kwh, 0 * kwh, kwh])
        with_the_loss = self.chance_.predict(x)
        x[:, -_AREA_SIGNS:] = _NO_METER
        by_bills = self.chance_.predict(x)
        return np.array([by_bills - self.chance_.baseline, with_the_loss - by_bills, kwh])

    def _series(self, inputs: pd.DataFrame) -> Aligned:
        series, last = aligned(inputs), slice(-self.months_, None)
        monthly = ("use", "peer_use", "is_known", "month")
        return replace(series, **{name: getattr(series, name)[last] for name in monthly})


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


def _drawn(weight: Array, count: int, seed: int = 1) -> Array:
    return np.random.default_rng(seed).choice(len(weight), count, p=weight / weight.sum())


def _practice_areas(
    losses: AreaLosses, use: Array, hidden: Array, is_thief: Array, rng: np.random.Generator
) -> AreaLosses:
    """Each copy joins a real area, with its real errors and thieves, and adds what it hides."""
    count, months = len(is_thief), len(losses.lost)
    lost_share = np.nan_to_num(ratio(*(np.nansum(each, axis=0) for each in vars(losses).values())))
    # Theft clusters, so a thief is likelier to be where energy is already lost.
    of_thieves = _drawn(0.04 + lost_share.clip(0, 0.15), count, seed=2)
    area = losses[np.where(is_thief, of_thieves, rng.choice(len(lost_share), count))]
    use, scale = use[-months:], rng.lognormal(0, 0.2, count)
    lost = area.lost * scale + hidden[-months:] + use * rng.normal(0, 0.015, use.shape)
    lost[:, rng.random(count) < 0.15] = np.nan
    return AreaLosses(lost, area.load * scale + use)


def _scale(series: Aligned) -> Array:
    return series.use.mean(axis=0) + _TRICKLE


def _signs(series: Aligned, is_exporting: Array, losses: AreaLosses | None) -> Array:
    """Customers by features."""
    own, peers = columns.log_use(series.use), columns.log_use(series.peer_use)
    gap, falls = own - peers, falls_in(net_of_season(series))
    change, recent = np.abs(np.diff(gap, axis=0)), gap[-_RECENT_MONTHS:].mean(axis=0)
    signs = [
        *(own.mean(axis=0), own.min(axis=0), own.std(axis=0), peers.mean(axis=0), is_exporting),
        *(gap.mean(axis=0), gap.max(axis=0), gap.std(axis=0), recent, gap.max(axis=0) - recent),
        *(gap[-1] - gap.mean(axis=0), change.mean(axis=0), change.max(axis=0)),
        *(falls.months_ago, falls.theft_odds, np.nan_to_num(ratio(falls.after, falls.before))),
    ]
    if losses:
        losses = losses.last(len(own))
        signs += list(_area_signs(series.use[-len(losses.lost) :], falls.months_ago, losses))
    return np.array(signs, np.float32).T


def _area_signs(use: Array, fall_months_ago: Array, losses: AreaLosses) -> Array:
    """Whether the loss has room for a theft, moves with the bills, and rose when they fell."""
    is_known = ~np.isnan(losses.lost)
    is_after = is_known & (np.arange(len(use), 0, -1)[:, None] <= fall_months_ago)
    lost, load = np.nan_to_num(losses.lost), np.nan_to_num(losses.load).clip(_TRICKLE)

    def mean(values: Array, months: Array = is_known) -> Array:
        return (values * months).sum(axis=0) / months.sum(axis=0).clip(1)

    def beyond_the_load(values: Array) -> tuple[Array, Array, Array]:
        """What does not move with the area's load, its spread, and its step at the fall."""
        rest = values - load * mean(values * load) / mean(load**2).clip(1e-6)
        step = mean(rest, is_after) - mean(rest, is_known & ~is_after)
        return rest, np.sqrt(mean(rest**2)) + 0.03, step

    (loss, loss_spread, rise), (own, own_spread, fall) = map(beyond_the_load, (lost, use))
    lately, usual_use, usual_load = mean(lost, is_after), mean(use) + _TRICKLE, mean(load) + 0.03
    signs = [
        *(lately / usual_use, lately / usual_load, usual_use / usual_load),
        *(mean(loss * own) / own_spread / loss_spread, own_spread / loss_spread),
        *(rise / (np.abs(fall) + 0.03), rise / loss_spread),
    ]
    return np.where(is_known.any(axis=0), signs, _NO_METER)

"""Trees for the chance of a theft and for its size."""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from metersift.common.arrays import Array
from metersift.features.series import Aligned, aligned
from metersift.modelling.boosting import MOST_LEAVES, Forest, forest_in
from metersift.modelling.day_one import exports
from metersift.modelling.energy import RECOVERY_DAYS
from metersift.modelling.practice.copies import AreaLosses, copies_of
from metersift.modelling.practice.signs import NO_METER, RECENT_MONTHS, signs_of, usual_use

# Copies of each customer, to learn a theft's chance, or only its size.
_COPIES_FOR_CHANCE, _COPIES_FOR_SIZE, _FEWEST_COPIES = 12, 2, 2000
# The most that is hidden, as a multiple of the billed use.
_MOST_HIDDEN = 8
# What a theft takes in a day, in an area that loses nothing.
_LEAST_TAKEN = 0.1
_TREES = {"min_samples_leaf": 40, "l2_regularization": 10, "max_bins": 63, "early_stopping": False}


class PracticeTheft:
    """Its inputs are indexed by customer id. Without `losses` it learns only the size of a theft.

    Real thieves are among those copied, and their copies pass for honest. So each half of the
    customers is judged by trees that saw only the other half.
    """

    def fit(self, inputs: pd.DataFrame, losses: AreaLosses | None) -> Self:
        # A theft in months that few customers have bills for would teach nothing true.
        self.months_ = max(
            int((aligned(inputs).is_known.mean(axis=1) >= 0.25).sum()), RECENT_MONTHS
        )
        real = self._series(inputs)
        count = len(inputs) * (_COPIES_FOR_CHANCE if losses else _COPIES_FOR_SIZE)
        copies = copies_of(real, losses, max(count, _FEWEST_COPIES))
        x, _ = signs_of(copies.billed, exports(inputs)[copies.original], copies.losses)
        is_thief = copies.is_thief

        size = copies.hidden[-RECENT_MONTHS:].mean(axis=0) / usual_use(copies.billed)
        trees = HistGradientBoostingRegressor(
            "poisson", max_iter=25, learning_rate=0.25, max_leaf_nodes=12, **_TREES
        )
        self.size_ = forest_in(trees.fit(x[is_thief], size[is_thief].clip(1e-3, _MOST_HIDDEN)))
        if losses:
            half = _half(inputs)[copies.original]
            # A handful of customers may all be in one half.
            taught_by = [(half != each) | (half == each).all() for each in (0, 1)]
            self.chance_ = [_chance_trees(x[rows], is_thief[rows]) for rows in taught_by]
        return self

    def predict(self, inputs: pd.DataFrame, losses: AreaLosses | None) -> Array:
        """Three rows: what the bills add to the log-odds, what the area's loss adds, and the kWh
        of a year's theft. Without `losses`, the first two are 0.
        """
        series = self._series(inputs)
        x, of_bills = signs_of(series, exports(inputs), losses)
        kwh = np.exp(self.size_.predict(x)) * usual_use(series) * RECOVERY_DAYS
        if losses is None:
            return np.array([0 * kwh, 0 * kwh, kwh])
        kwh = np.fmin(kwh, _most_to_take(losses) * RECOVERY_DAYS)
        half = _half(inputs)
        with_the_loss = self._log_odds(x, half)
        x[:, of_bills:] = NO_METER
        by_bills = self._log_odds(x, half)
        return np.array([by_bills, with_the_loss - by_bills, kwh])

    def _log_odds(self, x: Array, half: Array) -> Array:
        log_odds = np.empty(len(x))
        for each, trees in enumerate(self.chance_):
            log_odds[half == each] = trees.predict(x[half == each]) - trees.baseline
        return log_odds

    def _series(self, inputs: pd.DataFrame) -> Aligned:
        series, last = aligned(inputs), slice(-self.months_, None)
        monthly = ("use", "peer_use", "is_known", "month")
        return replace(series, **{name: getattr(series, name)[last] for name in monthly})


def _most_to_take(losses: AreaLosses) -> Array:
    """No theft is larger than its area's recent loss and two standard errors. NaN if unknown."""
    recent = losses.last(RECENT_MONTHS)
    most = recent.lost.clip(0) + 2 * np.hypot(recent.noise, recent.bias)
    return np.asarray(np.fmax.reduce(most, axis=0)).clip(_LEAST_TAKEN)


def _half(inputs: pd.DataFrame) -> Array:
    return pd.util.hash_array(inputs.index.to_numpy(), hash_key="practice halves.") % 2


def _chance_trees(x: Array, is_thief: Array) -> Forest:
    trees = HistGradientBoostingClassifier(
        # Many trees would learn a few real customers by heart.
        max_iter=int(np.clip(len(x) // 500, 25, 150)),
        learning_rate=0.13,
        max_leaf_nodes=MOST_LEAVES,
        max_features=0.3,
        random_state=0,
        **_TREES,
    )
    return forest_in(trees.fit(x, is_thief))

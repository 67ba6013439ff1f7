"""Transformers for the numeric feature groups: computing them, and scaling them."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from metersift.common.arrays import Array
from metersift.features.groups import GROUPS
from metersift.features.series import aligned

SERIES_GROUPS = tuple(name for name, group in GROUPS.items() if group.statistics)
_BLOCK_ROWS = 8192


class Statistics(TransformerMixin, BaseEstimator):
    """The named groups' features. Fitting fixes their names, so later ones stay out."""

    def __init__(self, groups: Sequence[str] = SERIES_GROUPS) -> None:
        self.groups = groups

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.names_ = list(self._features(X.iloc[:1]))
        return self

    def transform(self, X: pd.DataFrame) -> Array:
        values = np.empty((len(self.names_), len(X)), np.float32)
        for start in range(0, len(X), _BLOCK_ROWS):
            features = self._features(X.iloc[start : start + _BLOCK_ROWS])
            for row, name in zip(values, self.names_, strict=True):
                row[start : start + _BLOCK_ROWS] = features[name]
        return values.T

    def _features(self, inputs: pd.DataFrame) -> dict[str, Array]:
        series = aligned(inputs)
        features: dict[str, Array] = {}
        for group in (GROUPS[name] for name in self.groups):
            if group.statistics:
                features |= group.statistics(series)
            features |= {name: inputs[name].to_numpy() for name in group.columns_in(inputs)}
        return features


class RankScaler(TransformerMixin, BaseEstimator):
    """Each feature as the sum of its rank and its clipped z-score, standardised.

    Ranks tame heavy tails; the z-score keeps what is extreme apart from what is merely high.
    A missing value becomes the average, and a constant feature is dropped.
    """

    def fit(self, X: Array, y: Any = None) -> Self:
        self.curves_: dict[int, Array] = {}
        for at, column in enumerate(np.asarray(X).T):
            known = np.sort(column[np.isfinite(column)].astype(float))
            if len(known) and known[-1] - known[0] > 1e-4:
                self.curves_[at] = _curve(known)
        return self

    def transform(self, X: Array) -> Array:
        values = np.asarray(X)
        scaled = np.empty((len(self.curves_), len(values)), np.float32)
        for row, (at, (knots, heights)) in zip(scaled, self.curves_.items(), strict=True):
            row[:] = np.interp(values[:, at], knots, heights)
        return np.nan_to_num(scaled, copy=False).T


def _curve(known: Array) -> Array:
    """The knots and heights of the line that scales a feature. `known` is sorted."""
    mean, deviation = known.mean(), known.std()
    tails = np.clip(mean + 4 * deviation * np.array([-1, 1]), known[0], known[-1])
    quantiles = known[np.linspace(0, len(known) - 1, 33).astype(int)]
    knots = np.unique([*quantiles, *tails])
    # Values that differ only by rounding share a knot, or noise would decide their rank.
    knots = knots[np.diff(knots, prepend=-np.inf) > 1e-5]
    below, not_above = np.searchsorted(known, [knots - 1e-5, knots + 1e-5])
    rank = (below + not_above) / (2 * len(known))
    # A rank is uniform, with variance 1/12: this gives it the same say as the z-score.
    heights = rank * np.sqrt(12) + np.clip((knots - mean) / deviation, -4, 4)
    scaled = np.interp(known, knots, heights)
    return np.array([knots, np.clip((heights - scaled.mean()) / scaled.std(), -4, 4)])


class UnitSpread(TransformerMixin, BaseEstimator):
    """One factor that brings the total variance to 1, so that γ means the same on any data."""

    def fit(self, X: Array, y: Any = None) -> Self:
        self.spread_ = float(np.sqrt(X.var(axis=0).sum())) or 1.0
        return self

    def transform(self, X: Array) -> Array:
        return X / self.spread_

"""The papers' features: a load profile in one of four representations, and three indices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from metersift.common.arrays import Array, ratio
from metersift.features import columns
from metersift.features.series import Aligned, aligned, steps

REPRESENTATIONS: dict[str, Callable[[Aligned], Array]] = {
    "consumption": lambda series: series.kwh,
    "consumption_differences": lambda series: np.diff(series.kwh, axis=0),
    "daily": lambda series: series.use,
    "daily_differences": lambda series: np.diff(series.use, axis=0),
}
_TYPE = columns.ATTRIBUTE + "property_type"
_FEWEST_A_PROFILE = 5
_SUSTAINED_MONTHS = 3


def sustained_drop(values: Array, threshold: float = 0.0) -> Array:
    """The deepest lasting fall as a share of the level before it, or 0 under the threshold.

    `values` is months by customers. Three months must stand on each side where there is room.
    """
    margin = min(_SUSTAINED_MONTHS, len(values) // 2) - 1
    months_before = np.arange(1, len(values))[:, None]
    level_before = np.cumsum(np.abs(values), axis=0)[:-1] / months_before
    falls = np.nan_to_num(ratio(-steps(values), level_before))
    deepest = falls[margin : len(falls) - margin].max(axis=0).clip(0, 1)
    return np.where(deepest >= threshold, deepest, 0)


def erratic_swings(values: Array, threshold: float) -> Array:
    """The share of months that jump by over `threshold` of the mean level, and then jump back."""
    change = np.diff(values, axis=0)
    is_large = np.abs(change) > threshold * np.abs(values).mean(axis=0)
    swings = is_large[1:] & is_large[:-1] & (change[1:] * change[:-1] < 0)
    return swings.sum(axis=0) / max(len(swings), 1)


NOTABLE_CHANGES: dict[str, Callable[[Array], Array]] = {
    "changes_1": partial(sustained_drop, threshold=0.3),
    "changes_2": partial(sustained_drop, threshold=0.5),
    "changes_3": partial(sustained_drop, threshold=0.7),
    "changes_4": partial(erratic_swings, threshold=0.3),
    "changes_5": partial(erratic_swings, threshold=0.6),
    "changes_6": lambda values: np.maximum(
        sustained_drop(values, 0.5), erratic_swings(values, 0.6)
    ),
}


def by_own_range(values: Array) -> Array:
    """Each customer's row scaled to [0, 1]; a flat one is all zeros."""
    lowest = values.min(axis=1, keepdims=True)
    span = values.max(axis=1, keepdims=True) - lowest
    return np.where(span > 1e-9, ratio(values - lowest, span), 0)


@dataclass(eq=False, repr=False)
class LoadProfile(TransformerMixin, BaseEstimator):
    """The profile, then each index, then the credit worthiness rating (unscaled, 0 to 5).

    Every index is positive where it points to fraud.
    """

    representation: str = "daily"
    normalisation: str = "customer"
    indices: Sequence[str] = ()
    changes_on: str = "consumption"
    credit_rating: bool = False

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        series = aligned(X)
        values = REPRESENTATIONS[self.representation](series).T
        self.lowest_, self.span_ = values.min(axis=0), np.ptp(values, axis=0).clip(1e-9)
        profiles, is_fraud = self._profiles(series), np.asarray(y) % 2 == 1
        self.class_means_ = _class_means(profiles, is_fraud)
        self.class_means_by_type_ = {
            kind: _class_means(profiles[rows], is_fraud[rows])
            for kind, rows in _rows_by_type(X).items()
            if min(is_fraud[rows].sum(), (~is_fraud[rows]).sum()) >= _FEWEST_A_PROFILE
        }
        ratings = X["payment_rating"].dropna()
        self.usual_rating_ = float(ratings.mean()) if self.credit_rating and len(ratings) else None
        return self

    def transform(self, X: pd.DataFrame) -> Array:
        series = aligned(X)
        profiles = self._profiles(series)
        extras = [self._index(name, X, series, profiles) for name in self.indices]
        if self.usual_rating_ is not None:
            extras.append(X["payment_rating"].fillna(self.usual_rating_).to_numpy())
        return np.column_stack([profiles, *extras])

    def _profiles(self, series: Aligned) -> Array:
        values = REPRESENTATIONS[self.representation](series).T
        if self.normalisation == "customer":
            return by_own_range(values)
        return (values - self.lowest_) / self.span_ if self.normalisation == "feature" else values

    def _index(self, name: str, X: pd.DataFrame, series: Aligned, profiles: Array) -> Array:
        if name in NOTABLE_CHANGES:
            judged = "consumption" if self.changes_on == "consumption" else self.representation
            return NOTABLE_CHANGES[name](REPRESENTATIONS[judged](series))
        closeness = _closeness(profiles, self.class_means_)
        if name == "profile_by_type":
            for kind, rows in _rows_by_type(X).items():
                if kind in self.class_means_by_type_:
                    closeness[rows] = _closeness(profiles[rows], self.class_means_by_type_[kind])
        return closeness


def _rows_by_type(inputs: pd.DataFrame) -> dict[Any, Array]:
    return dict(inputs.groupby(_TYPE).indices) if _TYPE in inputs else {}


def _class_means(profiles: Array, is_fraud: Array) -> Array:
    return np.array([profiles[~is_fraud].mean(axis=0), profiles[is_fraud].mean(axis=0)])


def _closeness(profiles: Array, class_means: Array) -> Array:
    """From -1 at the mean clean profile to 1 at the mean fraud profile."""
    to_clean, to_fraud = (np.linalg.norm(profiles - mean, axis=1) for mean in class_means)
    return np.nan_to_num(ratio(to_clean - to_fraud, to_clean + to_fraud))

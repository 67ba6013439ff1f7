"""Customer attributes and meter codes as features."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from metersift.common.arrays import Array
from metersift.features import columns
from metersift.features.groups import GROUPS
from metersift.features.statistics import RankScaler

FEWEST_ROWS_A_VALUE = 30
MOST_VALUES = 40
# Chosen by cross-validation: against dozens of series statistics, attributes need more say.
_INDICATOR_WEIGHT, _RATE_WEIGHT = 3.0, 2.5


def as_numbers(texts: pd.Series) -> pd.Series:
    is_number = texts.str.fullmatch(r"-?(0|[1-9]\d*)([.,]\d+)?")
    return texts.where(is_number).str.replace(",", ".").astype(float)


@dataclass(frozen=True, eq=False)
class Category:
    """What was learned of one column of words.

    Attributes:
        column: The input column's name.
        values: The values seen in training.
        is_common: Whether each has an indicator of its own. The others share one, if there are any.
        fraud_rates: Each value's smoothed fraud rate, then the overall rate, for unseen values.
    """

    column: str
    values: list[str]
    is_common: Array
    fraud_rates: Array

    @property
    def indicator_count(self) -> int:
        return int(self.is_common.sum()) + (not self.is_common.all())

    def indicators(self, codes: Array) -> Array:
        common = np.flatnonzero(self.is_common)
        is_value = codes[:, None] == common
        if self.is_common.all():
            return is_value
        return np.column_stack([is_value, ~is_value.any(axis=1)])


class Attributes(TransformerMixin, BaseEstimator):
    """Common values as indicators, every value as its cross-fitted fraud rate, numbers by rank.

    A column whose values hardly repeat, such as a telephone number, is left out.
    """

    def fit(self, X: pd.DataFrame, y: Array) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: pd.DataFrame, y: Any = None, **_: Any) -> Array:
        self.numeric_, counts = _numbers_and_words(X)
        self.scaler_ = RankScaler().fit(self._numbers(X))
        self.categories_: list[Category] = []
        if not counts:
            return self.transform(X)
        codes = np.array([_codes(X[name], each.index) for name, each in counts.items()])
        # Each row's rate comes from the other folds, so its own outcome cannot reach it.
        encoder = TargetEncoder(
            target_type="continuous",
            smooth=FEWEST_ROWS_A_VALUE,
            cv=KFold(5, shuffle=True, random_state=0),
        )
        log_rates = _log(encoder.fit_transform(codes.T, np.asarray(y) % 2))
        for (name, each), rates in zip(counts.items(), encoder.encodings_, strict=True):
            rates = np.append(rates, encoder.target_mean_)
            self.categories_.append(Category(name, each.index.tolist(), _common(each), rates))
        self.rate_mean_, self.rate_spread_ = log_rates.mean(axis=0), log_rates.std(axis=0).clip(0.1)
        return self._joined(X, list(codes), log_rates)

    def transform(self, X: pd.DataFrame) -> Array:
        if not self.categories_:
            # A column of zeros, so that there is always one to fit to.
            numbers = self.scaler_.transform(self._numbers(X))
            return np.column_stack([numbers, np.zeros(len(X), np.float32)])
        codes = [_codes(X[each.column], each.values) for each in self.categories_]
        rates = [each.fraud_rates[own] for each, own in zip(self.categories_, codes, strict=True)]
        return self._joined(X, codes, _log(np.column_stack(rates)))

    def _joined(self, X: pd.DataFrame, codes: list[Array], log_rates: Array) -> Array:
        indicators = [e.indicators(own) for e, own in zip(self.categories_, codes, strict=True)]
        parts = [
            self.scaler_.transform(self._numbers(X)),
            np.hstack(indicators) * np.float32(_INDICATOR_WEIGHT),
            (log_rates - self.rate_mean_) / self.rate_spread_ * _RATE_WEIGHT,
        ]
        return np.hstack(parts, dtype=np.float32)

    def _numbers(self, X: pd.DataFrame) -> Array:
        numbers = [as_numbers(X[name].astype("str")) for name in self.numeric_]
        return np.array(numbers, float).reshape(len(numbers), len(X)).T


def _numbers_and_words(inputs: pd.DataFrame) -> tuple[list[str], dict[str, pd.Series]]:
    """The columns that hold quantities, and for those that hold words, each word's count."""
    numbers, words = [], {}
    for name in GROUPS["attributes"].columns_in(inputs):
        counts = inputs[name].value_counts().sort_index()
        values = counts.index.drop("", errors="ignore").to_series()
        is_place = name == columns.ATTRIBUTE + "zone"
        if len(values) > MOST_VALUES and as_numbers(values).notna().all() and not is_place:
            numbers.append(name)
        elif 1 < len(counts) < len(inputs) / 3:
            words[name] = counts
    return numbers, words


def _common(counts: pd.Series) -> Array:
    is_common = counts.to_numpy() >= FEWEST_ROWS_A_VALUE
    # One of the indicators is kept for all the other values.
    is_common[np.argsort(counts.to_numpy(), kind="stable")[: -(MOST_VALUES - 1)]] = False
    return is_common


def _codes(words: pd.Series, values: list[str] | pd.Index) -> Array:
    """Each word's position among the values, or -1, the last rate's, where it is not there."""
    return pd.Index(values).get_indexer(words)


def _log(rates: Array) -> Array:
    return np.log(rates.clip(1e-4))

"""Customer attributes and meter codes as features."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.model_selection import KFold
from sklearn.preprocessing import OneHotEncoder, TargetEncoder

from metersift.common.arrays import Array
from metersift.features import columns
from metersift.features.statistics import RankScaler

FEWEST_ROWS_A_VALUE = 30
MOST_VALUES = 40
# Chosen by cross-validation: against dozens of series statistics, attributes need more say.
_INDICATOR_WEIGHT, _RATE_WEIGHT = 3.0, 2.5


def as_numbers(texts: pd.Series) -> pd.Series:
    is_number = texts.str.fullmatch(r"-?(0|[1-9]\d*)([.,]\d+)?")
    return texts.where(is_number).str.replace(",", ".").astype(float)


class Attributes(TransformerMixin, BaseEstimator):
    """Common values as indicators, every value as its cross-fitted fraud rate, numbers by rank.

    A column whose values hardly repeat, such as a telephone number, is left out.
    """

    def fit(self, X: pd.DataFrame, y: Array) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: pd.DataFrame, y: Any = None, **_: Any) -> Array:
        self.numeric_, self.categorical_ = [], []
        for name in columns.starting_with(X, columns.ATTRIBUTE, columns.METER_CODE):
            counts = X[name].value_counts()
            values = counts.index.drop("", errors="ignore").to_series()
            is_place = name == columns.ATTRIBUTE + "zone"
            if len(values) > MOST_VALUES and as_numbers(values).notna().all() and not is_place:
                self.numeric_.append(name)
            elif 1 < len(counts) < len(X) / 3:
                self.categorical_.append(name)
        self.scaler_ = RankScaler().fit(self._numbers(X))
        if not self.categorical_:
            return self.transform(X)
        self.values_ = [sorted(X[name].unique()) for name in self.categorical_]
        codes = self._codes(X)
        self.indicators_ = OneHotEncoder(
            min_frequency=FEWEST_ROWS_A_VALUE,
            max_categories=MOST_VALUES,
            handle_unknown="infrequent_if_exist",
            sparse_output=False,
            dtype=np.float32,
        ).fit(codes)
        self.rates_ = TargetEncoder(
            target_type="continuous",
            smooth=FEWEST_ROWS_A_VALUE,
            cv=KFold(5, shuffle=True, random_state=0),
        )
        log_rates = _log(self.rates_.fit_transform(codes, np.asarray(y) % 2))
        self.rate_mean_, self.rate_spread_ = log_rates.mean(axis=0), log_rates.std(axis=0).clip(0.1)
        return self._joined(X, codes, log_rates)

    def transform(self, X: pd.DataFrame) -> Array:
        if not self.categorical_:
            return np.column_stack(
                [self.scaler_.transform(self._numbers(X)), np.zeros(len(X), "f4")]
            )
        codes = self._codes(X)
        return self._joined(X, codes, _log(self.rates_.transform(codes)))

    def _joined(self, X: pd.DataFrame, codes: Array, log_rates: Array) -> Array:
        parts = [
            self.scaler_.transform(self._numbers(X)),
            self.indicators_.transform(codes) * _INDICATOR_WEIGHT,
            (log_rates - self.rate_mean_) / self.rate_spread_ * _RATE_WEIGHT,
        ]
        return np.hstack(parts, dtype=np.float32)

    def _codes(self, X: pd.DataFrame) -> Array:
        """Integers, which the encoders handle many times faster than text."""
        named = zip(self.categorical_, self.values_, strict=True)
        return np.column_stack([pd.Index(values).get_indexer(X[name]) for name, values in named])

    def _numbers(self, X: pd.DataFrame) -> Array:
        numbers = [as_numbers(X[name].astype("str")) for name in self.numeric_]
        return np.array(numbers, float).reshape(len(numbers), len(X)).T


def _log(rates: Array) -> Array:
    return np.log(rates.clip(1e-4))

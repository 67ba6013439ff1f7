"""Customer attributes and meter codes as features: which columns are used, and their encoding."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from metersift.common.arrays import Array
from metersift.features import columns
from metersift.features.groups import GROUPS
from metersift.features.statistics import RankScaler

# Chosen by cross-validation: against dozens of series statistics, attributes need more say.
_INDICATOR_WEIGHT, _RATE_WEIGHT = 3.0, 2.5
FEWEST_ROWS_A_VALUE = 30
MOST_VALUES = 40
# Past this, memory runs short, and columns that say nothing drown the readings in the kernel.
MOST_FEATURES = 600
_SIGNIFICANCE = 0.05


def as_numbers(texts: pd.Series) -> pd.Series:
    """The texts as floats, with a decimal point or comma. NaN for a code such as 007."""
    is_number = texts.str.fullmatch(r"-?(0|[1-9]\d*)([.,]\d+)?")
    return texts.where(is_number).str.replace(",", ".").astype(float)


@dataclass(frozen=True)
class Column:
    """An attribute column, with the count of rows that hold each value, sorted by value."""

    name: str
    counts: pd.Series
    is_numeric: bool

    @property
    def values(self) -> list[str]:
        return self.counts.index.tolist()

    @property
    def is_common(self) -> Array:
        """Whether each value earns an indicator. One indicator is kept for all the others."""
        is_common = self.counts.to_numpy() >= FEWEST_ROWS_A_VALUE
        rarest_first = np.argsort(self.counts.to_numpy(), kind="stable")
        is_common[rarest_first[: -(MOST_VALUES - 1)]] = False
        return is_common

    @property
    def width(self) -> int:
        """The most features that it makes: words have the others' indicator and a rate too."""
        return 1 if self.is_numeric else int(self.is_common.sum()) + 2


def candidate_columns(inputs: pd.DataFrame) -> list[Column]:
    """The attribute columns, but for words that never vary or hardly repeat (phone numbers)."""
    candidates = []
    for name in GROUPS["attributes"].columns_in(inputs):
        counts = inputs[name].value_counts().sort_index()
        values = counts.index.drop("", errors="ignore").to_series()
        is_place = name == columns.ATTRIBUTE + "zone"
        is_numeric = len(values) > MOST_VALUES and as_numbers(values).notna().all() and not is_place
        if is_numeric or 1 < len(counts) < len(inputs) / 3:
            candidates.append(Column(name, counts, bool(is_numeric)))
    return candidates


def is_too_wide(candidates: list[Column]) -> bool:
    return sum(column.width for column in candidates) > MOST_FEATURES


def chosen_columns(inputs: pd.DataFrame, is_fraud: Array) -> list[Column]:
    """Every candidate; or if they are too many, those that fit with the clearest link to fraud.

    A link must hold even allowing for how many columns were tried (Bonferroni).
    """
    candidates = candidate_columns(inputs)
    if not is_too_wide(candidates):
        return candidates
    p_value = {
        column.name: _p_value(inputs[column.name], column, is_fraud) for column in candidates
    }
    linked = [
        column for column in candidates if p_value[column.name] < _SIGNIFICANCE / len(candidates)
    ]
    linked.sort(key=lambda column: p_value[column.name])
    widths = accumulate(column.width for column in linked)
    return [column for column, width in zip(linked, widths, strict=True) if width <= MOST_FEATURES]


def _p_value(texts: pd.Series, column: Column, is_fraud: Array) -> float:
    """Pearson's test that all values have one fraud rate. Numbers are taken in tenths."""
    values = pd.qcut(as_numbers(texts), 10, duplicates="drop") if column.is_numeric else texts
    group, _ = pd.factorize(values, use_na_sentinel=False)
    table = [np.bincount(group, is_fraud), np.bincount(group, 1 - is_fraud)]
    return float(chi2_contingency(table, correction=False).pvalue)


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

    def indicators(self, codes: Array) -> Array:
        common = np.flatnonzero(self.is_common)
        is_value = codes[:, None] == common
        if self.is_common.all():
            return is_value
        return np.column_stack([is_value, ~is_value.any(axis=1)])


class Attributes(TransformerMixin, BaseEstimator):
    """Common values as indicators, every value as its cross-fitted fraud rate, numbers by rank.

    `chosen_columns` says which columns are left out.
    """

    def fit(self, X: pd.DataFrame, y: Array) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: pd.DataFrame, y: Any = None, **_: Any) -> Array:
        is_fraud = np.asarray(y) % 2
        chosen = chosen_columns(X, is_fraud)
        words = [column for column in chosen if not column.is_numeric]
        self.numeric_ = [column.name for column in chosen if column.is_numeric]
        self.scaler_ = RankScaler().fit(self._numbers(X))
        self.categories_: list[Category] = []
        if not words:
            return self.transform(X)
        codes = np.array([_codes(X[column.name], column.values) for column in words])
        # Each row's rate comes from the other folds, so its own outcome cannot reach it.
        encoder = TargetEncoder(
            target_type="continuous",
            smooth=FEWEST_ROWS_A_VALUE,
            cv=KFold(5, shuffle=True, random_state=0),
        )
        log_rates = _log(encoder.fit_transform(codes.T, is_fraud))
        for column, rates in zip(words, encoder.encodings_, strict=True):
            rates = np.append(rates, encoder.target_mean_)
            self.categories_.append(Category(column.name, column.values, column.is_common, rates))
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


def _codes(words: pd.Series, values: list[str]) -> Array:
    """Each word's position among the values, or -1, the last rate's, where it is not there."""
    return pd.Index(values).get_indexer(words)


def _log(rates: Array) -> Array:
    return np.log(rates.clip(1e-4))

"""Which attribute columns a model learns from, and whether as numbers or as words."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from metersift.common.arrays import Array
from metersift.features import columns
from metersift.features.groups import GROUPS

FEWEST_ROWS_A_VALUE = 30
MOST_VALUES = 40
# Past this, memory runs short, and columns that say nothing drown the readings in the kernel.
MOST_FEATURES = 600
_SIGNIFICANCE = 0.05


def as_numbers(texts: pd.Series) -> pd.Series:
    is_number = texts.str.fullmatch(r"-?(0|[1-9]\d*)([.,]\d+)?")
    return texts.where(is_number).str.replace(",", ".").astype(float)


@dataclass(frozen=True)
class Column:
    """An input column, with the rows that hold each of its values, in the values' order."""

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


def usable_columns(inputs: pd.DataFrame) -> list[Column]:
    """All but words that never vary, or that hardly repeat, such as telephone numbers."""
    usable = []
    for name in GROUPS["attributes"].columns_in(inputs):
        counts = inputs[name].value_counts().sort_index()
        values = counts.index.drop("", errors="ignore").to_series()
        is_place = name == columns.ATTRIBUTE + "zone"
        is_numeric = len(values) > MOST_VALUES and as_numbers(values).notna().all() and not is_place
        if is_numeric or 1 < len(counts) < len(inputs) / 3:
            usable.append(Column(name, counts, bool(is_numeric)))
    return usable


def is_too_wide(usable: list[Column]) -> bool:
    return sum(column.width for column in usable) > MOST_FEATURES


def chosen_columns(inputs: pd.DataFrame, is_fraud: Array) -> list[Column]:
    """Every usable column; or if they are too many, those that fit with the clearest link to fraud.

    A link must hold even allowing for how many columns were tried (Bonferroni).
    """
    usable = usable_columns(inputs)
    if not is_too_wide(usable):
        return usable
    p_value = {column.name: _p_value(inputs[column.name], column, is_fraud) for column in usable}
    linked = [column for column in usable if p_value[column.name] < _SIGNIFICANCE / len(usable)]
    linked.sort(key=lambda column: p_value[column.name])
    widths = accumulate(column.width for column in linked)
    return [column for column, width in zip(linked, widths, strict=True) if width <= MOST_FEATURES]


def _p_value(texts: pd.Series, column: Column, is_fraud: Array) -> float:
    """Pearson's test that all values have one fraud rate. Numbers are taken in tenths."""
    values = pd.qcut(as_numbers(texts), 10, duplicates="drop") if column.is_numeric else texts
    group, _ = pd.factorize(values, use_na_sentinel=False)
    rows, frauds, rate = np.bincount(group), np.bincount(group, is_fraud), is_fraud.mean()
    chi_square = ((frauds - rows * rate) ** 2 / (rows * rate * (1 - rate))).sum()
    return float(chdtrc(len(rows) - 1, chi_square))

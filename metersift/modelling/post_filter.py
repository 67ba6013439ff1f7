"""Nagi's post-filter: suspects whose use is out of bounds are empty homes or damaged supplies."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.features.series import aligned

_MOST_FRAUDS_LOST_A_BOUND = 0.05


def _measures(inputs: pd.DataFrame) -> dict[str, Array]:
    use = aligned(inputs).use
    highest, lowest = use.max(axis=0), use.min(axis=0)
    return {
        "last": use[-1],
        "before_last": use[-2],
        "highest": highest,
        "lowest": lowest,
        "range": highest - lowest,
    }


class PostFilter:
    """Bounds in kWh a day. Each one not given is set where it lifts the suspects' hit rate most."""

    def __init__(self, at_least: Mapping[Any, float], at_most: Mapping[Any, float]) -> None:
        self.at_least = at_least
        self.at_most = at_most

    def fit(self, inputs: pd.DataFrame, score: Array, is_fraud: Array) -> Self:
        self.bounds_: dict[str, tuple[float, float]] = {}
        is_suspect = score > 0
        for name, values in _measures(inputs).items():
            suspects, hits = values[is_suspect], is_fraud[is_suspect]
            lowest = self.at_least.get(name, _best_floor(suspects, hits))
            highest = self.at_most.get(name, -_best_floor(-suspects, hits))
            self.bounds_[name] = (float(lowest), float(highest))
            is_suspect &= (values >= lowest) & (values <= highest)
        return self

    def apply(self, inputs: pd.DataFrame, score: Array) -> Array:
        """A suspect outside any bound crosses to the clean side."""
        measures = _measures(inputs)
        inside = [
            (measures[n] >= low) & (measures[n] <= high) for n, (low, high) in self.bounds_.items()
        ]
        return np.where(np.all(inside, axis=0), score, -np.abs(score))


def _best_floor(values: Array, is_fraud: Array) -> float:
    if not is_fraud.any():
        return -np.inf
    shares = np.linspace(0, _MOST_FRAUDS_LOST_A_BOUND, 6)[1:]
    floors = [-np.inf, *np.quantile(values[is_fraud], shares, method="lower")]
    return float(max(floors, key=lambda floor: is_fraud[values >= floor].mean()))

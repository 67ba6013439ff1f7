"""The registered model: inputs in, probability of fraud out.

Every field of these classes is stored (see `stored.py`). Give a new one a default, which the
models stored before it will take.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin

from metersift.common.arrays import Array
from metersift.common.errors import MetersiftError
from metersift.features.gaps import without_gaps
from metersift.features.groups import GROUPS, stand_in_for
from metersift.features.inputs import InputSpec
from metersift.modelling.energy import RecoverableEnergy
from metersift.modelling.post_filter import PostFilter
from metersift.svm.labels import fraud_score


@dataclass(eq=False, repr=False)
class Ranker(BaseEstimator):
    """Fitted features and classifier, with a checksum of each visit that they were fitted on."""

    features: Any
    machine: Any
    fitted_on: Array
    post_filter: PostFilter | None = None

    def decision_function(self, inputs: pd.DataFrame) -> Array:
        decision = self.machine.decision_function(self.features.transform(inputs))
        score = fraud_score(decision, self.machine.classes_)
        return self.post_filter.apply(inputs, score) if self.post_filter else score


@dataclass(eq=False, repr=False)
class TheftModel(ClassifierMixin, BaseEstimator):
    """All that is needed to score customers, value a visit, and say why.

    Attributes:
        ranker: Fitted on every example.
        spec: How its inputs are built.
        typical: Each input column's usual value.
        calibration: A sigmoid's slope and intercept. Without one, the model gives no probability.
        held_out_ranker: The ranker's twin, fitted without the latest examples.
        energy: The kWh that a visit would recover.
        training_profile: The examples counted in fixed bins, to measure drift from.
        gap_share: The share of examples that had a month missing.
        ignores_gaps: Whether missing months are filled in before scoring.
        usual_range: Each numeric input's usual lowest and highest value among the examples.
        fraud_lifts: For each attribute's common values, their fraud rate over the overall rate.
    """

    ranker: Any
    spec: InputSpec
    typical: dict[str, float | str]
    calibration: tuple[float, float] | None = None
    held_out_ranker: Any = None
    energy: RecoverableEnergy = field(default_factory=RecoverableEnergy)
    training_profile: dict[str, dict[str, int]] = field(default_factory=dict)
    gap_share: float = 1.0
    ignores_gaps: bool = False
    usual_range: dict[str, list[float]] = field(default_factory=dict)
    fraud_lifts: dict[str, dict[str, float]] = field(default_factory=dict)

    @property
    def classes_(self) -> Array:
        return np.array([0, 1])

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def conform(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """The columns that the model was fitted on; an absent one takes its group's stand-in."""
        absent = {name: stand_in_for(name) for name in self.typical if name not in inputs}
        if needed := [name for name, value in absent.items() if value is None]:
            raise MetersiftError(
                f"The model takes the input column {needed[0]}, which is absent.",
                "If one of the recipe's functions made it, restore that function or train again.",
            )
        return inputs.assign(**absent)[list(self.typical)]

    def decision_function(self, X: pd.DataFrame) -> Array:
        inputs = self.conform(X)
        if self.ignores_gaps:
            inputs = without_gaps(inputs, self.typical)
        return self.ranker.decision_function(inputs) if len(X) else np.zeros(0)

    def probability(self, score: Array) -> Array:
        if self.calibration is None:
            return np.full(len(score), np.nan)
        slope, intercept = self.calibration
        return np.asarray(expit(slope * score + intercept))

    def predict_proba(self, X: pd.DataFrame) -> Array:
        probability = self.probability(self.decision_function(X))
        return np.column_stack([1 - probability, probability])

    def predict(self, X: pd.DataFrame) -> Array:
        return (self.decision_function(X) > 0).astype(int)


def typical_values(inputs: pd.DataFrame) -> dict[str, float | str]:
    words = set(GROUPS["attributes"].columns_in(inputs))
    return {
        name: str(values.mode().iloc[0]) if name in words else _median(values.dropna())
        for name, values in inputs.items()
    }


def _median(values: pd.Series) -> float:
    return float(values.median()) if len(values) else np.nan

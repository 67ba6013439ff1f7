"""The registered model, from inputs to a probability of fraud, and what it keeps of its training.

Every field of these classes is stored (see `stored.py`). Give a new one a default, which the models
stored before it will take.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.common.errors import MetersiftError
from metersift.evaluation.examples import Examples
from metersift.features import columns
from metersift.features.groups import GROUPS, stand_in_for
from metersift.features.inputs import InputSpec
from metersift.features.series import without_gaps
from metersift.modelling.calibration import Sigmoid
from metersift.modelling.energy import RecoverableEnergy
from metersift.modelling.post_filter import PostFilter
from metersift.svm.labels import fraud_score

# A value is unusual in the outer tenth on either side.
_USUAL = [0.1, 0.9]
_FEWEST_CUSTOMERS_A_VALUE = 30
_FEWEST_FRAUDS_A_VALUE = 5


@dataclass(eq=False, repr=False)
class Ranker:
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
class TheftModel:
    """All that is needed to score customers, value a visit, and say why.

    Attributes:
        ranker: Fitted on every example.
        spec: How its inputs are built.
        typical: Each input column's usual value.
        calibration: A sigmoid's slope and intercept. Without one, the model gives no probability.
        held_out_ranker: The same ranker, fitted without the latest examples.
        energy: The kWh that a visit would recover.
        training_profile: The examples counted in fixed bins, to measure drift from.
        gap_share: The share of examples that had a month missing.
        ignores_gaps: Whether missing months are filled in before scoring.
        usual_range: Each numeric input's usual lowest and highest value among the examples.
        fraud_lifts: For each attribute's common values, their fraud rate over the overall rate.
        weights: How a queue starts to weigh it: an intercept, then the weights of the day-one
            score's log-odds and of its own.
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
    weights: tuple[float, ...] = (0.0, 0.0, 1.0)

    def conform(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """The columns that the model was fitted on; an absent one takes its group's stand-in."""
        absent = {name: stand_in_for(name) for name in self.typical if name not in inputs}
        if needed := [name for name, value in absent.items() if value is None]:
            raise MetersiftError(
                f"The model takes the input column {needed[0]}, which is absent.",
                "If one of the recipe's functions made it, restore that function or train again.",
            )
        return inputs.assign(**absent)[list(self.typical)]

    def with_older_months(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """As `conform`, but the series keep any months from before the model's own window."""
        series = columns.starting_with(inputs, columns.USE, columns.PEER_USE)
        older = [name for name in series if name not in self.typical]
        return pd.concat([inputs[older], self.conform(inputs)], axis="columns")

    def decision_function(self, inputs: pd.DataFrame) -> Array:
        inputs = self.conform(inputs)
        if self.ignores_gaps:
            inputs = without_gaps(inputs, self.typical)
        return self.ranker.decision_function(inputs) if len(inputs) else np.zeros(0)

    def probability(self, score: Array) -> Array:
        if self.calibration is None:
            return np.full(len(score), np.nan)
        return Sigmoid(*self.calibration).probability(score)

    def predict_proba(self, inputs: pd.DataFrame) -> Array:
        probability = self.probability(self.decision_function(inputs))
        return np.column_stack([1 - probability, probability])


def typical_values(inputs: pd.DataFrame) -> dict[str, float | str]:
    """Each column's commonest word, or its median."""
    words = set(GROUPS["attributes"].columns_in(inputs))
    return {
        name: str(values.mode().iloc[0]) if name in words else _median(values.dropna())
        for name, values in inputs.items()
    }


def _median(values: pd.Series) -> float:
    return float(values.median()) if len(values) else np.nan


def usual_ranges(inputs: pd.DataFrame) -> dict[str, list[float]]:
    """[low, high] of each numeric input that has values, but for the monthly series."""
    series = columns.starting_with(inputs, columns.USE, columns.PEER_USE)
    numeric = inputs.drop(columns=series).select_dtypes("number").dropna(axis=1, how="all")
    return {str(name): ends.tolist() for name, ends in numeric.quantile(_USUAL).items()}


def fraud_lifts(examples: Examples) -> dict[str, dict[str, float]]:
    """By attribute, each common value's fraud rate as a multiple of the overall rate."""
    visits = pd.DataFrame(
        {"customer": examples.visits["customer_id"].array, "is_fraud": examples.is_fraud}
    )
    lifts = {}
    for name in columns.starting_with(examples.inputs, columns.ATTRIBUTE, columns.METER_CODE):
        by_value = visits.groupby(examples.inputs[name].to_numpy(object))
        is_common = by_value["customer"].nunique() >= _FEWEST_CUSTOMERS_A_VALUE
        is_common &= by_value["is_fraud"].sum() >= _FEWEST_FRAUDS_A_VALUE
        lift = by_value["is_fraud"].mean()[is_common] / examples.is_fraud.mean()
        lifts[name] = {str(value): float(each) for value, each in lift.items()}
    return lifts

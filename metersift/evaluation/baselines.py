"""The simple rankings that a model has to beat, on the same rows."""

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

from metersift.common.arrays import Array
from metersift.evaluation.examples import Examples
from metersift.features.attributes import Attributes
from metersift.features.series import aligned

TITLES = {
    "random": "random visits",
    "drop_rule": "the consumption-drop rule",
    "attributes_only": "attributes alone",
    "boosting": "gradient boosting",
}


def drop_rule(inputs: pd.DataFrame) -> Array:
    """How far the last three months fell below the months before, as utilities commonly rank."""
    use = aligned(inputs).use
    recent = min(3, len(use) - 1)
    before = use[:-recent].mean(axis=0)
    # The half kWh a day keeps a fall from next to nothing off the top.
    return (before - use[-recent:].mean(axis=0)) / (before + 0.5)


def baseline_scores(training: Examples, test: Examples) -> dict[str, Array]:
    """Each baseline's scores of the test rows. 'random' ties them all, so it has no luck."""
    by_attributes = make_pipeline(Attributes(), RidgeClassifier(1000, class_weight="balanced"))
    by_attributes.fit(training.inputs, training.is_fraud.astype(int))
    return {
        "random": np.zeros(len(test)),
        "drop_rule": drop_rule(test.inputs),
        "attributes_only": by_attributes.decision_function(test.inputs),
    }

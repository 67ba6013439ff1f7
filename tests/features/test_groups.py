from dataclasses import replace

import numpy as np
import pytest

from metersift.common.errors import UsageError
from metersift.evaluation.metrics import ranking_metrics
from metersift.modelling.fitting import features_of
from metersift.modelling.training import train
from metersift.settings.recipes import load_recipe

QUICK = load_recipe("svm").changed(search={"C": [1], "gamma": [0.25], "folds": 2})


@pytest.mark.parametrize(
    ("column", "changes", "is_learned"),
    [
        ("signal_tip", {"groups": ["shape", "signals"]}, True),
        ("signal_tip", {"groups": ["shape"]}, False),
        ("own_hunch", {"groups": ["shape"], "functions": ["mine.features:hunch"]}, True),
        ("own_hunch", {"groups": ["shape"]}, False),
    ],
)
def test_a_recipe_learns_from_its_groups_columns_only(column, changes, is_learned, examples):
    inputs = examples.inputs.assign(**{column: examples.is_fraud.astype(float)})
    x = features_of(QUICK.changed(**changes)).fit_transform(inputs, examples.is_fraud)
    best = max(ranking_metrics(examples.is_fraud, feature)["roc_auc"] for feature in x.T)
    assert (best == 1) == is_learned


def test_signals_change_nothing_where_there_are_none(examples):
    without = QUICK.changed(groups=[name for name in QUICK.groups if name != "signals"])
    assert without != QUICK
    first, second = (
        features_of(recipe).fit_transform(examples.inputs, examples.is_fraud)
        for recipe in (QUICK, without)
    )
    np.testing.assert_array_equal(first, second)


def test_a_recipe_whose_groups_find_nothing_says_so(examples, settings):
    bare = examples.inputs.drop(columns=examples.inputs.filter(regex="^signal_").columns)
    with pytest.raises(UsageError, match="no feature that varies"):
        train(QUICK.changed(groups=["signals"]), replace(examples, inputs=bare), settings)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"groups": ["shap"]}, "Did you mean 'shape'"),
        ({"groups": ["own"]}, "needs functions"),
        ({"functions": ["mine.py"]}, "module:function"),
        ({"functions": ["my features:hunch"]}, "module:function"),
        ({"functions": ["mine:hunch", "mine:hunch"]}, "twice"),
    ],
)
def test_a_wrong_group_or_function_says_why(changes, message):
    with pytest.raises(UsageError, match=message):
        QUICK.changed(**changes)

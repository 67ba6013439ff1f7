import numpy as np
import pytest

from metersift.common.parallel import in_turn
from metersift.evaluation.examples import customer_folds
from metersift.evaluation.metrics import fold_metrics
from metersift.modelling.fitting import fit_ranker
from metersift.modelling.search import folds_of, search
from metersift.settings.recipes import load_recipe

RECIPE = load_recipe("default").changed(search={"C": [0.3, 3], "gamma": [0.25], "folds": 2})


def test_a_blends_cross_validated_figures_are_those_of_the_model_that_it_fits(examples):
    rows = examples[np.arange(len(examples) - 1000, len(examples))]
    found = search(RECIPE, folds_of(RECIPE, rows, in_turn, 0), in_turn, 0)
    fitted_on, held_out = next(customer_folds(rows, 2))
    ranker, _ = fit_ranker(RECIPE, found.best.candidate, 0, rows[fitted_on])
    score = ranker.decision_function(rows[held_out].inputs)
    expected = fold_metrics(rows[held_out].is_fraud, score)["roc_auc"]
    (alone,) = (trial for trial in found.trials if trial.candidate == found.best.candidate)
    assert found.best.metrics["roc_auc"][0] == pytest.approx(expected)
    assert alone.metrics["roc_auc"][0] != pytest.approx(expected)

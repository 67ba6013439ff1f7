"""A recipe's search: folds with their own fitted features, then the search over them."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from metersift.common.arrays import Array
from metersift.common.errors import MetersiftError, UsageError
from metersift.common.parallel import Mapper
from metersift.evaluation.examples import Examples, customer_folds
from metersift.evaluation.metrics import fold_metrics
from metersift.modelling.boosting import Blend
from metersift.modelling.fitting import fitted_machine, machine_of, training_matrix
from metersift.modelling.training_rows import labels_of
from metersift.settings.recipes import Recipe
from metersift.svm.machine import Candidate
from metersift.svm.searches import INDEPENDENT_C, INDEPENDENT_GAMMA, SEARCHES, Space
from metersift.svm.tuning import Fold, Metrics, Trial, Tuning

# Scoring through an exact machine costs rows × training rows, for every candidate.
_MOST_HELD_OUT_ROWS_EXACT = 3000


def _fold(recipe: Recipe, examples: Examples, seed: int, masks: tuple[Array, Array]) -> Fold:
    """One fold's features. Filters and the row cap thin its training side only."""
    is_training, is_held_out = masks
    features, x, labels, _ = training_matrix(recipe, examples[is_training], seed)
    if not x.shape[1]:
        raise UsageError(
            f"The recipe {recipe.name} finds no feature that varies among these customers.",
            "Name more groups in it.",
        )
    if not is_held_out.any():
        return Fold(x, labels)
    held = examples[is_held_out]
    if recipe.solver.row_cap and len(held) > _MOST_HELD_OUT_ROWS_EXACT:
        held = held[np.random.default_rng(seed).permutation(len(held))[:_MOST_HELD_OUT_ROWS_EXACT]]
    return Fold(x, labels, features.transform(held.inputs), labels_of(recipe, held))


def folds_of(recipe: Recipe, examples: Examples, run: Mapper, seed: int) -> list[Fold]:
    if isinstance(recipe.search.folds, int):
        masks = list(customer_folds(examples, recipe.search.folds))
    else:
        is_latest = ~examples.visits["customer_id"].duplicated(keep="last").to_numpy()
        masks = [(is_latest, np.zeros(len(examples), bool))]
    return list(run("fit features", partial(_fold, recipe, examples, seed), masks))


@dataclass(frozen=True)
class Search:
    """Each candidate's trial of the SVM alone, and the `best` one's with the blend's trees."""

    trials: list[Trial]
    best: Trial
    notes: list[str]


def search(
    recipe: Recipe, folds: list[Fold], run: Mapper, seed: int, with_trees: bool = True
) -> Search:
    """Cross-validate the recipe's candidates for (C, gamma), and choose the best.

    Without `with_trees` the choice is the same and quicker, but its figures are the SVM's alone.
    """
    tuning = _tuned(recipe, folds, run, seed)
    best, notes = tuning.best, list(tuning.notes)
    if recipe.blend and recipe.search.folds == "leave_one_out":
        notes.append("Trees cannot leave one out, so the cross-validated figures are the SVM's.")
    elif recipe.blend and with_trees:
        judge = partial(_metrics_with_trees, recipe, best.candidate, seed)
        best = Trial.of(best.candidate, list(run("cross-validate the blend", judge, folds)))
    if recipe.post_filter.enabled:
        notes.append("The cross-validated figures are from before the post-filter.")
    return Search(tuning.trials, best, notes)


def _tuned(recipe: Recipe, folds: list[Fold], run: Mapper, seed: int) -> Tuning:
    choice = recipe.search
    # The fold with the most classes, so that each of them gets a weight.
    labels = max((fold.y for fold in folds), key=lambda each: len(np.unique(each)))
    tuning = Tuning(machine_of(recipe, labels, seed), folds, fold_metrics, choice.metric, run, seed)
    if choice.name == "none":
        only = Candidate(
            choice.C[0] if choice.C else 1.0, choice.gamma[0] if choice.gamma else None
        )
        tuning.evaluate([only])
    else:
        C, gamma = choice.C or INDEPENDENT_C, choice.gamma or INDEPENDENT_GAMMA
        SEARCHES[choice.name](tuning, Space(C, gamma, choice.population, choice.generations))
    if not tuning.trials:
        raise MetersiftError(
            f"The {recipe.kernel.name} kernel breaks Mercer's condition at every gamma tried, and "
            f"the {recipe.solver.name} solver needs it to hold.",
            "Use the smo or least_squares solver, or another kernel.",
        )
    return tuning


def _metrics_with_trees(recipe: Recipe, candidate: Candidate, seed: int, fold: Fold) -> Metrics:
    assert fold.held_x is not None
    machine = fitted_machine(recipe, candidate, seed, fold.x, fold.y)
    blend = Blend(machine, recipe.blend, seed).fit(fold.x, fold.y)
    return fold_metrics(fold.is_fraud, blend.decision_function(fold.held_x))

"""A recipe's search: folds with their own fitted features, then the search over them."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from metersift.common.arrays import Array
from metersift.common.errors import MetersiftError, UsageError
from metersift.common.parallel import Mapper
from metersift.evaluation.examples import Examples, customer_folds
from metersift.evaluation.metrics import fold_metrics
from metersift.modelling.assembly import (
    features_of,
    filtered,
    fitted_machine,
    labels_of,
    machine_of,
)
from metersift.modelling.boosting import Blend
from metersift.settings.recipes import Recipe
from metersift.svm.labels import class_aware_sample
from metersift.svm.machine import Candidate
from metersift.svm.searches import INDEPENDENT_C, INDEPENDENT_GAMMA, SEARCHES, Space
from metersift.svm.trials import Fold, Metrics, Trial, Tuning

# Scoring through an exact machine costs rows × training rows, for every candidate.
_MOST_HELD_OUT_ROWS_EXACT = 3000


def capped_rows(recipe: Recipe, labels: Array, seed: int) -> Array:
    cap = recipe.solver.row_cap
    if cap is None or len(labels) <= cap:
        return np.arange(len(labels))
    return class_aware_sample(labels, cap, seed)


def _fold(recipe: Recipe, examples: Examples, seed: int, masks: tuple[Array, Array]) -> Fold:
    """Filters and the row cap thin the training side only: held-out rows keep their real mix."""
    is_training, is_held_out = masks
    training, _ = filtered(recipe, examples[is_training])
    features, labels = features_of(recipe), labels_of(recipe, training)
    rows = capped_rows(recipe, labels, seed)
    x = features.fit_transform(training.inputs, labels)[rows]
    if not x.shape[1]:
        raise UsageError(
            f"The recipe {recipe.name} finds no feature that varies among these customers.",
            "Name more groups in it.",
        )
    if not is_held_out.any():
        return Fold(x, labels[rows])
    held = examples[is_held_out]
    if recipe.solver.row_cap and len(held) > _MOST_HELD_OUT_ROWS_EXACT:
        held = held[np.random.default_rng(seed).permutation(len(held))[:_MOST_HELD_OUT_ROWS_EXACT]]
    return Fold(x, labels[rows], features.transform(held.inputs), labels_of(recipe, held))


def folds_of(recipe: Recipe, examples: Examples, run: Mapper, seed: int) -> list[Fold]:
    if isinstance(recipe.search.folds, int):
        masks = list(customer_folds(examples, recipe.search.folds))
    else:
        is_latest = ~examples.visits["customer_id"].duplicated(keep="last").to_numpy()
        masks = [(is_latest, np.zeros(len(examples), bool))]
    return list(run("fit features", partial(_fold, recipe, examples, seed), masks))


@dataclass(frozen=True)
class Search:
    """`trials` are the candidates' own. `best` is the chosen one's, with the trees it joins."""

    trials: list[Trial]
    best: Trial
    notes: list[str]


def search(
    recipe: Recipe, folds: list[Fold], run: Mapper, seed: int, with_trees: bool = True
) -> Search:
    """A caller that needs only the choice, and not its figures, saves time without the trees."""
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

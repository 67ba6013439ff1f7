"""A recipe's search: folds with their own fitted features, then the search over them."""

from functools import partial

import numpy as np

from metersift.common.arrays import Array
from metersift.common.errors import MetersiftError, UsageError
from metersift.common.parallel import Mapper
from metersift.evaluation.examples import Examples, customer_folds
from metersift.modelling.assembly import features_of, filtered, labels_of, machine_of
from metersift.settings.recipes import Recipe
from metersift.svm.labels import class_aware_sample
from metersift.svm.machine import Candidate
from metersift.svm.searches import INDEPENDENT_C, INDEPENDENT_GAMMA, SEARCHES, Space
from metersift.svm.trials import Bench, Fold

# Scoring through an exact machine costs rows × training rows, for every candidate.
_MOST_HELD_OUT_ROWS_EXACT = 3000


def capped_rows(recipe: Recipe, labels: Array, seed: int) -> Array:
    cap = recipe.solver.row_cap
    if cap is None or len(labels) <= cap:
        return np.arange(len(labels))
    return class_aware_sample(labels, cap, seed)


def _fold(recipe: Recipe, examples: Examples, seed: int, masks: tuple[Array, Array]) -> Fold:
    """Filters and the row cap thin the training side only: held-out rows keep their real mix."""
    training, _ = filtered(recipe, examples[masks[0]])
    features, labels = features_of(recipe), labels_of(recipe, training)
    rows = capped_rows(recipe, labels, seed)
    x = features.fit_transform(training.inputs, labels)[rows]
    if not x.shape[1]:
        raise UsageError(
            f"The recipe {recipe.name} finds no feature that varies among these customers.",
            "Name more groups in it.",
        )
    if not masks[1].any():
        return Fold(x, labels[rows])
    held = examples[masks[1]]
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


def search(recipe: Recipe, folds: list[Fold], run: Mapper, seed: int) -> Bench:
    choice = recipe.search
    labels = max((fold.y for fold in folds), key=lambda each: len(np.unique(each)))
    bench = Bench(machine_of(recipe, labels, seed), folds, choice.metric, run, seed)
    if choice.name == "none":
        bench.evaluate(
            [Candidate((choice.C or [1.0])[0], choice.gamma[0] if choice.gamma else None)]
        )
    else:
        C, gamma = choice.C or INDEPENDENT_C, choice.gamma or INDEPENDENT_GAMMA
        SEARCHES[choice.name](bench, Space(C, gamma, choice.population, choice.generations))
    if not bench.trials:
        raise MetersiftError(
            f"The {recipe.kernel.name} kernel breaks Mercer's condition at every gamma tried, and "
            f"the {recipe.solver.name} solver needs it to hold.",
            "Use the smo or least_squares solver, or another kernel.",
        )
    return bench

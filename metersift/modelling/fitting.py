"""A recipe as scikit-learn objects, and one fit of them at a given C and gamma."""

import warnings
from typing import Any

import numpy as np
from sklearn.pipeline import FeatureUnion, make_pipeline

from metersift.common.arrays import Array
from metersift.common.errors import MetersiftError
from metersift.evaluation.examples import Examples
from metersift.features.attributes import Attributes
from metersift.features.groups import GROUPS
from metersift.features.profiles import LoadProfile
from metersift.features.statistics import RankScaler, Statistics, UnitSpread
from metersift.modelling.boosting import Blend, BoostedTrees
from metersift.modelling.model import Ranker
from metersift.modelling.post_filter import PostFilter
from metersift.modelling.training_rows import filtered, labels_of
from metersift.settings.recipes import Recipe
from metersift.svm import (
    SMOSVM,
    GeneticSVM,
    LeastSquaresSVM,
    LowRankSVM,
    MercerWarning,
    QuadraticProgramSVM,
)
from metersift.svm.labels import class_aware_sample
from metersift.svm.machine import Candidate, KernelMachine, MercerError


def features_of(recipe: Recipe) -> Any:
    """The recipe's unfitted transformer, from inputs to features."""
    groups = recipe.feature_groups
    parts: list[tuple[str, Any]] = []
    if numeric := [name for name in groups if not GROUPS[name].is_text]:
        parts.append(("statistics", make_pipeline(Statistics(numeric), RankScaler())))
    if any(GROUPS[name].is_text for name in groups):
        parts.append(("attributes", Attributes()))
    if recipe.representation:
        profile = LoadProfile(
            recipe.representation,
            recipe.normalisation,
            recipe.indices,
            recipe.changes_on,
            recipe.credit_rating,
        )
        parts.append(("profile", profile))
    return make_pipeline(FeatureUnion(parts), UnitSpread()) if groups else parts[0][1]


def machine_of(recipe: Recipe, labels: Array, seed: int) -> Any:
    """The recipe's unfitted classifier, with class weights for these labels."""
    solver = recipe.solver
    shared: dict[str, Any] = {
        **recipe.kernel.model_dump(exclude={"name"}),
        "kernel": recipe.kernel.name,
        "multiclass": recipe.multiclass,
        "class_weight": _class_weight(recipe.class_weight, labels),
    }
    machines = {
        "low_rank": LowRankSVM(rank=solver.rank, random_state=seed, **shared),
        "smo": SMOSVM(max_steps=solver.max_steps, **shared),
        "least_squares": LeastSquaresSVM(**shared),
        "active_set": QuadraticProgramSVM(method="active_set", **shared),
        "interior_point": QuadraticProgramSVM(method="interior_point", **shared),
        "genetic": GeneticSVM(random_state=seed, **shared),
        "boosting": BoostedTrees(seed),
    }
    return machines[solver.name]


def fitted_machine(recipe: Recipe, candidate: Candidate, seed: int, x: Array, labels: Array) -> Any:
    machine = machine_of(recipe, labels, seed)
    if isinstance(machine, KernelMachine):
        machine.set_params(C=candidate.C, gamma=candidate.gamma)
    try:
        # The run's notes say it instead, from `mercer_shortfall_`.
        with warnings.catch_warnings(action="ignore", category=MercerWarning):
            return machine.fit(x, labels)
    except MercerError as error:
        raise MetersiftError(str(error), "Use the smo solver, or another kernel.") from None


def _class_weight(name: str, labels: Array) -> dict[int, float] | str | None:
    if name == "none":
        return None
    if name == "balanced":
        return name
    classes, counts = np.unique(labels, return_counts=True)
    if name == "nagi":
        weights = 100 * len(labels) / counts
    else:
        # Full balance spends the fit on separating the bulk; the queue is cut from the very top.
        weights = counts**-0.4 / (counts**0.6).sum() * len(labels)
    return dict(zip(classes.tolist(), weights.tolist(), strict=True))


def training_matrix(
    recipe: Recipe, examples: Examples, seed: int
) -> tuple[Any, Array, Array, list[str]]:
    """(fitted features, their values, labels, notes), after the recipe's filters and row cap."""
    examples, notes = filtered(recipe, examples)
    features, labels = features_of(recipe), labels_of(recipe, examples)
    x, cap = features.fit_transform(examples.inputs, labels), recipe.solver.row_cap
    rows = np.arange(len(labels))
    if cap and len(labels) > cap:
        rows = class_aware_sample(labels, cap, seed)
        notes.append(
            f"The {recipe.solver.name} solver trains on {len(rows):,} of {len(labels):,} rows, "
            "sampled evenly by class (solver.max_rows)."
        )
    return features, x[rows], labels[rows], notes


def fit_ranker(
    recipe: Recipe, candidate: Candidate, seed: int, examples: Examples
) -> tuple[Ranker, list[str]]:
    """The recipe fitted on the examples, with notes for the analyst on how the fit went."""
    features, x, labels, notes = training_matrix(recipe, examples, seed)
    machine = fitted_machine(recipe, candidate, seed, x, labels)
    ranker = Ranker(features, machine, examples.keys)
    if isinstance(machine, KernelMachine):
        notes += _solver_notes(machine, x, labels)
    if recipe.blend:
        ranker.machine = Blend(machine, recipe.blend, seed).fit(x, labels)
    if recipe.post_filter.enabled:
        post_filter = PostFilter(recipe.post_filter.at_least, recipe.post_filter.at_most)
        score = ranker.decision_function(examples.inputs)
        ranker.post_filter = post_filter.fit(examples.inputs, score, examples.is_fraud)
        bounds = (f"{n} {low:.3g} to {high:.3g}" for n, (low, high) in post_filter.bounds_.items())
        notes.append(f"The post-filter keeps suspects with, in kWh a day: {', '.join(bounds)}.")
    return ranker, notes


def _solver_notes(machine: KernelMachine, x: Array, labels: Array) -> list[str]:
    notes = []
    if machine.mercer_shortfall_:
        notes.append(
            f"The {machine.kernel} kernel breaks Mercer's condition here (its lowest eigenvalue is "
            f"-{machine.mercer_shortfall_:.2g} of its largest), so the optimum is not assured."
        )
    if not machine.is_converged_:
        notes.append("The solver stopped at its step limit, before it converged.")
    if isinstance(machine, GeneticSVM) and len(machine.classes_) == 2 and not notes:
        gap = machine.optimality_gap(x, labels)
        notes.append(f"GA-SVM's dual objective is {gap:.1%} below the quadratic program's optimum.")
    return notes

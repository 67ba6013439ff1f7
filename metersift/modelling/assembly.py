"""A recipe's words as scikit-learn objects, training rows and labels."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.pipeline import FeatureUnion, make_pipeline

from metersift.common.arrays import Array, flags
from metersift.common.errors import MetersiftError
from metersift.evaluation.examples import Examples
from metersift.features import columns
from metersift.features.attribute_choice import is_too_wide, usable_columns
from metersift.features.attributes import Attributes
from metersift.features.groups import GROUPS
from metersift.features.profiles import LoadProfile, sustained_drop
from metersift.features.series import aligned
from metersift.features.statistics import RankScaler, Statistics, UnitSpread
from metersift.modelling.boosting import BoostedTrees
from metersift.settings.recipes import Recipe
from metersift.svm import (
    SMOSVM,
    GeneticSVM,
    LeastSquaresSVM,
    LowRankSVM,
    MercerWarning,
    QuadraticProgramSVM,
)
from metersift.svm.labels import UNCONFIRMED
from metersift.svm.machine import Candidate, KernelMachine, MercerError

ABRUPT_DROP = 0.5
_FEWEST_A_CLASS = 5


def features_of(recipe: Recipe) -> Any:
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
    solver = recipe.solver
    shared: dict[str, Any] = {
        **recipe.kernel.model_dump(exclude={"name"}),
        "kernel": recipe.kernel.name,
        "multiclass": recipe.multiclass,
        "class_weight": _class_weight(recipe.class_weight, labels),
    }
    builders: dict[str, Callable[[], Any]] = {
        "low_rank": lambda: LowRankSVM(rank=solver.rank, random_state=seed, **shared),
        "smo": lambda: SMOSVM(max_steps=solver.max_steps, **shared),
        "least_squares": lambda: LeastSquaresSVM(**shared),
        "active_set": lambda: QuadraticProgramSVM(method="active_set", **shared),
        "interior_point": lambda: QuadraticProgramSVM(method="interior_point", **shared),
        "genetic": lambda: GeneticSVM(random_state=seed, **shared),
        "boosting": lambda: BoostedTrees(seed),
    }
    return builders[solver.name]()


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


def labels_of(recipe: Recipe, examples: Examples) -> Array:
    labels = examples.is_fraud.astype(int)
    if recipe.classes == 4:
        labels += UNCONFIRMED * ~flags(examples.visits, "is_confirmed", default=True)
    return labels


_FILTERS: dict[str, Callable[[Examples], Array]] = {
    "one_a_customer": lambda rows: ~rows.visits["customer_id"].duplicated(keep="last").to_numpy(),
    "not_all_zero": lambda rows: np.nansum(columns.series(rows.inputs), axis=1) > 0,
    "whole_history": lambda rows: ~np.isnan(columns.series(rows.inputs)[:, 0]),
    "abrupt_frauds": lambda rows: (
        ~rows.is_fraud | (sustained_drop(aligned(rows.inputs).use) >= ABRUPT_DROP)
    ),
}


def filtered(recipe: Recipe, examples: Examples) -> tuple[Examples, list[str]]:
    """The rows that the recipe trains on, and what each filter did."""
    notes = []
    for name in recipe.filters:
        kept = examples[_FILTERS[name](examples)]
        frauds = int(kept.is_fraud.sum())
        if min(frauds, len(kept) - frauds) < _FEWEST_A_CLASS:
            notes.append(
                f"The filter {name} would leave too few rows of a class, so it is skipped."
            )
        else:
            notes.append(f"After the filter {name}: {len(kept):,} rows, {frauds:,} of them fraud.")
            examples = kept
    return examples, notes


def substitutions(recipe: Recipe, examples: Examples) -> Iterator[str]:
    """What the recipe asks for that the data lacks, and what is done instead."""
    window = columns.window_of(examples.inputs)
    if window < examples.spec.window_months:
        yield (
            f"The inspected customers have {window} months of history, so the window is {window} "
            f"months and not {examples.spec.window_months}."
        )
    if "attributes" in recipe.groups:
        usable = usable_columns(examples.inputs)
        if is_too_wide(usable):
            yield (
                f"The {len(usable):,} attribute columns make too many features, so only those "
                "with the clearest link to fraud are learned from."
            )
    if recipe.credit_rating and examples.inputs["payment_rating"].isna().all():
        yield "There are no payment ratings, so the credit worthiness rating is left out."
    if recipe.classes == 4 and (found := len(np.unique(labels_of(recipe, examples)))) < 4:
        yield f"The confirmation flags give only {found} of the four classes, so {found} are used."
    if (
        "profile_by_type" in recipe.indices
        and columns.ATTRIBUTE + "property_type" not in examples.inputs
    ):
        yield "There are no property types, so index 2 compares with all customers, like index 1."

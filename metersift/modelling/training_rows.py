"""Which examples, columns and labels a recipe learns from, and whether they are enough."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from metersift.common.arrays import Array, flags
from metersift.common.errors import TooFewLabelsError
from metersift.common.identifiers import is_identifier
from metersift.evaluation.examples import Examples
from metersift.features import columns
from metersift.features.attributes import candidate_columns, is_too_wide
from metersift.features.inputs import why_unscorable
from metersift.features.profiles import sustained_drop
from metersift.features.series import MISSING_MONTHS, aligned, without_gaps
from metersift.modelling.model import typical_values
from metersift.settings import Settings
from metersift.settings.recipes import Recipe
from metersift.svm.labels import UNCONFIRMED

ABRUPT_DROP = 0.5
_FEWEST_A_CLASS = 5


def trainable(examples: Examples, settings: Settings) -> tuple[Examples, list[str]]:
    """The examples with enough history, without identifiers, and notes on what was left out.

    Raises TooFewLabelsError if too few of either class remain.
    """
    features, fewest = settings.features, settings.train.fewest_frauds
    reason = why_unscorable(examples.inputs, features.fewest_months, features.stalest_months)
    notes = [
        f"Inspections left out for {why}: {rows:,}." for why, rows in reason.value_counts().items()
    ]
    examples = examples[reason.isna().to_numpy()]
    frauds = int(examples.is_fraud.sum())
    if min(frauds, len(examples) - frauds) < fewest:
        raise TooFewLabelsError(
            f"Training needs at least {fewest} frauds and {fewest} inspections without fraud, each "
            f"with {features.fewest_months} months of readings before it. There are {frauds:,} "
            f"and {len(examples) - frauds:,}.",
            "Ingest more outcomes. Until then, 'metersift score' gives an uncalibrated queue.",
        )
    examples = examples.with_window(examples.supported_window())

    identifiers = _identifiers(examples)
    inputs = examples.inputs.drop(columns=identifiers)
    if identifiers:
        names = ", ".join(name.partition("_")[2] for name in identifiers)
        notes.append(f"Not learned from, being nearly unique to a customer: {names}.")
    if MISSING_MONTHS in examples.spec.exclude:
        inputs = without_gaps(inputs, typical_values(inputs))
    return replace(examples, inputs=inputs), notes


def _identifiers(examples: Examples) -> list[str]:
    names = columns.starting_with(examples.inputs, columns.ATTRIBUTE, columns.METER_CODE)
    customer_ids = examples.visits["customer_id"]
    return [name for name in names if is_identifier(examples.inputs[name], customer_ids)]


def require_both_classes(earlier: Examples, held_out: Examples, recipe: Recipe) -> None:
    folds = recipe.search.folds if isinstance(recipe.search.folds, int) else 2
    for name, rows, fewest in (("earlier", earlier, folds), ("latest", held_out, 1)):
        counts = rows.visits["customer_id"].groupby(rows.is_fraud).nunique()
        if len(counts) < 2 or counts.min() < fewest:
            raise TooFewLabelsError(
                f"The {name} inspections have {rows.is_fraud.sum():,} frauds among {len(rows):,}: "
                "too few of one class to hold the latest out for evaluation.",
                "Ingest more outcomes, or change train.holdout_share.",
            )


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
        candidates = candidate_columns(examples.inputs)
        if is_too_wide(candidates):
            yield (
                f"The {len(candidates):,} attribute columns make too many features, so only those "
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

"""Which examples and columns a model may learn from, and whether they are enough."""

from dataclasses import replace

from metersift.common.errors import TooFewLabelsError
from metersift.common.identifiers import is_identifier
from metersift.evaluation.examples import Examples
from metersift.features import columns
from metersift.features.gaps import MISSING_MONTHS, without_gaps
from metersift.features.inputs import why_unscorable
from metersift.modelling.model import typical_values
from metersift.settings import Settings
from metersift.settings.recipes import Recipe


def usable(examples: Examples, settings: Settings) -> tuple[Examples, list[str]]:
    """The examples with enough history, in the window that they support; or a plain refusal."""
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

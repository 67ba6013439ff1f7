"""Training from end to end: search, fit, evaluate on the latest inspections, calibrate, refit."""

import warnings
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression

from metersift.common.arrays import Array, numbers
from metersift.common.errors import MetersiftError, TooFewLabelsError
from metersift.common.parallel import Mapper, in_turn
from metersift.evaluation.drift import profile_of
from metersift.evaluation.examples import Examples, split_latest
from metersift.features.gaps import MISSING_MONTHS, has_gaps, without_gaps
from metersift.features.inputs import why_unscorable
from metersift.modelling.assembly import (
    features_of,
    filtered,
    labels_of,
    machine_of,
    substitutions,
)
from metersift.modelling.boosting import Blend
from metersift.modelling.energy import RecoverableEnergy
from metersift.modelling.model import Ranker, TheftModel, typical_values
from metersift.modelling.post_filter import PostFilter
from metersift.modelling.search import capped_rows, folds_of, search
from metersift.settings import Settings
from metersift.settings.recipes import Recipe
from metersift.svm import GeneticSVM, MercerWarning
from metersift.svm.machine import Candidate, KernelMachine, MercerError
from metersift.svm.trials import Trial


@dataclass(frozen=True)
class Training:
    recipe: Recipe
    model: TheftModel
    trials: list[Trial]
    best: Trial
    earlier: Examples
    held_out: Examples
    held_out_score: Array
    notes: list[str]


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
    if MISSING_MONTHS in examples.spec.exclude:
        examples = replace(
            examples, inputs=without_gaps(examples.inputs, typical_values(examples.inputs))
        )
    return examples, notes


def train(
    recipe: Recipe, examples: Examples, settings: Settings, run: Mapper = in_turn
) -> Training:
    seed = settings.train.seed
    examples, notes = usable(examples, settings)
    earlier, held_out = split_latest(examples, settings.train.holdout_share)
    require_both_classes(earlier, held_out, recipe)
    bench = search(recipe, folds_of(recipe, earlier, run, seed), run, seed)
    fit = partial(fit_ranker, recipe, bench.best.candidate, seed)
    (held_out_ranker, _), (ranker, fit_notes) = run("fit", fit, [earlier, examples])
    score = held_out_ranker.decision_function(held_out.inputs)

    frauds = examples[examples.is_fraud]
    model = TheftModel(
        ranker,
        examples.spec,
        typical_values(examples.inputs),
        calibration(score, held_out.is_fraud),
        held_out_ranker,
        RecoverableEnergy().fit(frauds.inputs, numbers(frauds.visits, "recovered_kwh")),
        gap_share=float(has_gaps(examples.inputs).mean()),
        ignores_gaps=MISSING_MONTHS in examples.spec.exclude,
    )
    profile = profile_of(examples.inputs, model.probability(score))
    model.training_profile = {name: dict(counts) for name, counts in profile.items()}
    notes += [*substitutions(recipe, examples), *dict.fromkeys(bench.notes), *fit_notes]
    if not model.energy.is_learned:
        notes.append(
            "Few frauds have recovered_kwh, so recoverable energy is the shortfall in use."
        )
    return Training(recipe, model, bench.trials, bench.best, earlier, held_out, score, notes)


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


def calibration(score: Array, is_fraud: Array) -> tuple[float, float]:
    """Platt's sigmoid. It never slopes down, so probabilities keep the order of the scores."""
    mean, spread = score.mean(), score.std() or 1.0
    fitted = LogisticRegression(C=10).fit(((score - mean) / spread)[:, None], is_fraud)
    slope, intercept = fitted.coef_[0, 0], fitted.intercept_[0]
    if slope < 0.01:
        slope, intercept = 0.01, np.log(is_fraud.mean() / (1 - is_fraud.mean()))
    return float(slope / spread), float(intercept - slope * mean / spread)


def fit_ranker(
    recipe: Recipe, candidate: Candidate, seed: int, examples: Examples
) -> tuple[Ranker, list[str]]:
    training, notes = filtered(recipe, examples)
    features, labels = features_of(recipe), labels_of(recipe, training)
    rows = capped_rows(recipe, labels, seed)
    if len(rows) < len(labels):
        notes.append(
            f"The {recipe.solver.name} solver trains on {len(rows):,} of {len(labels):,} rows, "
            "sampled evenly by class (solver.max_rows)."
        )
    x, labels = features.fit_transform(training.inputs, labels)[rows], labels[rows]
    machine = machine_of(recipe, labels, seed)
    if isinstance(machine, KernelMachine):
        machine.set_params(**candidate._asdict())
    try:
        with warnings.catch_warnings(action="ignore", category=MercerWarning):
            machine.fit(x, labels)
    except MercerError as error:
        raise MetersiftError(str(error), "Use the smo solver, or another kernel.") from None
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

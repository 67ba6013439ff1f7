"""Training from end to end: search, fit a twin to judge and calibrate by, and fit what ships."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, numbers
from metersift.common.parallel import Mapper, in_turn
from metersift.evaluation.drift import profile_of
from metersift.evaluation.examples import Examples, split_latest
from metersift.evaluation.norms import fraud_lifts, usual_ranges
from metersift.features.gaps import MISSING_MONTHS, are_gaps_unfamiliar, has_gaps
from metersift.modelling.assembly import (
    features_of,
    filtered,
    fitted_machine,
    labels_of,
    substitutions,
)
from metersift.modelling.boosting import Blend
from metersift.modelling.calibration import fitted_sigmoid
from metersift.modelling.energy import RecoverableEnergy
from metersift.modelling.model import Ranker, TheftModel, typical_values
from metersift.modelling.post_filter import PostFilter
from metersift.modelling.search import capped_rows, folds_of, search
from metersift.modelling.usable import require_both_classes, usable
from metersift.settings import Settings
from metersift.settings.recipes import Recipe
from metersift.svm import GeneticSVM
from metersift.svm.machine import Candidate, KernelMachine
from metersift.svm.trials import Trial


@dataclass(frozen=True)
class Training:
    """`held_out_score` is by the model's twin, which was fitted on `earlier` alone."""

    recipe: Recipe
    seed: int
    model: TheftModel
    trials: list[Trial]
    best: Trial
    examples: Examples
    earlier: Examples
    held_out: Examples
    held_out_score: Array
    notes: list[str]


def train(
    recipe: Recipe,
    examples: Examples,
    settings: Settings,
    run: Mapper = in_turn,
    with_cv_figures: bool = True,
) -> Training:
    """Without `with_cv_figures` the model is the same, and `best` leaves out the blend's trees."""
    seed = settings.train.seed
    examples, notes = usable(examples, settings)
    earlier, held_out = split_latest(examples, settings.train.holdout_share)
    require_both_classes(earlier, held_out, recipe)
    found = search(recipe, folds_of(recipe, earlier, run, seed), run, seed, with_cv_figures)
    fit = partial(fit_ranker, recipe, found.best.candidate, seed)
    (twin, _), (ranker, fit_notes) = run("fit", fit, [earlier, examples])

    score = scores_as_in_a_queue(_uncalibrated(twin, earlier), held_out.inputs)
    model = _uncalibrated(ranker, examples)
    sigmoid = fitted_sigmoid(score, held_out.is_fraud)
    slope, intercept = sigmoid.carried_over(score, scores_as_in_a_queue(model, held_out.inputs))
    profile = profile_of(examples.inputs, sigmoid.probability(score))
    frauds = examples[examples.is_fraud]
    model = replace(
        model,
        calibration=(slope, intercept),
        held_out_ranker=twin,
        energy=RecoverableEnergy().fit(frauds.inputs, numbers(frauds.visits, "recovered_kwh")),
        training_profile={name: dict(counts) for name, counts in profile.items()},
        usual_range=usual_ranges(examples.inputs),
        fraud_lifts=fraud_lifts(examples),
    )

    notes += [*substitutions(recipe, examples), *dict.fromkeys(found.notes), *fit_notes]
    if not model.energy.is_learned:
        notes.append(
            "Few frauds have recovered_kwh, so recoverable energy is the shortfall in use."
        )
    return Training(
        recipe, seed, model, found.trials, found.best, examples, earlier, held_out, score, notes
    )


def stand_in_scores(training: Training, withheld: Examples) -> Array:
    """How the model would score these examples, had it been fitted on all the others."""
    others = training.examples[~np.isin(training.examples.keys, withheld.keys)]
    ranker, _ = fit_ranker(training.recipe, training.best.candidate, training.seed, others)
    return scores_as_in_a_queue(_uncalibrated(ranker, others), withheld.inputs)


def _uncalibrated(ranker: Ranker, fitted_on: Examples) -> TheftModel:
    return TheftModel(
        ranker,
        fitted_on.spec,
        typical_values(fitted_on.inputs),
        gap_share=float(has_gaps(fitted_on.inputs).mean()),
        ignores_gaps=MISSING_MONTHS in fitted_on.spec.exclude,
    )


def scores_as_in_a_queue(model: TheftModel, inputs: pd.DataFrame) -> Array:
    """A queue fills gaps first, where they are far commoner than the model ever saw."""
    if are_gaps_unfamiliar(model.gap_share, model.conform(inputs)):
        model = replace(model, ignores_gaps=True)
    return model.decision_function(inputs)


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

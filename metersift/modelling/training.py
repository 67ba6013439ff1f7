"""Training from end to end.

The search sees the earlier examples only. Its choice is fitted twice: on those, to be judged and
calibrated on the latest, and on all the examples, to be registered.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, numbers
from metersift.common.parallel import Mapper, in_turn
from metersift.evaluation.drift import profile_of
from metersift.evaluation.examples import Examples, split_latest
from metersift.features.series import MISSING_MONTHS, are_gaps_unfamiliar, has_gaps
from metersift.modelling.calibration import fitted_sigmoid
from metersift.modelling.day_one import SAMPLE_CUSTOMERS, Suspicion
from metersift.modelling.energy import RecoverableEnergy
from metersift.modelling.fitting import fit_ranker
from metersift.modelling.model import Ranker, TheftModel, fraud_lifts, typical_values, usual_ranges
from metersift.modelling.search import folds_of, search
from metersift.modelling.training_rows import require_both_classes, substitutions, trainable
from metersift.modelling.weighing import corrected, day_one_opinion, log_odds
from metersift.settings import Settings
from metersift.settings.recipes import Recipe
from metersift.svm.tuning import Trial

# Before the held-out visits have their say, the day-one score and the model count alike.
_EVEN_WEIGHT = 0.5


@dataclass(frozen=True)
class Training:
    """A trained model and its evidence.

    `held_out_score` is by the fit on `earlier` alone. `held_out_opinions` has two columns of
    log-odds for the same visits: the day-one score's, and that fit's.
    """

    recipe: Recipe
    seed: int
    model: TheftModel
    trials: list[Trial]
    best: Trial
    examples: Examples
    earlier: Examples
    held_out: Examples
    held_out_score: Array
    held_out_opinions: Array
    notes: list[str]


def train(
    recipe: Recipe,
    examples: Examples,
    settings: Settings,
    run: Mapper = in_turn,
    with_cv_figures: bool = True,
) -> Training:
    """Search, fit and calibrate the recipe. Raises TooFewLabelsError if outcomes are too few.

    Without `with_cv_figures` the model is the same, and `best` leaves out the blend's trees.
    """
    seed = settings.train.seed
    examples, notes = trainable(examples, settings)
    earlier, held_out = split_latest(examples, settings.train.holdout_share)
    require_both_classes(earlier, held_out, recipe)
    found = search(recipe, folds_of(recipe, earlier, run, seed), run, seed, with_cv_figures)
    fit = partial(fit_ranker, recipe, found.best.candidate, seed)
    (held_out_ranker, _), (ranker, fit_notes) = run("fit", fit, [earlier, examples])

    score = scores_as_in_a_queue(_uncalibrated(held_out_ranker, earlier), held_out.inputs)
    model = _uncalibrated(ranker, examples)
    sigmoid = fitted_sigmoid(score, held_out.is_fraud)
    slope, intercept = sigmoid.carried_over(score, scores_as_in_a_queue(model, held_out.inputs))
    profile = profile_of(examples.inputs, sigmoid.probability(score))
    day_one = Suspicion().fit(earlier.inputs[-SAMPLE_CUSTOMERS:]).decision_function(held_out.inputs)
    opinions = np.column_stack([day_one_opinion(day_one), log_odds(sigmoid.probability(score))])
    frauds = examples[examples.is_fraud]
    model = replace(
        model,
        calibration=(slope, intercept),
        held_out_ranker=held_out_ranker,
        energy=RecoverableEnergy().fit(frauds.inputs, numbers(frauds.visits, "recovered_kwh")),
        training_profile={name: dict(counts) for name, counts in profile.items()},
        usual_range=usual_ranges(examples.inputs),
        fraud_lifts=fraud_lifts(examples),
        weights=_weights(opinions, held_out.is_fraud),
    )

    notes += [*substitutions(recipe, examples), *dict.fromkeys(found.notes), *fit_notes]
    if not model.energy.is_learned:
        notes.append("Few frauds have recovered_kwh, so the model has not learned a theft's size.")
    evidence = (found.trials, found.best, examples, earlier, held_out, score, opinions)
    return Training(recipe, seed, model, *evidence, notes)


def _weights(opinions: Array, is_fraud: Array) -> tuple[float, ...]:
    intercept = log_odds(is_fraud.mean()) - _EVEN_WEIGHT * opinions.mean(axis=0).sum()
    start = np.array([intercept, _EVEN_WEIGHT, _EVEN_WEIGHT])
    return tuple(corrected(start, opinions, is_fraud).tolist())


def scores_when_withheld(training: Training, withheld: Examples) -> Array:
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
    """The model's scores, with gaps filled first where they are far commoner than in training."""
    if are_gaps_unfamiliar(model.gap_share, model.conform(inputs)):
        model = replace(model, ignores_gaps=True)
    return model.decision_function(inputs)

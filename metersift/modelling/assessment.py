"""A trained challenger's held-out figures, leak alarm and promotion decision."""

from dataclasses import dataclass

import numpy as np

from metersift.common.arrays import Array
from metersift.common.findings import Finding
from metersift.evaluation.baselines import baseline_scores
from metersift.evaluation.examples import Examples, customer_folds, joined
from metersift.evaluation.leaks import input_leaks, weak_readings
from metersift.evaluation.metrics import calibration_metrics, fold_metrics, ranking_metrics
from metersift.evaluation.promotion import Contest, Decision, against_baselines, can_compare
from metersift.modelling.model import TheftModel
from metersift.modelling.training import Training, calibration


@dataclass(frozen=True)
class Assessment:
    """Held-out figures by ranking; 'located' is the model on customers with a zone."""

    figures: dict[str, dict[str, float]]
    baseline_scores: dict[str, Array]
    probability: Array
    leaks: list[Finding]
    decision: Decision


def assess(training: Training, seed: int) -> Assessment:
    held_out, score = training.held_out, training.held_out_score
    is_fraud = held_out.is_fraud
    baselines = baseline_scores(training.earlier, held_out, seed)
    probability = _cross_fitted_probability(training)
    figures = {}
    figures["model"] = {
        **fold_metrics(is_fraud, score),
        **ranking_metrics(is_fraud, score),
        **calibration_metrics(is_fraud, probability),
    }
    is_located = held_out.visits["zone"].notna().to_numpy()
    if not is_located.all() and can_compare(is_fraud[is_located]):
        figures["located"] = ranking_metrics(is_fraud[is_located], score[is_located])
    figures |= {name: ranking_metrics(is_fraud, each) for name, each in baselines.items()}
    leaks = [
        *input_leaks(joined([training.earlier, held_out])),
        *weak_readings(figures["model"]["roc_auc"], figures["attributes_only"]["roc_auc"]),
    ]
    decision = against_baselines(is_fraud, score, baselines)
    return Assessment(figures, baselines, probability, leaks, decision)


def _cross_fitted_probability(training: Training) -> Array:
    """The model's sigmoid was fitted on these rows, so it is judged by one fitted on the others."""
    score, is_fraud = training.held_out_score, training.held_out.is_fraud
    probability = training.model.probability(score)
    if can_compare(is_fraud):
        for fitted, judged in customer_folds(training.held_out, 2):
            slope, intercept = calibration(score[fitted], is_fraud[fitted])
            probability[judged] = 1 / (1 + np.exp(-slope * score[judged] - intercept))
    return probability


def contest(training: Training, champion: TheftModel, version: int, rows: Examples) -> Contest:
    """Set both on the held-out visits that the champion never saw. `rows` holds its own inputs.

    If it saw nearly all of them, as when two recipes train on the same data, its twin that was
    fitted without the latest inspections stands in for it.
    """
    held_out = training.held_out
    position = {key: at for at, key in enumerate(rows.keys.tolist())}
    inputs = champion.conform(rows.inputs.iloc[[position[key] for key in held_out.keys.tolist()]])
    ranker = champion.ranker
    is_new = ~np.isin(held_out.keys, ranker.fitted_on)
    if is_new.mean() < 0.25 or not can_compare(held_out.is_fraud[is_new]):
        ranker = champion.held_out_ranker
        is_new = ~np.isin(held_out.keys, ranker.fitted_on)
    scores = (training.held_out_score, ranker.decision_function(inputs))
    return Contest(version, held_out.is_fraud[is_new], *(each[is_new] for each in scores))

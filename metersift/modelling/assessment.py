"""A trained model's held-out figures and leak alarms."""

from dataclasses import dataclass

from metersift.common.arrays import Array
from metersift.evaluation.baselines import baseline_scores
from metersift.evaluation.examples import Examples, customer_folds
from metersift.evaluation.leaks import Leak, input_leaks, weak_readings
from metersift.evaluation.metrics import calibration_metrics, fold_metrics, ranking_metrics
from metersift.evaluation.promotion import can_compare
from metersift.modelling.calibration import fitted_sigmoid
from metersift.modelling.training import Training


@dataclass(frozen=True)
class Assessment:
    """Held-out figures by ranking; 'located' is the model on customers with a zone."""

    figures: dict[str, dict[str, float]]
    baseline_scores: dict[str, Array]
    probability: Array
    leaks: list[Leak]


def assess(training: Training) -> Assessment:
    held_out, score = training.held_out, training.held_out_score
    is_fraud = held_out.is_fraud
    baselines = baseline_scores(training.earlier, held_out)
    probability = _cross_fitted_probability(held_out, score)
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
        *input_leaks(training.examples),
        *weak_readings(figures["model"]["roc_auc"], figures["attributes_only"]["roc_auc"]),
    ]
    return Assessment(figures, baselines, probability, leaks)


def _cross_fitted_probability(held_out: Examples, score: Array) -> Array:
    """Each half of the rows is judged by a sigmoid fitted on the other, where there are enough."""
    is_fraud = held_out.is_fraud
    probability = fitted_sigmoid(score, is_fraud).probability(score)
    if can_compare(is_fraud):
        for fitted, judged in customer_folds(held_out, 2):
            sigmoid = fitted_sigmoid(score[fitted], is_fraud[fitted])
            probability[judged] = sigmoid.probability(score[judged])
    return probability

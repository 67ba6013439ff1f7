"""A trained model's held-out figures and leak alarms, and the evidence for promoting it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from metersift.common.arrays import Array
from metersift.evaluation.baselines import baseline_scores
from metersift.evaluation.examples import Examples, customer_folds
from metersift.evaluation.leaks import Leak, input_leaks, weak_readings
from metersift.evaluation.metrics import calibration_metrics, fold_metrics, ranking_metrics
from metersift.evaluation.promotion import Challenger, HeadToHead, can_compare
from metersift.modelling.calibration import fitted_sigmoid
from metersift.modelling.model import TheftModel
from metersift.modelling.training import Training, scores_as_in_a_queue, scores_when_withheld
from metersift.modelling.weighing import weighed

# With fewer of the held-out visits new to the champion, the held-out rankers give the sharper test.
_LEAST_NEW_SHARE = 0.2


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
    of_scores = fold_metrics(is_fraud, score) | ranking_metrics(is_fraud, score)
    figures = {"model": of_scores | calibration_metrics(is_fraud, probability)}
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


def challenger_of(training: Training, assessment: Assessment) -> Challenger:
    opinions = training.held_out_opinions
    return Challenger(
        is_fraud=training.held_out.is_fraud,
        score=training.held_out_score,
        baselines=assessment.baseline_scores,
        earlier_is_fraud=training.earlier.is_fraud,
        earlier_auc=training.best.mean("roc_auc"),
        alarms=[leak.name for leak in assessment.leaks],
        with_and_without=(weighed(np.array(training.model.weights), opinions), opinions[:, 0]),
    )


def head_to_head(
    training: Training,
    champion: TheftModel,
    version: int,
    rows: Examples,
    champions_alarms: Sequence[str] | None,
) -> HeadToHead:
    """The challenger's and the champion's scores of held-out visits that neither was fitted on.

    The challenger has seen every visit, so it is refitted without those that are new to the
    champion. If few are, as when two recipes train on the same data, the two models' held-out
    rankers are compared instead. `rows` holds the inputs that the champion takes.
    """
    held_out = training.held_out
    is_new = ~np.isin(held_out.keys, champion.ranker.fitted_on)
    if is_new.mean() >= _LEAST_NEW_SHARE and can_compare(held_out.is_fraud[is_new]):
        rival, score = champion, scores_when_withheld(training, held_out[is_new])
    else:
        rival = replace(champion, ranker=champion.held_out_ranker)
        is_new = ~np.isin(held_out.keys, rival.ranker.fitted_on)
        score = training.held_out_score[is_new]
    position = {key: at for at, key in enumerate(rows.keys.tolist())}
    inputs = rows.inputs.iloc[[position[key] for key in held_out.keys[is_new].tolist()]]
    return HeadToHead(
        champion_version=version,
        is_fraud=held_out.is_fraud[is_new],
        challenger=score,
        champion=scores_as_in_a_queue(rival, inputs),
        champions_alarms=_alarms(champion, rows) if champions_alarms is None else champions_alarms,
    )


def _alarms(champion: TheftModel, rows: Examples) -> list[str]:
    """The leak alarms of the champion's own visits, for a version that has none on record."""
    own = rows[np.isin(rows.keys, champion.ranker.fitted_on)]
    own = replace(own, inputs=champion.conform(own.inputs))
    return [leak.name for leak in input_leaks(own)]

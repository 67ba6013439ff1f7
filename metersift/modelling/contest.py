"""What promotion is decided on: the challenger's evidence, and its contest with the champion."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from metersift.evaluation.examples import Examples
from metersift.evaluation.leaks import input_leaks
from metersift.evaluation.promotion import Challenger, Contest
from metersift.modelling.assessment import Assessment
from metersift.modelling.model import TheftModel
from metersift.modelling.training import Training, scores_as_in_a_queue


def challenger_of(training: Training, assessment: Assessment) -> Challenger:
    return Challenger(
        is_fraud=training.held_out.is_fraud,
        score=training.held_out_score,
        baselines=assessment.baseline_scores,
        earlier_is_fraud=training.earlier.is_fraud,
        earlier_auc=training.best.mean("roc_auc"),
        alarms=[leak.name for leak in assessment.leaks],
    )


def contest(
    training: Training,
    champion: TheftModel,
    version: int,
    rows: Examples,
    champions_alarms: Sequence[str] | None,
) -> Contest:
    """Twin against twin, on the held-out visits to customers whom neither was fitted on.

    The challenger itself has seen every visit, so only its twin can play. The champion itself
    would be no fair match for that: it has seen more visits than the twin, and later ones.
    Queues return to the same customers, and the challenger's twin was denied their earlier visits.
    `rows` holds the inputs that the champion takes.
    """
    held_out, twin = training.held_out, replace(champion, ranker=champion.held_out_ranker)
    position = {key: at for at, key in enumerate(rows.keys.tolist())}
    inputs = rows.inputs.iloc[[position[key] for key in held_out.keys.tolist()]]
    seen = rows.visits.loc[np.isin(rows.keys, twin.ranker.fitted_on), "customer_id"]
    is_new = ~held_out.visits["customer_id"].isin(seen).to_numpy()
    return Contest(
        champion_version=version,
        is_fraud=held_out.is_fraud[is_new],
        challenger=training.held_out_score[is_new],
        champion=scores_as_in_a_queue(twin, inputs)[is_new],
        champions_alarms=_alarms(champion, rows) if champions_alarms is None else champions_alarms,
    )


def _alarms(champion: TheftModel, rows: Examples) -> list[str]:
    """A version of format 1 recorded no alarms, so they are raised again on its own visits."""
    own = rows[np.isin(rows.keys, champion.ranker.fitted_on)]
    own = replace(own, inputs=champion.conform(own.inputs))
    return [leak.name for leak in input_leaks(own)]

"""What promotion is decided on: the challenger's evidence, and its contest with the champion."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from metersift.evaluation.examples import Examples
from metersift.evaluation.leaks import input_leaks
from metersift.evaluation.promotion import Challenger, Contest, can_compare
from metersift.modelling.assessment import Assessment
from metersift.modelling.model import TheftModel
from metersift.modelling.training import Training, scores_as_in_a_queue, stand_in_scores

# With fewer of the held-out visits new to the champion, the twins give the sharper test.
_LEAST_NEW_SHARE = 0.2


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
    """Like with like, on held-out visits that neither side was fitted on.

    The challenger has seen every visit, so a stand-in plays for it, fitted on all but those that
    are new to the champion. If few are, as when two recipes train on the same data, the two twins
    play instead. `rows` holds the inputs that the champion takes.
    """
    held_out = training.held_out
    is_new = ~np.isin(held_out.keys, champion.ranker.fitted_on)
    if is_new.mean() >= _LEAST_NEW_SHARE and can_compare(held_out.is_fraud[is_new]):
        opponent, score = champion, stand_in_scores(training, held_out[is_new])
    else:
        opponent = replace(champion, ranker=champion.held_out_ranker)
        is_new = ~np.isin(held_out.keys, opponent.ranker.fitted_on)
        score = training.held_out_score[is_new]
    position = {key: at for at, key in enumerate(rows.keys.tolist())}
    inputs = rows.inputs.iloc[[position[key] for key in held_out.keys[is_new].tolist()]]
    return Contest(
        champion_version=version,
        is_fraud=held_out.is_fraud[is_new],
        challenger=score,
        champion=scores_as_in_a_queue(opponent, inputs),
        champions_alarms=_alarms(champion, rows) if champions_alarms is None else champions_alarms,
    )


def _alarms(champion: TheftModel, rows: Examples) -> list[str]:
    """A version of format 1 recorded no alarms, so they are raised again on its own visits."""
    own = rows[np.isin(rows.keys, champion.ranker.fitted_on)]
    own = replace(own, inputs=champion.conform(own.inputs))
    return [leak.name for leak in input_leaks(own)]

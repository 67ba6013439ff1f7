"""Why a customer scores as it does: the unusual facts whose removal lowers the score the most.

Each cause rewrites the inputs as if its fact were not so, and the model is asked again. That
works for any recipe, and a fact that the model ignores is never given as a reason.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.language import Language
from metersift.modelling.model import TheftModel
from metersift.reasons.cause import Cause
from metersift.reasons.chart import Chart
from metersift.reasons.of_record import record_causes
from metersift.reasons.of_use import recent_use, use_causes

_MOST_REASONS = 3
# A fact is material if it raises the odds of fraud by this factor,
_MATERIAL_ODDS = 1.25
# or, on day one, raises a score that runs from 0 to 1 by this much.
_MATERIAL_SCORE = 0.03
# A lesser cause is left unsaid if it moved the score by under this share of the main one.
_NOTICEABLE = 0.15


def reasons_for(
    model: TheftModel, rows: pd.DataFrame, language_code: str, said: Sequence[Sequence[str]] = ()
) -> list[str]:
    """Up to three sentences a row, strongest first; or its plain use, if nothing stands out.

    `said` holds, for each row, the topics that its entry has already spoken of.
    """
    if rows.empty:
        return []
    inputs, language = model.conform(rows), Language(language_code)
    chart = Chart(inputs)
    causes = [*use_causes(chart, language), *record_causes(inputs, model, language)]
    least, plain_use = _least_effect(model), recent_use(chart, language)
    reasons = []
    for row, effects in enumerate(_effects(model, inputs, causes)):
        strongest, old_news = _strongest(causes, effects, least), said[row] if said else ()
        sentences = [cause.sentence(row) for cause in strongest if cause.topic not in old_news]
        if not strongest:
            sentences = [language.say("No single fact stands out."), plain_use(row)]
        reasons.append(" ".join(sentences))
    return reasons


def _least_effect(model: TheftModel) -> float:
    if model.calibration is None:
        return _MATERIAL_SCORE
    slope, _ = model.calibration
    return float(np.log(_MATERIAL_ODDS) / slope)


def _effects(model: TheftModel, inputs: pd.DataFrame, causes: list[Cause]) -> Array:
    """Rows by causes: how far the score falls without the fact, and 0 where it is no fact."""
    score = model.decision_function(inputs)
    effects = np.zeros((len(inputs), len(causes)))
    for at, cause in enumerate(causes):
        if cause.applies.any():
            without = inputs.assign(**cause.otherwise)[cause.applies]
            effects[cause.applies, at] = score[cause.applies] - model.decision_function(without)
    return effects


def _strongest(causes: list[Cause], effects: Array, least: float) -> list[Cause]:
    least = max(least, _NOTICEABLE * effects.max())
    by_topic: dict[str, Cause] = {}
    for at in np.argsort(-effects, kind="stable"):
        if effects[at] < least:
            break
        if not (causes[at].is_shared and by_topic):
            by_topic.setdefault(causes[at].topic, causes[at])
    return list(by_topic.values())[:_MOST_REASONS]

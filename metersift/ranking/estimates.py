"""Each customer's chance of fraud and its kWh, from all that is known and from recent queues.

A queue keeps the opinions that it had of each entry. Once crews have been, those rows with their
outcomes are the *track record*, which says how much each opinion deserves to count.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from metersift.common.arrays import Array
from metersift.modelling.clean_visits import clean_visit_opinion
from metersift.modelling.day_one import SAMPLE_CUSTOMERS, Suspicion
from metersift.modelling.model import TheftModel
from metersift.modelling.practice.copies import AreaLosses
from metersift.modelling.practice.learning import PracticeTheft
from metersift.modelling.weighing import (
    WeighedRanker,
    corrected,
    day_one_opinion,
    log_odds,
    misfit,
    weighed,
)

# The day-one score, the champion and practice theft judge the bills. The next two judge the area's
# loss: by practice theft, and by sharing it out. Last come a clean visit, and an open event.
_OF_THE_BILLS = ["by_day_one", "by_model", "by_practice"]
OPINIONS = [*_OF_THE_BILLS, "by_area", "by_share", "by_visit", "by_event"]
# What a queue keeps of each entry, and what the track record adds to it.
KEPT = [*OPINIONS, "unscaled_kwh"]
TRACK_RECORD = dict.fromkeys([*KEPT, "recovered_kwh", "months_ago"], "float64")
TRACK_RECORD |= {"is_fraud": "bool", "has_taught": "bool"}
# The intercept and weights before any outcome, by which about one customer in twenty steals.
# On bills alone, practice theft ranks real frauds worse than the day-one score, so it needs meters.
_WITHOUT_METERS = (-1.1, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0)
_WITH_METERS = (-1.9, 0.35, 0.0, 0.7, 0.8, 0.3, 1.0, 0.0)
# An event starts with no weight. This is its opinion, which sets how soon it can earn one.
_OF_AN_EVENT = 3.0
_HALF_LIFE_MONTHS = 3
# A champion with less trust than this is on trial. It has no say until it improves the track
# record's log-likelihood by this much, which chance alone does about one time in forty.
_LEAST_TRUST, _PROOF = 0.25, 2.0
# With no champion, it takes this many visits before a chance is given as a probability.
FEWEST_VISITS = 50
# The estimates of kWh count for as much as this many frauds that bore them out.
_PRIOR_FRAUDS = 5


@dataclass(frozen=True)
class Estimator:
    """What turns a model's scores into a queue's estimates.

    Attributes:
        model: The champion, or the day-one model.
        usual_log_odds: The champion's for the usual customer. Its opinion is measured from there,
            so that one champion's track record holds for the next.
        trust: The share of the champion's examples that recent queues did not choose, or 0 for
            one that is on trial.
        older_months: The columns of the series from before the model's own window.
        weights: An intercept, and one for each of `OPINIONS`.
        kwh_scale: The kWh that recent visits recovered, over what was estimated for them.
    """

    model: TheftModel
    day_one: Suspicion
    practice: PracticeTheft
    usual_log_odds: float
    trust: float
    older_months: list[str]
    weights: Array
    kwh_scale: float
    is_calibrated: bool

    def with_opinions(
        self, rows: pd.DataFrame, inputs: pd.DataFrame, losses: AreaLosses | None
    ) -> pd.DataFrame:
        """`rows` has the model's own estimates, and `inputs` is of those that it scored."""
        scored = rows.loc[inputs.index]
        by_id = inputs.set_axis(scored["customer_id"])
        by_practice, by_area, kwh = self.practice.predict(by_id, losses)
        if self.model.energy.is_learned:
            kwh *= (scored["recoverable_kwh"].to_numpy() / kwh) ** (self.trust / 2)
        if self.model.calibration is None:
            suspicion, by_model = scored["score"].to_numpy(), np.zeros(len(scored))
        else:
            suspicion = self.day_one.decision_function(inputs)
            by_model = log_odds(scored["probability"].to_numpy()) - self.usual_log_odds
        added = {
            "by_day_one": day_one_opinion(suspicion),
            "by_model": by_model,
            "by_practice": by_practice,
            "by_area": by_area,
            "by_share": 0.0,
            "by_visit": clean_visit_opinion(inputs),
            "by_event": _OF_AN_EVENT * scored["has_event"],
            "recoverable_kwh": kwh,
        }
        return rows.drop(columns="recoverable_kwh").join(pd.DataFrame(added, inputs.index))

    def chance_before_the_balance(self, rows: pd.DataFrame) -> Array:
        return np.asarray(expit(weighed(self.weights[:4], rows[_OF_THE_BILLS].to_numpy())))

    def concluded(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows with the chance that their opinions give, as `score` and as `probability`."""
        chance = expit(weighed(self.weights, rows[OPINIONS].to_numpy()))
        return rows.assign(score=chance, probability=chance if self.is_calibrated else np.nan)

    @property
    def explained(self) -> TheftModel:
        """The model whose reasons are the queue's: it too weighs in the day-one score."""
        if self.model.calibration is None:
            return self.model
        ranker = WeighedRanker(self.day_one, self.model, self.weights[:3])
        typical = dict.fromkeys(self.older_months, np.nan) | self.model.typical
        return replace(
            self.model, ranker=ranker, typical=typical, calibration=(1.0, 0.0), ignores_gaps=False
        )


def with_every_opinion(rows: pd.DataFrame) -> pd.DataFrame:
    """An opinion that a stored queue did not have counts for nothing."""
    return rows.assign(**{name: 0.0 for name in OPINIONS if name not in rows})


def estimator_of(
    model: TheftModel, sample: pd.DataFrame, losses: AreaLosses | None, record: pd.DataFrame
) -> Estimator:
    """From the inputs, by id, and areas of a sample of all the customers, and the track record."""
    start, usual, trust = np.array(_WITH_METERS if losses else _WITHOUT_METERS), 0.0, 0.0
    if model.calibration:
        few = sample[:: len(sample) // SAMPLE_CUSTOMERS + 1]
        usual = float(log_odds(model.predict_proba(few)[:, 1]).mean())
        intercept, of_day_one, of_model = model.weights
        # A model that learned from visits that queues chose has learned that choice too, and its
        # held-out visits flatter it. To that extent it must earn its weight in the field.
        trust = 1 - record["has_taught"].sum() / len(model.ranker.fitted_on)
        trust = trust if trust >= _LEAST_TRUST else 0.0
        start[:4] += trust * ([intercept + of_model * usual, of_day_one, of_model, 0] - start[:4])
    counts = 0.5 ** (record["months_ago"].to_numpy() / _HALF_LIFE_MONTHS)
    opinions = with_every_opinion(record)[OPINIONS].to_numpy()
    weights = _weights(start, opinions, record["is_fraud"].to_numpy(), counts, trust == 0)
    return Estimator(
        model,
        Suspicion().fit(sample),
        PracticeTheft().fit(sample, losses),
        usual,
        trust,
        [name for name in sample if name not in model.typical],
        weights,
        _kwh_scale(record, expit(weighed(weights, opinions)), counts),
        model.calibration is not None or len(record) >= FEWEST_VISITS,
    )


def _weights(
    start: Array, opinions: Array, is_fraud: Array, counts: Array, is_on_trial: bool
) -> Array:
    weights = corrected(start, opinions, is_fraud, counts)
    if not is_on_trial:
        return weights
    without = corrected(start, opinions * (np.array(OPINIONS) != "by_model"), is_fraud, counts)
    before, after = (misfit(each, opinions, is_fraud, counts) for each in (without, weights))
    return weights if before - after >= _PROOF else without


def _kwh_scale(record: pd.DataFrame, chance: Array, counts: Array) -> float:
    """The mean kWh of a fraud that was found, over that of a fraud that was expected."""
    kwh = record["recovered_kwh"].to_numpy()
    is_measured = record["is_fraud"].to_numpy() & (kwh > 0)
    if not is_measured.any():
        return 1.0
    expected = np.average(record["unscaled_kwh"].clip(lower=1), weights=counts * chance)
    frauds, recovered = counts[is_measured].sum(), (counts * kwh)[is_measured].sum()
    return float((recovered / expected + _PRIOR_FRAUDS) / (frauds + _PRIOR_FRAUDS))

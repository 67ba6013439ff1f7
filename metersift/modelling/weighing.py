"""Several opinions of a customer, each in log-odds, weighed into one chance of fraud."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, logit

from metersift.common.arrays import Array
from metersift.modelling.day_one import Suspicion
from metersift.modelling.model import TheftModel

# How far outcomes are expected to move the intercept, and each opinion's weight.
_INTERCEPT_SPREAD, _WEIGHT_SPREAD = 1.0, 0.3
# No opinion is ever turned on its head, and the weights never all vanish.
_LEAST_WEIGHT = 0.01
# The odds of a theft that the day-one score has no sign of.
_UNSEEN_ODDS = 0.03
_TINY = 1e-6


def log_odds(chance: Array) -> Array:
    return np.asarray(logit(np.clip(chance, _TINY, 1 - _TINY)))


def day_one_opinion(score: Array) -> Array:
    return np.log(score / (1 - score) + _UNSEEN_ODDS)


def weighed(weights: Array, opinions: Array) -> Array:
    """Log-odds. The first weight is the intercept, and `opinions` has a column for each other."""
    return np.asarray(weights[0] + opinions @ weights[1:])


def misfit(weights: Array, opinions: Array, is_fraud: Array, counts: Array | float = 1) -> float:
    """The negative log-likelihood of these outcomes, each counted so often."""
    fitted = weighed(weights, opinions)
    return float(np.sum(counts * (np.logaddexp(0, fitted) - is_fraud * fitted)))


def corrected(start: Array, opinions: Array, is_fraud: Array, counts: Array | float = 1) -> Array:
    """The weights, moved from `start` as far as these outcomes warrant, each counted so often.

    It is a logistic regression with a Gaussian prior. Visits that were chosen by the opinions
    themselves do not bias it, as they would a classifier that saw only some of them.
    """
    spread = np.array([_INTERCEPT_SPREAD, *[_WEIGHT_SPREAD] * opinions.shape[1]])
    x = np.column_stack([np.ones(len(opinions)), opinions])

    def cost(weights: Array) -> tuple[float, Array]:
        moved = (weights - start) / spread
        slope = counts * (expit(x @ weights) - is_fraud) @ x + moved / spread
        return misfit(weights, opinions, is_fraud, counts) + moved @ moved / 2, slope

    bounds = [(None, None), *((min(_LEAST_WEIGHT, each), None) for each in start[1:])]
    return np.asarray(minimize(cost, start, jac=True, bounds=bounds).x)


@dataclass(frozen=True)
class WeighedRanker:
    """The day-one score and a champion as one ranker, whose score is in log-odds."""

    day_one: Suspicion
    champion: TheftModel
    weights: Array

    def decision_function(self, inputs: pd.DataFrame) -> Array:
        by_model = log_odds(self.champion.predict_proba(inputs)[:, 1])
        by_bills = day_one_opinion(self.day_one.decision_function(inputs))
        return weighed(self.weights, np.column_stack([by_bills, by_model]))

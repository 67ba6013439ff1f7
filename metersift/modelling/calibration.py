"""Scores into probabilities, by Platt's sigmoid."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from metersift.common.arrays import Array

_FLATTEST = 0.01


class Sigmoid(NamedTuple):
    slope: float
    intercept: float

    def probability(self, score: Array) -> Array:
        return np.asarray(expit(self.slope * score + self.intercept))

    def carried_over(self, own_score: Array, other_score: Array) -> "Sigmoid":
        """The sigmoid for another model, given both models' scores of the same rows.

        A refit's scores have a centre and spread of their own, and it has seen every outcome, so
        no sigmoid can be fitted to it honestly. It gets the one that gives these rows the same
        mean and spread of log-odds.
        """
        log_odds = self.slope * own_score + self.intercept
        slope = _spread(log_odds) / _spread(other_score)
        return Sigmoid(slope, float(log_odds.mean() - slope * other_score.mean()))


def fitted_sigmoid(score: Array, is_fraud: Array) -> Sigmoid:
    """The sigmoid that fits the outcomes. It never slopes down, so it keeps the scores' order."""
    mean, spread = score.mean(), _spread(score)
    fitted = LogisticRegression(C=10).fit(((score - mean) / spread)[:, None], is_fraud)
    slope, intercept = fitted.coef_[0, 0], fitted.intercept_[0]
    if slope < _FLATTEST:
        slope, intercept = _FLATTEST, logit(is_fraud.mean())
    return Sigmoid(float(slope / spread), float(intercept - slope * mean / spread))


def _spread(values: Array) -> float:
    return float(values.std()) or 1.0

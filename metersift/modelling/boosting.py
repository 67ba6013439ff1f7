"""Gradient-boosted trees on the same features: a baseline, and a second opinion for the SVM."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import HistGradientBoostingClassifier

from metersift.common.arrays import Array
from metersift.modelling.forest import forest_of
from metersift.svm.labels import fraud_score
from metersift.svm.machine import Candidate

_SPREAD_ROWS = 5000


class BoostedTrees(ClassifierMixin, BaseEstimator):
    """Small, slow-learning trees. The decision is positive above the training rows' fraud rate."""

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, X: Array, y: Array) -> Self:
        self.classes_ = np.array([0, 1])
        is_fraud = np.asarray(y) % 2
        self.offset_ = float(np.log(is_fraud.mean() / (1 - is_fraud.mean())))
        # Trees get categories through their fraud rates; indicators only triple the time.
        is_indicator = ((X == 0) | (X.max(axis=0) == X)).all(axis=0)
        is_used = is_indicator if is_indicator.all() else ~is_indicator
        self.columns_ = np.flatnonzero(is_used)
        booster = HistGradientBoostingClassifier(
            max_iter=200,
            learning_rate=0.03,
            max_leaf_nodes=12,
            min_samples_leaf=40,
            max_features=0.25,
            l2_regularization=10,
            early_stopping=False,
            random_state=self.random_state,
        ).fit(X[:, self.columns_], is_fraud)
        # scikit-learn has no public way to its trees. A test holds these two names in place.
        nodes = [tree.nodes for (tree,) in booster._predictors]
        self.forest_ = forest_of(nodes, booster._baseline_prediction.item())
        return self

    def decision_function(self, X: Array) -> Array:
        return self.forest_.predict(X[:, self.columns_]) - self.offset_

    def decisions_along(
        self, X: Array, y: Any, held_out: Array, candidates: Sequence[Candidate]
    ) -> Iterator[Array]:
        return iter([self.fit(X, y).decision_function(held_out)] * len(candidates))


class Blend(BaseEstimator):
    """A fitted SVM and trees, each in units of its own spread, with the trees given `share`."""

    def __init__(self, svm: Any, share: float, random_state: int = 0) -> None:
        self.svm = svm
        self.share = share
        self.random_state = random_state

    def fit(self, X: Array, y: Array) -> Self:
        self.classes_ = np.array([0, 1])
        self.trees_ = BoostedTrees(self.random_state).fit(X, y)
        sample = X[:: len(X) // _SPREAD_ROWS + 1]
        spread = self._opinions(sample).std(axis=1).clip(1e-6)
        self.weights_ = np.array([1 - self.share, self.share]) / spread
        return self

    def decision_function(self, X: Array) -> Array:
        return np.asarray(self.weights_ @ self._opinions(X))

    def _opinions(self, X: Array) -> Array:
        margin = fraud_score(self.svm.decision_function(X), self.svm.classes_)
        return np.array([margin, self.trees_.decision_function(X)])

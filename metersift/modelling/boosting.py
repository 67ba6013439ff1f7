"""Gradient-boosted trees on the same features: a baseline, and a blend with the SVM."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import HistGradientBoostingClassifier

from metersift.common.arrays import Array
from metersift.svm.labels import fraud_score
from metersift.svm.machine import Candidate

_SPREAD_ROWS = 5000
MOST_LEAVES = 16
_BLOCK_ROWS = 128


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
        self.forest_ = forest_in(booster)
        return self

    def decision_function(self, X: Array) -> Array:
        return self.forest_.predict(X[:, self.columns_]) - self.offset_

    def decisions_along(
        self, X: Array, y: Any, held_out: Array, candidates: Sequence[Candidate]
    ) -> Iterator[Array]:
        return iter([self.fit(X, y).decision_function(held_out)] * len(candidates))


class Blend:
    """A fitted SVM and trees, each in units of its own spread, with the trees given `share`."""

    def __init__(self, svm: Any, share: float, random_state: int = 0) -> None:
        self.svm = svm
        self.share = share
        self.random_state = random_state

    def fit(self, X: Array, y: Array) -> Self:
        self.classes_ = np.array([0, 1])
        self.trees_ = BoostedTrees(self.random_state).fit(X, y)
        sample = X[:: len(X) // _SPREAD_ROWS + 1]
        spread = self._scores(sample).std(axis=1).clip(1e-6)
        self.weights_ = np.array([1 - self.share, self.share]) / spread
        return self

    def decision_function(self, X: Array) -> Array:
        return np.asarray(self.weights_ @ self._scores(X))

    def _scores(self, X: Array) -> Array:
        margin = fraud_score(self.svm.decision_function(X), self.svm.classes_)
        return np.array([margin, self.trees_.decision_function(X)])


@dataclass(frozen=True, eq=False)
class Forest:
    """Small trees whose leaves add up, as plain arrays that can be stored.

    Number a tree's leaves from the left. A split that sends a row right rules out every leaf on its
    left, and the row ends in the first leaf that no split rules out. So all the splits are tested
    at once, with one bit for each leaf (Lucchese et al. 2015, "QuickScorer").

    Attributes:
        feature: The column that each split tests, as splits by trees.
        threshold: A row goes right where its value is above this.
        left_leaves: The leaves on each split's left, as bits; none where a tree has fewer splits.
        leaf_values: Trees by leaves.
        baseline: What every row starts from.
    """

    feature: Array
    threshold: Array
    left_leaves: Array
    leaf_values: Array
    baseline: float

    def predict(self, x: Array) -> Array:
        threshold = _rounded_down(self.threshold, x.dtype)[..., None]
        tree_starts = np.arange(len(self.leaf_values))[:, None] * MOST_LEAVES
        sums = np.empty(len(x))
        for start in range(0, len(x), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            goes_right = np.ascontiguousarray(x[rows].T)[self.feature] > threshold
            ruled_out = np.bitwise_or.reduce(goes_right * self.left_leaves[..., None])
            leaf = _lowest_clear_bit(ruled_out)
            sums[rows] = self.leaf_values.take(tree_starts + leaf).sum(axis=0)
        return sums + self.baseline


def _lowest_clear_bit(bits: Array) -> Array:
    """The position of each lowest 0 bit. Adding 1 clears the set bits below it, so count those."""
    return np.bitwise_count(bits & ~(bits + 1))


def _rounded_down(thresholds: Array, precision: np.dtype) -> Array:
    """The thresholds in the rows' own precision, which is faster and changes no comparison."""
    nearest = thresholds.astype(precision)
    return np.where(nearest > thresholds, np.nextafter(nearest, -np.inf), nearest)


def forest_in(booster: HistGradientBoostingClassifier) -> Forest:
    """A fitted booster's trees. scikit-learn has no public way to them, hence our bound on it."""
    nodes = [tree.nodes for (tree,) in booster._predictors]
    return forest_of(nodes, booster._baseline_prediction.item())


def forest_of(trees: Sequence[Array], baseline: float) -> Forest:
    """A forest from a table of nodes for each tree, in scikit-learn's layout.

    Nodes are in depth-first order, so leaves come from left to right, and a split's left side is
    all the nodes before its right child.
    """
    most_splits = max(len(nodes) // 2 for nodes in trees)
    shape = (most_splits, len(trees))
    feature, threshold = np.zeros(shape, np.int32), np.zeros(shape)
    left_leaves = np.zeros(shape, np.uint16)
    leaf_values = np.zeros((len(trees), MOST_LEAVES))
    for tree, nodes in enumerate(trees):
        is_leaf = nodes["is_leaf"] == 1
        leaves, splits = nodes[is_leaf], nodes[~is_leaf]
        leaves_before = np.cumsum(is_leaf) - is_leaf
        first, end = leaves_before[splits["left"]], leaves_before[splits["right"]]
        feature[: len(splits), tree] = splits["feature_idx"]
        threshold[: len(splits), tree] = splits["num_threshold"]
        left_leaves[: len(splits), tree] = 2**end - 2**first
        leaf_values[tree, : len(leaves)] = leaves["value"]
    return Forest(feature, threshold, left_leaves, leaf_values, baseline)

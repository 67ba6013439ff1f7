"""Small decision trees as plain arrays, scored without walking them.

Number a tree's leaves from the left. A split that sends a row right rules out every leaf on its
left, and the row ends in the first leaf that no split rules out. So all the splits can be tested
at once, with one bit for each leaf (Lucchese et al. 2015, "QuickScorer").
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from metersift.common.arrays import Array

MOST_LEAVES = 16
_BLOCK_ROWS = 128


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees whose leaves add up.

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
    """Adding 1 clears the set bits below it, so count those."""
    return np.bitwise_count(bits & ~(bits + 1))


def _rounded_down(thresholds: Array, precision: np.dtype) -> Array:
    """In the rows' own precision, which is faster, with every comparison coming out the same."""
    nearest = thresholds.astype(precision)
    return np.where(nearest > thresholds, np.nextafter(nearest, -np.inf), nearest)


def forest_of(trees: Sequence[Array], baseline: float) -> Forest:
    """From a table of nodes for each tree, as scikit-learn's histogram boosting lays them out.

    Nodes are in depth-first order, so leaves come from left to right, and a split's left side
    is all the nodes before its right child.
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

"""Σ coef·K(x, support vector) for many rows, in blocks that stay in the processor's cache."""

import numpy as np

from metersift.svm.arrays import Array
from metersift.svm.kernels import Kernel

_BLOCK_ROWS = 128
_SINGLE_PRECISION_FROM_ROWS = 1000
_TOLERANCE = 5e-4


def kernel_expansion(kernel: Kernel, x: Array, vectors: Array, coef: Array) -> Array:
    """Large RBF jobs run in single precision where a sample shows that it is accurate enough."""
    if kernel.name == "rbf" and len(x) >= _SINGLE_PRECISION_FROM_ROWS and len(vectors):
        sample = x[:: len(x) // _BLOCK_ROWS]
        exact = _exact(kernel, sample, vectors, coef)
        if np.abs(_fast_rbf(kernel.gamma, sample, vectors, coef) - exact).max() < _TOLERANCE:
            return _fast_rbf(kernel.gamma, x, vectors, coef)
    return _exact(kernel, x, vectors, coef)


def _exact(kernel: Kernel, x: Array, vectors: Array, coef: Array) -> Array:
    vectors = vectors.astype(float)
    blocks = np.split(x, range(_BLOCK_ROWS, len(x), _BLOCK_ROWS))
    return np.concatenate([kernel(block.astype(float), vectors) @ coef for block in blocks])


def _fast_rbf(gamma: float, x: Array, vectors: Array, coef: Array) -> Array:
    """-γ‖x - v‖² = (x, ‖x‖², 1)·(2γv, -γ, -γ‖v‖²): one matrix product, then one `exp`."""
    centre = vectors.mean(axis=0)
    vectors = vectors - centre
    squares = np.einsum("ij,ij->i", vectors, vectors)
    right = (gamma * np.vstack([2 * vectors.T, -np.ones(len(vectors)), -squares])).astype("f4")
    left = np.ones((len(x), x.shape[1] + 2), np.float32)
    np.subtract(x, centre, out=left[:, :-2], casting="same_kind")
    left[:, -2] = np.einsum("ij,ij->i", left[:, :-2], left[:, :-2])
    weights = coef.astype(np.float32)
    sums = np.empty((len(x), coef.shape[1]))
    for start in range(0, len(x), _BLOCK_ROWS):
        block = left[start : start + _BLOCK_ROWS] @ right
        sums[start : start + _BLOCK_ROWS] = np.exp(block, out=block) @ weights
    return sums

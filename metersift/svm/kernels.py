"""The kernel families, fast sums over them, and a numerical check of Mercer's condition.

A kernel is computed in two steps, a geometry and a profile over it. The geometry does not depend on
gamma, so a search computes it once for a whole grid.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

Array = NDArray[Any]
_BLOCK_ROWS = 128
_SINGLE_PRECISION_FROM_ROWS = 1000
_TOLERANCE = 5e-4


class MercerWarning(UserWarning):
    """The Gram matrix is not positive semi-definite, so the dual problem is not convex."""


@dataclass(frozen=True)
class Kernel:
    """A kernel by name. Call it on two sets of rows for their Gram matrix.

    Parameters
    ----------
    name : str, default='rbf'
        'linear' is x·y; 'quadratic' (x·y + coef0)²; 'polynomial' (x·y + coef0)^degree;
        'rbf' exp(-γ‖x - y‖²); 'laplace' exp(-γ‖x - y‖); and 'sigmoid' tanh(γ x·y + coef0).
        'fourier', for inputs in [-π/2, π/2], and 'spline' and 'infinite_spline', for inputs in
        [0, 1], are products over the features.
    gamma : float, default=1.0
        γ in those formulas.
    degree : int, default=3
        The degree of 'polynomial'.
    coef0 : float, default=1.0
        The constant in those formulas.
    order : int, default=1
        The number of harmonics in 'fourier', or the degree of the splines.
    knots : int, default=3
        The number of evenly spaced knots in 'spline'.

    Examples
    --------
    >>> import numpy as np
    >>> from metersift.svm import Kernel
    >>> rows = np.array([[0.0, 1.0], [2.0, 1.0]])
    >>> Kernel("quadratic")(rows, rows)
    array([[ 4.,  4.],
           [ 4., 36.]])
    """

    name: str = "rbf"
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 1.0
    order: int = 1
    knots: int = 3

    def __post_init__(self) -> None:
        if self.name not in FAMILIES:
            raise ValueError(f"kernel must be one of {', '.join(FAMILIES)}; got {self.name!r}")

    @property
    def family(self) -> "Family":
        return FAMILIES[self.name]

    def __call__(self, x: Array, y: Array) -> Array:
        return self.profile(self.geometry(x, y))

    def geometry(self, x: Array, y: Array) -> Array:
        return self.family.geometry(self, x, y)

    def profile(self, geometry: Array) -> Array:
        return self.family.profile(self, geometry)


@dataclass(frozen=True)
class Family:
    geometry: Callable[[Kernel, Array, Array], Array]
    profile: Callable[[Kernel, Array], Array] = lambda _, values: values
    uses_gamma: bool = False
    domain: tuple[float, float] | None = None


def squared_distances(x: Array, y: Array) -> Array:
    squares = x @ (-2 * y.T)
    squares += np.einsum("ij,ij->i", x, x)[:, None]
    squares += np.einsum("ij,ij->i", y, y)
    return np.maximum(squares, 0, out=squares)


def _inner_products(_: Kernel, x: Array, y: Array) -> Array:
    return x @ y.T


def _decay(kernel: Kernel, distances: Array) -> Array:
    exponent = distances * -float(kernel.gamma)
    # Smaller values change no sum, but their products are denormal and many times slower.
    np.maximum(exponent, -20 if exponent.dtype == np.float32 else -200, out=exponent)
    return np.exp(exponent, out=exponent)


def _over_features(
    one: Callable[[Kernel, Array, Array], Array],
) -> Callable[[Kernel, Array, Array], Array]:
    def product(kernel: Kernel, x: Array, y: Array) -> Array:
        gram = np.ones((len(x), len(y)))
        for left, right in zip(x.T.astype(float), y.T.astype(float), strict=True):
            gram *= one(kernel, left, right)
        return gram

    return product


def _fourier(kernel: Kernel, x: Array, y: Array) -> Array:
    """sin((N+½)d) / sin(d/2) = 1 + 2 Σ cos(kd), a form with no singularity at d = 0."""
    left, right = (np.exp(1j * np.outer(v, np.arange(1, kernel.order + 1))) for v in (x, y))
    return 1 + 2 * (left.view(float) @ right.view(float).T)


def _powers(kernel: Kernel, x: Array, y: Array) -> Array:
    return np.vander(x, kernel.order + 1) @ np.vander(y, kernel.order + 1).T


def _finite_spline(kernel: Kernel, x: Array, y: Array) -> Array:
    knots = np.arange(1, kernel.knots + 1) / (kernel.knots + 1)
    left, right = (np.maximum(v[:, None] - knots, 0) ** kernel.order for v in (x, y))
    return _powers(kernel, x, y) + left @ right.T


def _infinite_spline(kernel: Kernel, x: Array, y: Array) -> Array:
    """The integral over the knots, expanded in min(x, y) and |x - y|."""
    lower, gap, order = np.minimum.outer(x, y), np.abs(np.subtract.outer(x, y)), kernel.order
    terms = (
        comb(order, r) / (2 * order - r + 1) * lower ** (2 * order - r + 1) * gap**r
        for r in range(order + 1)
    )
    return _powers(kernel, x, y) + sum(terms)


FAMILIES = {
    "linear": Family(_inner_products),
    "quadratic": Family(_inner_products, lambda k, dot: (dot + k.coef0) ** 2),
    "polynomial": Family(_inner_products, lambda k, dot: (dot + k.coef0) ** k.degree),
    "rbf": Family(lambda _, x, y: squared_distances(x, y), _decay, uses_gamma=True),
    "laplace": Family(lambda _, x, y: np.sqrt(squared_distances(x, y)), _decay, uses_gamma=True),
    "sigmoid": Family(_inner_products, lambda k, dot: np.tanh(k.gamma * dot + k.coef0), True),
    "fourier": Family(_over_features(_fourier), domain=(-np.pi / 2, np.pi / 2)),
    "spline": Family(_over_features(_finite_spline), domain=(0, 1)),
    "infinite_spline": Family(_over_features(_infinite_spline), domain=(0, 1)),
}


def mercer_shortfall(gram: Array) -> float:
    """The most negative eigenvalue as a share of the largest in size; 0 if there is none."""
    eigenvalues = linalg.eigvalsh(gram.astype(float))
    shortfall = -eigenvalues[0] / max(np.abs(eigenvalues).max(), 1e-300)
    return float(shortfall) if shortfall > 1e-6 else 0.0


def kernel_expansion(kernel: Kernel, x: Array, vectors: Array, coef: Array) -> Array:
    """Σ coef·K(x, vector) for each row of x, in blocks that stay in the processor's cache.

    Large RBF jobs run in single precision where a sample shows that it is accurate enough.
    """
    if kernel.name == "rbf" and len(x) >= _SINGLE_PRECISION_FROM_ROWS and len(vectors):
        sample = x[:: len(x) // _BLOCK_ROWS]
        exact = _exact_expansion(kernel, sample, vectors, coef)
        if np.abs(_fast_rbf(kernel.gamma, sample, vectors, coef) - exact).max() < _TOLERANCE:
            return _fast_rbf(kernel.gamma, x, vectors, coef)
    return _exact_expansion(kernel, x, vectors, coef)


def _exact_expansion(kernel: Kernel, x: Array, vectors: Array, coef: Array) -> Array:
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

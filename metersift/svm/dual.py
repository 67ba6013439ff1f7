"""The SVM's dual problem, and GA-SVM (Nagi et al. 2009), which searches it genetically."""

from collections.abc import Callable

import numpy as np

from metersift.svm.arrays import Array
from metersift.svm.evolution import evolve


def dual_objective(gram: Array, coef: Array) -> float:
    return float(np.abs(coef).sum() - coef @ gram @ coef / 2)


def bias_from_kkt(gram: Array, sign: Array, alpha: Array, upper: Array) -> float:
    """The bias with the least weighted hinge loss. At the dual's optimum, this is the KKT bias."""
    on_margin = sign - gram @ (alpha * sign)
    order = np.argsort(on_margin)
    # The loss falls at the rate of the positives' total weight, less each row passed.
    slope = np.cumsum(upper[order]) - upper[sign > 0].sum()
    flat = 1e-9 * upper.sum()
    first, last = np.searchsorted(slope, [-flat, flat]).clip(max=len(sign) - 1)
    return float(on_margin[order[[first, last]]].mean())


def feasible(alpha: Array, sign: Array, upper: Array) -> Array:
    """Rows of multipliers moved into 0 ≤ α ≤ upper and Σαy = 0, by shrinking the heavier class."""
    alpha = np.clip(alpha, 0, upper)
    positive, negative = (alpha @ (sign == side) + 1e-300 for side in (1, -1))
    lighter = np.minimum(positive, negative)
    return alpha * np.where(sign > 0, (lighter / positive)[:, None], (lighter / negative)[:, None])


def _improved(alpha: Array, curvature: Array, upper: Array) -> tuple[Array, Array]:
    """Each row at its best feasible multiple, with its dual objective. `curvature` is αᵀQα."""
    total = alpha.sum(axis=1)
    room = 1 / np.maximum((alpha / upper).max(axis=1), 1e-12)
    scale = np.minimum(total / np.maximum(curvature, 1e-12), room)
    return np.minimum(alpha * scale[:, None], upper), scale * total - scale**2 * curvature / 2


def _mutation_rate(genes: int) -> float:
    return min(0.3, 4 / genes)


def evolve_multipliers(
    gram: Array, sign: Array, upper: Array, size: int, generations: int, rng: np.random.Generator
) -> Array:
    def assess(alpha: Array) -> tuple[Array, Array]:
        coef = feasible(alpha, sign, upper) * sign
        return _improved(np.abs(coef), np.einsum("ij,ij->i", coef @ gram, coef), upper)

    start, _ = assess(upper * rng.uniform(0.5, 1, (size, len(sign))))
    return evolve(start, assess, generations, _mutation_rate(len(sign)), start.mean(axis=0), rng)


def evolve_with_parameters(
    gram_at: Callable[[float], Array],
    sign: Array,
    weight: Array,
    log2_bounds: Array,
    size: int,
    generations: int,
    rng: np.random.Generator,
) -> tuple[Array, float, float]:
    """The fittest chromosome (α₁ … αₙ, C, γ). `log2_bounds` holds the lowest and highest (C, γ)."""

    def assess(genes: Array) -> tuple[Array, Array]:
        # Quarter octaves, so that chromosomes share Gram matrices.
        parameters = np.clip(np.round(genes[:, -2:] * 4) / 4, *log2_bounds)
        upper = 2 ** parameters[:, :1] * weight
        coef = feasible(genes[:, :-2], sign, upper) * sign
        curvature = np.empty(len(genes))
        for log2_gamma in np.unique(parameters[:, 1]):
            rows = parameters[:, 1] == log2_gamma
            curvature[rows] = np.einsum("ij,ij->i", coef[rows] @ gram_at(2**log2_gamma), coef[rows])
        alpha, fitness = _improved(np.abs(coef), curvature, upper)
        return np.hstack([alpha, parameters]), fitness

    parameters = rng.uniform(log2_bounds[0], log2_bounds[1], (size, 2))
    alpha = 2 ** parameters[:, :1] * weight * rng.uniform(0.5, 1, (size, len(sign)))
    start, _ = assess(np.hstack([alpha, parameters]))
    rate = np.append(np.full(len(sign), _mutation_rate(len(sign))), [0.2, 0.2])
    best = evolve(start, assess, generations, rate, np.append(start[:, :-2].mean(0), [1, 1]), rng)
    return best[:-2], float(2 ** best[-2]), float(2 ** best[-1])

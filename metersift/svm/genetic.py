"""A genetic algorithm over real genes (Nievas Lio, 2.5.2), and GA-SVM (Nagi et al. 2009)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from metersift.svm.exact import ExactMachine, bias_from_kkt, dual_objective, solve_dual
from metersift.svm.kernels import Array
from metersift.svm.machine import Solution, documented


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class GeneticSVM(ExactMachine):
    """An SVM whose multipliers are evolved by a genetic algorithm (Nagi et al. 2009).

    They are feasible but not optimal: see `optimality_gap`. It takes at most 1,000 rows.

    Parameters
    ----------
    {shared parameters}
    population : int, default=30
        The chromosomes in each generation.
    generations : int, default=300
        How many generations to breed.
    random_state : int or None, default=0
        The seed of the evolution.
    """

    population: int = 30
    generations: int = 300
    random_state: int | None = 0

    max_rows: ClassVar[int] = 1000

    def _solve(self, gram: Array, sign: Array, upper: Array) -> Solution:
        rng = np.random.default_rng(self.random_state)
        alpha = evolve_multipliers(gram, sign, upper, self.population, self.generations, rng)
        return Solution(alpha * sign, bias_from_kkt(gram, sign, alpha, upper))

    def optimality_gap(self, X: Any, y: Any) -> float:
        """How far the fitted dual objective is below the optimum, as a share. Two classes only."""
        x, _, (problem,) = self._prepare(X, y)
        gram = self._gram(self.kernel_.geometry(x, x))
        optimum = solve_dual(gram, problem.sign, self.C * problem.weight, "interior_point").coef
        reached = dual_objective(gram[np.ix_(self.support_, self.support_)], self.dual_coef_[:, 0])
        return 1 - reached / dual_objective(gram, optimum)


def roulette(fitness: Array, count: int, rng: np.random.Generator) -> Array:
    """Parents, drawn in proportion to how far their fitness is above the worst."""
    share = fitness - fitness.min() + 1e-12
    return rng.choice(len(fitness), count, p=share / share.sum())


def crossover(mothers: Array, fathers: Array, rng: np.random.Generator) -> Array:
    """Each child by one-point, two-point or uniform crossover, chosen at random."""
    children, genes = mothers.shape
    first, second = np.sort(rng.integers(1, max(genes, 2), (2, children, 1)), axis=0)
    position = np.arange(genes)
    masks = [position >= first, (position >= first) & (position <= second)]
    masks.append(rng.random(mothers.shape) < 0.5)
    return np.where(np.choose(rng.integers(3, size=(children, 1)), masks), fathers, mothers)


def mutation(genes: Array, rate: Array | float, step: Array, rng: np.random.Generator) -> Array:
    """Some genes move by a small amount, or are multiplied by a number near 1."""
    noise = rng.standard_normal(genes.shape)
    mutated = np.where(
        rng.random(genes.shape) < 0.5, genes + step * noise, genes * (1 + noise / 10)
    )
    return np.where(rng.random(genes.shape) < rate, mutated, genes)


def evolve(
    population: Array,
    assess: Callable[[Array], tuple[Array, Array]],
    generations: int,
    mutation_rate: Array | float,
    mutation_step: Array,
    rng: np.random.Generator,
) -> Array:
    """The fittest chromosome. `assess` makes chromosomes feasible, and gives their fitness."""
    population, fitness = assess(population)
    for _ in range(generations):
        mothers, fathers = (population[roulette(fitness, len(fitness), rng)] for _ in range(2))
        children = mutation(crossover(mothers, fathers, rng), mutation_rate, mutation_step, rng)
        best, best_fitness = population[fitness.argmax()], fitness.max()
        population, fitness = assess(children)
        # The best so far replaces the worst child, so that a generation never loses ground.
        worst = fitness.argmin()
        population[worst], fitness[worst] = best, best_fitness
    return population[fitness.argmax()]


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

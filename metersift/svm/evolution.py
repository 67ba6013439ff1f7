"""A genetic algorithm over rows of real genes (Nievas Lio, 2.5.2)."""

from collections.abc import Callable

import numpy as np

from metersift.svm.arrays import Array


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

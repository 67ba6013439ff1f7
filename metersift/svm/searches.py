"""Ways to choose (C, γ). Each proposes candidates to a `Tuning`, which keeps the results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import product

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.base import clone
from sklearn.utils.class_weight import compute_sample_weight

from metersift.svm.genetic import evolve, evolve_with_parameters
from metersift.svm.kernels import FAMILIES, Array
from metersift.svm.labels import class_aware_sample, is_fraud
from metersift.svm.machine import Candidate, KernelMachine
from metersift.svm.tuning import Fold, Tuning

INDEPENDENT_C = tuple(2.0**power for power in range(-5, 16, 2))
INDEPENDENT_GAMMA = tuple(2.0**power for power in range(-15, 4, 2))
_GRAM_ROWS = 1500
_FINALISTS = 10
# (share of the rows, share of the grid that trains on it)
_RUNGS = ((1 / 4, 1), (1, 1 / 7))


@dataclass(frozen=True)
class Space:
    C: Sequence[float] = INDEPENDENT_C
    gamma: Sequence[float] = INDEPENDENT_GAMMA
    population: int = 12
    generations: int = 8

    @property
    def log2_bounds(self) -> Array:
        return np.log2([[min(self.C), min(self.gamma)], [max(self.C), max(self.gamma)]])


def _candidates(tuning: Tuning, C: Sequence[float], gamma: Sequence[float]) -> list[Candidate]:
    uses_gamma = FAMILIES[tuning.estimator.kernel].uses_gamma
    return [Candidate(*pair) for pair in product(C, gamma if uses_gamma else [None])]


def _sample(tuning: Tuning) -> Fold:
    """Rows for the searches that look at the training set: those of the first fold."""
    fold = tuning.folds[0]
    rows = class_aware_sample(fold.y, _GRAM_ROWS, tuning.seed)
    return Fold(fold.x[rows], fold.y[rows])


def grid(tuning: Tuning, space: Space) -> None:
    tuning.evaluate(_candidates(tuning, space.C, space.gamma))


def halving(tuning: Tuning, space: Space) -> None:
    """Successive halving: the whole grid on a few of the rows, then its best on all of them."""
    candidates = _candidates(tuning, space.C, space.gamma)
    size = len(candidates)
    for row_share, grid_share in _RUNGS:
        trials = tuning.evaluate(candidates[: max(round(size * grid_share), 3)], row_share)
        candidates = [trial.candidate for trial in sorted(trials, key=tuning.merit, reverse=True)]


def training_set_grid(tuning: Tuning, space: Space) -> None:
    """C around 1 / ΣK(x, x), and σ between the smallest and the largest pairwise distance."""
    x = _sample(tuning).x
    distances = pdist(x)
    # Where all the rows are alike, any σ gives the same Gram matrix.
    distances = distances[distances > 0] if distances.any() else np.ones(1)
    sigma = np.geomspace(distances.min(), distances.max(), 10)
    trace = np.diag(clone(tuning.estimator).gram_matrix(x)).mean() * len(tuning.folds[0].x)
    C = 10.0 ** np.arange(-4, 5) / abs(trace)
    tuning.evaluate(_candidates(tuning, C.tolist(), (1 / (2 * sigma**2)).tolist()))


def fisher_criterion(gram: Array, is_first_class: Array) -> float:
    """(s₁² + s₂²) / ‖m₁ - m₂‖² in the kernel's feature space, from the Gram matrix's block sums."""
    members = np.column_stack([is_first_class, ~is_first_class]).astype(float)
    sizes, sums = members.sum(axis=0), members.T @ gram @ members
    means = sums / np.outer(sizes, sizes)
    scatter = np.trace(gram) - (np.diag(sums) / sizes).sum()
    return float(scatter / max(means[0, 0] + means[1, 1] - 2 * means[0, 1], 1e-300))


def _fisher_at(estimator: KernelMachine, rows: Fold, gamma: float) -> float:
    gram = clone(estimator).set_params(gamma=gamma).gram_matrix(rows.x)
    return fisher_criterion(gram, is_fraud(rows.y))


def fisher(tuning: Tuning, space: Space) -> None:
    """Gamma by Fisher's criterion, then C by cross-validation."""
    work = partial(_fisher_at, tuning.estimator, _sample(tuning))
    criteria = list(tuning.run("Fisher's criterion", work, space.gamma))
    gamma = space.gamma[int(np.argmin(criteria))]
    curve = ", ".join(
        f"{g:.3g}: {value:.4g}" for g, value in zip(space.gamma, criteria, strict=True)
    )
    tuning.notes.append(f"Fisher's criterion is least at gamma={gamma:g} ({curve}).")
    tuning.evaluate(_candidates(tuning, space.C, [gamma]))


def genetic(tuning: Tuning, space: Space) -> None:
    """A genetic algorithm over (log₂ C, log₂ γ), with cross-validated fitness."""

    def assess(genes: Array) -> tuple[Array, Array]:
        genes = np.clip(np.round(genes * 4) / 4, *space.log2_bounds)
        candidates = [_candidates(tuning, [C], [gamma])[0] for C, gamma in (2**genes).tolist()]
        merit = {trial.candidate: tuning.merit(trial) for trial in tuning.evaluate(candidates)}
        return genes, np.array([merit.get(each, 0) for each in candidates])

    rng = np.random.default_rng(tuning.seed)
    low, high = space.log2_bounds
    start = rng.uniform(low, high, (space.population, 2))
    evolve(start, assess, space.generations, 0.4, np.full(2, 2.0), rng)


def _island(
    estimator: KernelMachine, rows: Fold, space: Space, seeded_bounds: tuple[int, Array]
) -> tuple[float, float]:
    seed, bounds = seeded_bounds
    gram_at = cache(lambda gamma: clone(estimator).set_params(gamma=gamma).gram_matrix(rows.x))
    sign = 2.0 * is_fraud(rows.y) - 1
    weight = compute_sample_weight(estimator.class_weight, rows.y)
    rng = np.random.default_rng(seed)
    _, C, gamma = evolve_with_parameters(
        gram_at, sign, weight, bounds, space.population, space.generations, rng
    )
    return C, gamma


def genetic_dual(tuning: Tuning, space: Space) -> None:
    """GA-SVM: evolve (α, C, γ) on the dual objective; cross-validate the last ten chromosomes.

    The dual objective only grows with C and peaks at one γ, so a single population would end with
    ten copies of one chromosome. Ten populations each keep to a tenth of the space instead.
    """
    low, high = space.log2_bounds
    cells = np.array([_FINALISTS // 5, 5])
    corners = [low + (high - low) * cell / cells for cell in np.ndindex(*cells)]
    islands = [
        (tuning.seed + at, np.array([corner, corner + (high - low) / cells]))
        for at, corner in enumerate(corners)
    ]
    found = tuning.run(
        "evolve", partial(_island, tuning.estimator, _sample(tuning), space), islands
    )
    tuning.evaluate([_candidates(tuning, [C], [gamma])[0] for C, gamma in found])


SEARCHES: dict[str, Callable[[Tuning, Space], None]] = {
    "grid": grid,
    "halving": halving,
    "training_set_grid": training_set_grid,
    "fisher": fisher,
    "genetic": genetic,
    "genetic_dual": genetic_dual,
}

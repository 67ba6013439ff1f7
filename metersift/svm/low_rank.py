"""A kernel SVM whose cost grows linearly with the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import linalg

from metersift.svm.kernels import Array
from metersift.svm.machine import BinaryProblem, KernelMachine, Solution, documented

_BLOCK_ROWS = 4096
_ROWS_A_LANDMARK = 8
_FEWEST_LANDMARKS = 100


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class LowRankSVM(KernelMachine):
    """A least-squares SVM fitted to every row, and expanded over a few of them (Nyström).

    Those landmarks are drawn evenly from the classes: one for every eight rows, and at least 100.
    Time is rows × rank², and memory rows × rank. It refuses a kernel that breaks Mercer's
    condition.

    Parameters
    ----------
    {shared parameters}
    rank : int, default=600
        The most landmarks to draw.
    random_state : int or None, default=0
        The seed of the draw.
    """

    rank: int = 600
    random_state: int | None = 0

    needs_mercer: ClassVar[bool] = True

    def _basis(self, x: Array, labels: Array) -> tuple[Array, Array]:
        count = min(self.rank, len(x), max(len(x) // _ROWS_A_LANDMARK, _FEWEST_LANDMARKS))
        chance = 1 / np.bincount(labels)[labels]
        rng = np.random.default_rng(self.random_state)
        self.landmarks_ = np.sort(rng.choice(len(x), count, replace=False, p=chance / chance.sum()))
        # Single precision halves the time, and suits kernels whose values stay within [0, 1].
        x = x.astype(np.float32) if self.kernel in ("rbf", "laplace") else x
        return x, x[self.landmarks_]

    def _solver(self, gram: Array, problem: BinaryProblem) -> Callable[[float], Solution]:
        """Minimise ½βᵀRβ + ½C Σw(y - Kβ - b)², where R is the landmarks' own Gram matrix."""
        own = gram if len(problem.rows) == len(gram) else gram[problem.rows]
        share = problem.weight / problem.weight.sum()
        mean_row, mean_sign = share.astype(own.dtype) @ own, share @ problem.sign
        root_weight = np.sqrt(problem.weight).astype(own.dtype)
        target = root_weight * (problem.sign - mean_sign).astype(own.dtype)
        scatter, moment = np.zeros((own.shape[1],) * 2), np.zeros(own.shape[1])
        for start in range(0, len(own), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            block = own[rows] - mean_row
            block *= root_weight[rows, None]
            scatter += block.T @ block
            moment += target[rows] @ block
        penalty = gram[self.landmarks_].astype(float)
        # Ridges just above the rounding error of each matrix keep their sum positive definite.
        for matrix in (scatter, penalty):
            ridge = max(np.finfo(own.dtype).eps, 1e-12) * np.trace(matrix)
            matrix[np.diag_indices(len(matrix))] += ridge + 1e-12

        def solve(C: float) -> Solution:
            system = scatter + penalty / C
            _, coef, failed = linalg.lapack.dposv(system.T, moment, lower=True)
            if failed:
                coef = np.linalg.lstsq(system, moment)[0]
            return Solution(coef, float(mean_sign - mean_row @ coef))

        return solve

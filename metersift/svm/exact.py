"""Solvers that hold the whole Gram matrix: memory grows with the square of the rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, ClassVar

import numpy as np
import sklearn
from sklearn.svm import SVC

from metersift.svm.arrays import Array
from metersift.svm.documentation import documented
from metersift.svm.machine import BinaryProblem, Candidate, KernelMachine, Solution


@dataclass(kw_only=True, eq=False, repr=False)
class ExactMachine(KernelMachine):
    max_rows: ClassVar[int] = 10_000

    def _solve(self, gram: Array, sign: Array, upper: Array) -> Solution:
        """Solve the dual with 0 ≤ α ≤ `upper`."""
        raise NotImplementedError

    def _basis(self, x: Array, labels: Array) -> tuple[Array, Array]:
        if len(x) > self.max_rows:
            raise ValueError(
                f"{type(self).__name__} takes at most {self.max_rows:,} rows; got {len(x):,}. "
                "Sample them, or use LowRankSVM."
            )
        return x, x

    def _solver(self, gram: Array, problem: BinaryProblem) -> Callable[[float], Solution]:
        rows = problem.rows
        own_gram = gram if len(rows) == len(gram) else gram[np.ix_(rows, rows)]

        def solve(C: float) -> Solution:
            solution = self._solve(own_gram, problem.sign, C * problem.weight)
            coef = np.zeros(len(gram))
            coef[rows] = solution.coef
            return solution._replace(coef=coef)

        return solve


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class SMOSVM(ExactMachine):
    """The exact soft-margin SVM, by libsvm's sequential minimal optimisation.

    It holds the whole Gram matrix, and takes at most 10,000 rows.

    Parameters
    ----------
    {shared parameters}
    tol : float, default=1e-3
        The violation of the optimality conditions at which the solver stops.
    max_steps : int, default=1_000_000
        The most steps to take. Past them, `is_converged_` is false.

    Attributes
    ----------
    {shared attributes}

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from metersift.svm import SMOSVM
    >>> X, y = make_moons(200, noise=0.1, random_state=0)
    >>> machine = SMOSVM(C=10, gamma=1).fit(X, y)
    >>> machine.predict([[0, 1], [1, -0.5]])
    array([0, 1])
    """

    tol: float = 1e-3
    max_steps: int = 1_000_000

    def _solver(self, gram: Array, problem: BinaryProblem) -> Callable[[float], Solution]:
        solve = super()._solver(gram, problem)
        unbounded: list[tuple[float, Solution]] = []

        def solve_or_reuse(C: float) -> Solution:
            """Once no multiplier touches its bound, a larger C has the same solution."""
            if unbounded and unbounded[0][0] <= C:
                return unbounded[0][1]
            solution = solve(C)
            is_inside = np.abs(solution.coef[problem.rows]) < C * problem.weight * (1 - 1e-9)
            if solution.is_converged and is_inside.all():
                unbounded[:] = [(C, solution)]
            return solution

        return solve_or_reuse

    def _solve(self, gram: Array, sign: Array, upper: Array) -> Solution:
        machine = SVC(kernel="precomputed", tol=self.tol, max_iter=self.max_steps)
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            machine.fit(gram, sign, sample_weight=upper)
        coef = np.zeros(len(sign))
        coef[machine.support_] = machine.dual_coef_[0]
        return Solution(coef, machine.intercept_[0], machine.fit_status_ == 0)


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class LeastSquaresSVM(ExactMachine):
    """Suykens and Vandewalle's LS-SVM: one linear system, with a bias.

    Every row is a support vector. Time is cubic in the rows, and it takes at most 5,000.

    Parameters
    ----------
    {shared parameters}

    Attributes
    ----------
    {shared attributes}

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from metersift.svm import LeastSquaresSVM
    >>> X, y = make_moons(200, noise=0.1, random_state=0)
    >>> machine = LeastSquaresSVM(C=10, gamma=1).fit(X, y)
    >>> machine.predict([[0, 1], [1, -0.5]])
    array([0, 1])
    """

    max_rows: ClassVar[int] = 5000

    def _solve(self, gram: Array, sign: Array, upper: Array) -> Solution:
        solution = np.linalg.solve(_bordered(gram, upper), np.append(sign, 0))
        return Solution(solution[:-1], solution[-1])

    def leave_one_out(self, X: Any, y: Any, candidates: Sequence[Candidate]) -> Iterator[Array]:
        """Each row's decision from the machine trained without it, in closed form."""
        x, _, problems = self._prepare(X, y)
        geometry = self.kernel_.geometry(x, x)
        for gamma, group in groupby(candidates, lambda candidate: candidate.gamma):
            self.kernel_ = replace(self.kernel_, gamma=gamma or 1 / x.shape[1])
            gram = self._gram(geometry)
            for candidate in group:
                decisions = [_left_out(gram, problem, candidate.C) for problem in problems]
                yield self._combined(np.column_stack(decisions))


def _bordered(gram: Array, penalty: Array) -> Array:
    system = np.ones((len(gram) + 1, len(gram) + 1))
    system[:-1, :-1] = gram
    system[-1, -1] = 0
    system[np.diag_indices(len(gram))] += 1 / penalty
    return system


def _left_out(gram: Array, problem: BinaryProblem, C: float) -> Array:
    rows = problem.rows
    inverse = np.linalg.inv(_bordered(gram[np.ix_(rows, rows)], C * problem.weight))
    solution = inverse[:, :-1] @ problem.sign
    decisions = gram[:, rows] @ solution[:-1] + solution[-1]
    decisions[rows] = problem.sign - solution[:-1] / np.diag(inverse)[:-1]
    return decisions

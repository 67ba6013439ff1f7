"""Solvers that hold the whole Gram matrix: memory grows with the square of the rows."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, ClassVar, Literal

import numpy as np
import sklearn
from scipy import linalg, sparse
from sklearn.svm import SVC

from metersift.svm.kernels import Array
from metersift.svm.machine import BinaryProblem, Candidate, KernelMachine, Solution, documented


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


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class QuadraticProgramSVM(ExactMachine):
    """The exact soft-margin SVM, with its dual solved as a quadratic program.

    It takes at most 1,000 rows, and refuses a kernel that breaks Mercer's condition.

    Parameters
    ----------
    {shared parameters}
    method : {'active_set', 'interior_point'}, default='active_set'
        DAQP's active set, or Clarabel's interior point.
    """

    method: Literal["active_set", "interior_point"] = "active_set"

    max_rows: ClassVar[int] = 1000
    needs_mercer: ClassVar[bool] = True

    def _solve(self, gram: Array, sign: Array, upper: Array) -> Solution:
        return solve_dual(gram, sign, upper, self.method)


def solve_dual(gram: Array, sign: Array, upper: Array, method: str) -> Solution:
    """The dual's optimum with 0 ≤ α ≤ `upper`, by a quadratic programming library."""
    with warnings.catch_warnings(action="ignore"):
        import qpsolvers

    # In shares of each bound, with the objective near 1, the program is well scaled at any C.
    scaled_sign = sign * upper / upper.max()
    hessian = gram * np.outer(scaled_sign, scaled_sign) * upper.max()
    size = max(np.diag(hessian).max(), 1) ** 0.5
    hessian, linear = hessian / size, -upper / upper.max() / size
    bounds = {"lb": np.zeros(len(sign)), "ub": np.ones(len(sign)), "b": np.zeros(1)}
    if method == "active_set":
        # The method factorises the Hessian, which a Gram matrix of low rank does not allow.
        hessian[np.diag_indices(len(sign))] += 1e-9 * max(linalg.norm(hessian, 1), 1e-2)
        program = qpsolvers.Problem(hessian, linear, A=scaled_sign[None], **bounds)
        found = qpsolvers.solve_problem(program, "daqp", primal_tol=1e-10, iter_limit=100_000)
    elif method == "interior_point":
        balance = sparse.csc_matrix(scaled_sign[None])
        program = qpsolvers.Problem(sparse.csc_matrix(hessian), linear, A=balance, **bounds)
        found = qpsolvers.solve_problem(program, "clarabel", tol_gap_abs=1e-11, tol_gap_rel=1e-11)
    else:
        raise ValueError(f"method must be 'active_set' or 'interior_point'; got {method!r}")
    share = np.zeros(len(sign)) if found.x is None else np.nan_to_num(found.x).clip(0, 1)
    alpha = upper * np.where(share < 1e-7 * share.max(), 0, share)
    return Solution(alpha * sign, bias_from_kkt(gram, sign, alpha, upper), bool(found.found))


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

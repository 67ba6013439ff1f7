"""The dual solved by general optimisers: quadratic programming, or a genetic algorithm."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from scipy import linalg, sparse

from metersift.svm.arrays import Array
from metersift.svm.documentation import documented
from metersift.svm.dual import bias_from_kkt, dual_objective, evolve_multipliers
from metersift.svm.exact import ExactMachine
from metersift.svm.machine import Solution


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

    Attributes
    ----------
    {shared attributes}

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from metersift.svm import QuadraticProgramSVM
    >>> X, y = make_moons(200, noise=0.1, random_state=0)
    >>> machine = QuadraticProgramSVM(method="interior_point", C=10, gamma=1).fit(X, y)
    >>> machine.predict([[0, 1], [1, -0.5]])
    array([0, 1])
    """

    method: Literal["active_set", "interior_point"] = "active_set"

    max_rows: ClassVar[int] = 1000
    needs_mercer: ClassVar[bool] = True

    def _solve(self, gram: Array, sign: Array, upper: Array) -> Solution:
        return solve_dual(gram, sign, upper, self.method)


def solve_dual(gram: Array, sign: Array, upper: Array, method: str) -> Solution:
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

    Attributes
    ----------
    {shared attributes}

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from metersift.svm import GeneticSVM
    >>> X, y = make_moons(200, noise=0.1, random_state=0)
    >>> machine = GeneticSVM(gamma=1).fit(X, y)
    >>> machine.predict([[0, 1], [1, -0.5]])
    array([0, 1])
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

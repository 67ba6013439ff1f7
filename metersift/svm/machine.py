"""What every solver shares: the kernel, class weights, multiclass, scoring and documentation."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from inspect import cleandoc
from itertools import combinations, groupby
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from metersift.svm.kernels import Array, Kernel, MercerWarning, kernel_expansion, mercer_shortfall

_MERCER_ROWS = 500
Estimator = TypeVar("Estimator", bound=type)

_PARAMETERS = """\
C : float, default=1.0
    The penalty on errors. Larger values follow the training rows more closely.
kernel : str, default='rbf'
    'linear', 'quadratic', 'polynomial', 'rbf', 'laplace', 'sigmoid', 'fourier', 'spline' or
    'infinite_spline'. See `Kernel` for their formulas. The last three scale each feature into
    their domain by its range in training.
gamma : float, default=None
    The coefficient of 'rbf', 'laplace' and 'sigmoid'. None is 1 / n_features.
degree : int, default=3
    The degree of 'polynomial'.
coef0 : float, default=1.0
    The constant in 'quadratic', 'polynomial' and 'sigmoid'.
order : int, default=1
    The number of harmonics in 'fourier', or the degree of the splines.
knots : int, default=3
    The number of evenly spaced knots in 'spline'.
class_weight : dict or 'balanced', default=None
    Multiplies C for each class. 'balanced' weighs a class by the inverse of its frequency.
multiclass : {'ovo', 'ova'}, default='ovo'
    With more than two classes: one versus one, by votes, or one versus all, by the largest
    decision value."""

_ATTRIBUTES_AND_EXAMPLE = """

Attributes
----------
classes_ : ndarray of shape (n_classes,)
    The class labels. With two, a positive decision value means the second.
support_vectors_ : ndarray of shape (n_vectors, n_features)
    The rows that the decision function is a sum over.
dual_coef_ : ndarray of shape (n_vectors, n_problems)
    Their coefficients in each binary problem. This is the transpose of `SVC`'s layout.
intercept_ : ndarray of shape (n_problems,)
    The bias of each binary problem.
is_converged_ : bool
    Whether the solver finished within its limits.
mercer_shortfall_ : float
    The Gram matrix's most negative eigenvalue as a share of its largest, on up to 500 rows.
    0 where Mercer's condition holds.
n_features_in_ : int
    The number of features seen in training.

Examples
--------
>>> from sklearn.datasets import make_moons
>>> from metersift.svm import {name}
>>> X, y = make_moons(200, noise=0.1, random_state=0)
>>> machine = {name}(C=10, gamma=1).fit(X, y)
>>> machine.predict([[0, 1], [1, -0.5]])
array([0, 1])"""


class Candidate(NamedTuple):
    C: float
    gamma: float | None


class Solution(NamedTuple):
    """f(x) = Σ coef·K(x, basis) + bias. For the dual solvers, coef is α·y."""

    coef: Array
    bias: float
    is_converged: bool = True


@dataclass(frozen=True)
class BinaryProblem:
    """`sign` is ±1 on the problem's `rows`, and each row's penalty is C times its `weight`."""

    rows: Array
    sign: Array
    weight: Array


@dataclass(kw_only=True, eq=False, repr=False)
class KernelMachine(ClassifierMixin, BaseEstimator):
    """A soft-margin kernel classifier; subclasses say how a binary problem is solved.

    By itself it can only score, which is all that a stored model needs. Its parameters are
    described in `_PARAMETERS`.
    """

    C: float = 1.0
    kernel: str = "rbf"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0
    order: int = 1
    knots: int = 3
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    multiclass: Literal["ovo", "ova"] = "ovo"

    needs_mercer: ClassVar[bool] = False
    if TYPE_CHECKING:
        kernel_: Kernel = field(init=False)

    def _solver(self, gram: Array, problem: BinaryProblem) -> Callable[[float], Solution]:
        """Do the work that all values of C share, and return a function that solves for one."""
        raise NotImplementedError

    def _basis(self, x: Array, labels: Array) -> tuple[Array, Array]:
        """The rows in the precision to train in, and those that the solution is expanded over."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        x, basis, problems = self._prepare(X, y)
        gram = self._gram(self.kernel_.geometry(x, basis))
        self._check_mercer(basis)
        solutions = [self._solver(gram, problem)(self.C) for problem in problems]
        coef = np.column_stack([each.coef for each in solutions])
        self.support_ = np.flatnonzero(coef.any(axis=1))
        self.support_vectors_, self.dual_coef_ = basis[self.support_], coef[self.support_]
        self.intercept_ = np.array([each.bias for each in solutions])
        self.is_converged_ = all(each.is_converged for each in solutions)
        return self

    def decision_function(self, X: Any) -> Array:
        check_is_fitted(self)
        x = self._in_domain(validate_data(self, X, reset=False, dtype=[np.float64, np.float32]))
        coef = self.dual_coef_ / self.kernel_scale_
        sums = kernel_expansion(self.kernel_, x, self.support_vectors_, coef)
        return self._combined(sums + self.intercept_)

    def predict(self, X: Any) -> Array:
        decision = self.decision_function(X)
        winner = (decision > 0).astype(int) if decision.ndim == 1 else decision.argmax(axis=1)
        return self.classes_[winner]

    def decisions_along(
        self, X: Any, y: Any, held_out: Array, candidates: Sequence[Candidate]
    ) -> Iterator[Array]:
        """What `fit` then `decision_function` would give for each candidate, sharing the work."""
        x, basis, problems = self._prepare(X, y)
        geometry = self.kernel_.geometry(x, basis)
        held_geometry = self.kernel_.geometry(self._in_domain(held_out).astype(x.dtype), basis)
        for gamma, group in groupby(candidates, lambda candidate: candidate.gamma):
            self.kernel_ = replace(self.kernel_, gamma=gamma or 1 / x.shape[1])
            gram, held_gram = self._gram(geometry), self._gram(held_geometry)
            if self.needs_mercer and self.kernel == "sigmoid":
                self._check_mercer(basis)
            solvers = [self._solver(gram, problem) for problem in problems]
            for candidate in group:
                coef, bias, _ = zip(*(solve(candidate.C) for solve in solvers), strict=True)
                yield self._combined(held_gram @ np.array(coef, x.dtype).T + np.array(bias))

    def gram_matrix(self, X: Array) -> Array:
        """The rows' Gram matrix as this machine would train on it."""
        x = self._fit_kernel(X)
        return self._gram(self.kernel_.geometry(x, x))

    def _prepare(self, X: Any, y: Any) -> tuple[Array, Array, list[BinaryProblem]]:
        x, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("Training needs two classes at least; the rows have 1 class.")
        if not self.C > 0 or self.multiclass not in ("ovo", "ova"):
            raise ValueError("C must be positive, and multiclass 'ovo' or 'ova'.")
        weight = compute_sample_weight(self.class_weight, y)
        problems = []
        for negative, positive in self._pairs():
            rows = np.flatnonzero((labels == positive) | (labels == negative) | (negative < 0))
            problems.append(BinaryProblem(rows, 2.0 * (labels[rows] == positive) - 1, weight[rows]))
        return *self._basis(self._fit_kernel(x), labels), problems

    def _pairs(self) -> list[tuple[int, int]]:
        """(negative, positive) class of each binary problem; -1 is all the other classes."""
        classes = range(len(self.classes_))
        if self.multiclass == "ova" and len(classes) > 2:
            return [(-1, each) for each in classes]
        return list(combinations(classes, 2))

    def _fit_kernel(self, x: Array) -> Array:
        gamma = self.gamma or 1 / x.shape[1]
        self.kernel_ = Kernel(self.kernel, gamma, self.degree, self.coef0, self.order, self.knots)
        self.feature_min_, self.feature_range_ = x.min(axis=0), np.ptp(x, axis=0)
        x = self._in_domain(x)
        # Products over many features overflow the solvers. Dividing by a constant only rescales C.
        self.kernel_scale_ = 1.0
        if not self.kernel_.family.uses_gamma:
            sample = x[:: len(x) // 200 + 1]
            diagonal = np.diag(self.kernel_(sample, sample)).mean()
            if self.kernel_.family.domain or diagonal > 1e12:
                self.kernel_scale_ = float(diagonal)
        return x

    def _in_domain(self, x: Array) -> Array:
        if not self.kernel_.family.domain:
            return x
        low, high = self.kernel_.family.domain
        share = (x - self.feature_min_) / np.where(self.feature_range_ > 0, self.feature_range_, 1)
        return low + (high - low) * np.clip(share, 0, 1)

    def _gram(self, geometry: Array) -> Array:
        gram = self.kernel_.profile(geometry)
        return gram if self.kernel_scale_ == 1 else gram / self.kernel_scale_

    def _check_mercer(self, basis: Array) -> None:
        sample = basis[:: len(basis) // _MERCER_ROWS + 1].astype(float)
        self.mercer_shortfall_ = mercer_shortfall(self.kernel_(sample, sample))
        if not self.mercer_shortfall_:
            return
        message = (
            f"The {self.kernel} kernel at gamma={self.kernel_.gamma:g} breaks Mercer's condition: "
            f"its lowest eigenvalue is -{self.mercer_shortfall_:.2g} of its largest."
        )
        if self.needs_mercer:
            raise MercerError(f"{message} {type(self).__name__} needs it to hold.")
        warnings.warn(f"{message} The solution may not be the optimum.", MercerWarning, 3)

    def _combined(self, decisions: Array) -> Array:
        """Binary decisions as one value for two classes, or one value a class for more."""
        if len(self.classes_) == 2:
            return decisions[:, 0]
        if self.multiclass == "ova":
            return decisions
        # Problems by classes, with a 1 for the class on that side of each problem.
        negative, positive = np.eye(len(self.classes_))[np.array(self._pairs()).T]
        votes = (decisions > 0) @ positive + (decisions <= 0) @ negative
        margin = decisions @ (positive - negative)
        # The margins break ties and order rows with equal votes, but can never outweigh a vote.
        return votes + margin / (3 * (np.abs(margin) + 1))


class MercerError(ValueError):
    """A solver that needs a convex problem was given a kernel that does not make one."""


def documented(estimator: Estimator) -> Estimator:
    """Fill in a solver's {shared parameters}, and end its docstring as every solver's ends."""
    text = cleandoc(estimator.__doc__ or "").replace("{shared parameters}", _PARAMETERS)
    estimator.__doc__ = text + _ATTRIBUTES_AND_EXAMPLE.format(name=estimator.__name__)
    return estimator

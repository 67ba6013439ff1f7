"""The parameters and attributes that every solver has, written once for all their docstrings."""

from inspect import cleandoc
from typing import TypeVar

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

_ATTRIBUTES = """\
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
    The number of features seen in training."""


def documented(estimator: Estimator) -> Estimator:
    """Fill in a docstring's {shared parameters} and {shared attributes}."""
    text = cleandoc(estimator.__doc__ or "")
    text = text.replace("{shared parameters}", _PARAMETERS)
    estimator.__doc__ = text.replace("{shared attributes}", _ATTRIBUTES)
    return estimator

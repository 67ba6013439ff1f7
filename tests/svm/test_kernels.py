import numpy as np
import pytest
from scipy.integrate import quad

from metersift.svm import SMOSVM, Kernel, MercerWarning, QuadraticProgramSVM
from metersift.svm.kernels import FAMILIES, mercer_shortfall

ROWS = np.random.default_rng(0).uniform(0, 1, (6, 3))


def fourier(a, b):
    return 5.0 if a == b else np.sin(2.5 * (a - b)) / np.sin((a - b) / 2)


def spline(a, b, over_knots):
    def product(knot):
        return max(a - knot, 0) ** 2 * max(b - knot, 0) ** 2

    return 1 + a * b + (a * b) ** 2 + over_knots(product, [a, b])


def each_feature(one):
    return lambda x, y: np.prod([one(a, b) for a, b in zip(x, y, strict=True)])


DEFINITIONS = {
    "linear": lambda x, y: x @ y,
    "quadratic": lambda x, y: (x @ y + 0.5) ** 2,
    "polynomial": lambda x, y: (x @ y + 0.5) ** 4,
    "rbf": lambda x, y: np.exp(-0.7 * np.sum((x - y) ** 2)),
    "laplace": lambda x, y: np.exp(-0.7 * np.linalg.norm(x - y)),
    "sigmoid": lambda x, y: np.tanh(0.7 * x @ y + 0.5),
    "fourier": each_feature(fourier),
    "spline": each_feature(lambda a, b: spline(a, b, lambda f, _: f(0.25) + f(0.5) + f(0.75))),
    "infinite_spline": each_feature(
        lambda a, b: spline(a, b, lambda f, kinks: quad(f, 0, 1, points=kinks)[0])
    ),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_each_kernel_equals_its_definition(name):
    gram = Kernel(name, gamma=0.7, degree=4, coef0=0.5, order=2, knots=3)(ROWS, ROWS)
    expected = [[DEFINITIONS[name](x, y) for y in ROWS] for x in ROWS]
    np.testing.assert_allclose(gram, expected, atol=1e-7)


@pytest.mark.parametrize("name", FAMILIES)
def test_only_the_sigmoid_breaks_mercers_condition(name):
    rows = np.random.default_rng(0).uniform(0, 1, (40, 3))
    assert (mercer_shortfall(Kernel(name)(rows, rows)) > 0) == (name == "sigmoid")


def test_solvers_say_when_mercers_condition_fails():
    labels = [0, 1] * 3
    with pytest.raises(ValueError, match="Mercer"):
        QuadraticProgramSVM(kernel="sigmoid").fit(ROWS, labels)
    with pytest.warns(MercerWarning):
        SMOSVM(kernel="sigmoid").fit(ROWS, labels)

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs, make_classification
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.estimator_checks import check_estimator

from metersift.svm import SMOSVM, GeneticSVM, LeastSquaresSVM, LowRankSVM, QuadraticProgramSVM
from metersift.svm.exact import dual_objective
from metersift.svm.genetic import evolve_with_parameters
from metersift.svm.kernels import Kernel, _fast_rbf, kernel_expansion
from metersift.svm.machine import Candidate

X, Y = make_classification(120, 5, weights=[0.7], flip_y=0.15, random_state=0)
SIGN, WEIGHT = 2.0 * Y - 1, compute_sample_weight("balanced", Y)
DUAL_SOLVERS = [
    SMOSVM(tol=1e-7),
    QuadraticProgramSVM(method="active_set"),
    QuadraticProgramSVM(method="interior_point"),
]
ALL = [*DUAL_SOLVERS, LeastSquaresSVM(), LowRankSVM(), GeneticSVM(generations=40)]


def fitted(machine, **parameters):
    return clone(machine).set_params(class_weight="balanced", **parameters).fit(X, Y)


def coefficients(machine):
    coef = np.zeros(len(X))
    coef[machine.support_] = machine.dual_coef_[:, 0]
    return coef


@pytest.mark.parametrize("machine", ALL, ids=repr)
def test_scikit_learns_checks(machine):
    results = check_estimator(machine, on_skip=None, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize(
    ("kernel", "C"), [("rbf", 0.1), ("rbf", 100), ("linear", 1), ("spline", 10)]
)
def test_smo_and_both_quadratic_programs_agree(kernel, C):
    machines = [fitted(machine, kernel=kernel, C=C) for machine in DUAL_SOLVERS]
    gram = machines[0].gram_matrix(X)
    objectives = [dual_objective(gram, coefficients(machine)) for machine in machines]
    assert objectives == pytest.approx([objectives[0]] * 3, rel=1e-5)
    for machine in machines[1:]:
        np.testing.assert_allclose(
            machine.decision_function(X), machines[0].decision_function(X), atol=5e-3
        )


@pytest.mark.parametrize("machine", DUAL_SOLVERS, ids=repr)
def test_solutions_satisfy_the_kkt_conditions(machine):
    machine = fitted(machine, C=2)
    share, margin = coefficients(machine) * SIGN / (2 * WEIGHT), SIGN * machine.decision_function(X)
    assert 0 <= share.min() <= share.max() <= 1 + 1e-9
    assert abs(coefficients(machine).sum()) < 1e-5
    assert margin[share < 1 - 1e-4].min() > 1 - 1e-3
    assert margin[share > 1e-4].max() < 1 + 1e-3


@pytest.mark.parametrize(("classes", "multiclass"), [(2, "ovo"), (3, "ovo"), (3, "ova")])
def test_closed_form_leave_one_out_equals_brute_force(classes, multiclass):
    x, y = make_blobs(24, centers=classes, cluster_std=3, random_state=0)
    machine = LeastSquaresSVM(C=3, gamma=0.1, multiclass=multiclass, class_weight={0: 2})
    (closed,) = clone(machine).leave_one_out(x, y, [Candidate(3, 0.1)])
    brute = [
        machine.fit(np.delete(x, row, 0), np.delete(y, row)).decision_function(x[[row]])[0]
        for row in range(len(x))
    ]
    np.testing.assert_allclose(closed, brute, atol=1e-8)


@pytest.mark.parametrize(
    ("name", "wrapper"), [("ovo", OneVsOneClassifier), ("ova", OneVsRestClassifier)]
)
def test_multiclass_equals_scikit_learns(name, wrapper):
    x, y = make_blobs(90, centers=4, cluster_std=2.5, random_state=1)
    ours = SMOSVM(gamma=0.2, tol=1e-7, multiclass=name).fit(x, y).decision_function(x)
    theirs = wrapper(SVC(gamma=0.2, tol=1e-7)).fit(x, y).decision_function(x)
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_the_low_rank_solver_equals_nystroem_and_ridge():
    machine = fitted(LowRankSVM(rank=30), C=2, gamma=0.2)
    features = Nystroem(gamma=0.2, n_components=30).fit(X[machine.landmarks_]).transform(X)
    plain = Ridge(alpha=1 / 2).fit(features, SIGN, sample_weight=WEIGHT).predict(features)
    np.testing.assert_allclose(machine.decision_function(X), plain, atol=5e-3)


@pytest.mark.parametrize("machine", [SMOSVM(tol=1e-7), LeastSquaresSVM(), LowRankSVM()], ids=repr)
def test_shared_work_along_a_grid_equals_separate_fits(machine):
    candidates = [Candidate(C, gamma) for gamma in (0.1, 2) for C in (0.5, 64, 4096)]
    for candidate, shared in zip(
        candidates, clone(machine).decisions_along(X, Y, X[:20] + 0.1, candidates), strict=True
    ):
        alone = clone(machine).set_params(**candidate._asdict()).fit(X, Y)
        np.testing.assert_allclose(shared, alone.decision_function(X[:20] + 0.1), atol=2e-3)


def test_fast_scoring_equals_libsvm():
    reference = SVC(gamma=0.2).fit(X, Y)
    rows = np.random.default_rng(0).normal(size=(3000, 5))
    fast = _fast_rbf(0.2, rows, reference.support_vectors_, reference.dual_coef_.T)[:, 0]
    np.testing.assert_allclose(
        fast + reference.intercept_, reference.decision_function(rows), atol=1e-4
    )


def test_scoring_keeps_double_precision_where_single_would_not_do():
    rows, kernel = np.random.default_rng(0).normal(size=(3000, 5)), Kernel("rbf", 1e-4)
    coef = 1e6 * (SIGN - SIGN.mean())[:, None]
    np.testing.assert_allclose(
        kernel_expansion(kernel, rows, X, coef), kernel(rows, X) @ coef, atol=1e-4
    )


def test_ga_svm_is_feasible_and_reports_its_gap():
    young, old = (fitted(GeneticSVM(generations=count), C=2) for count in (1, 400))
    alpha = coefficients(old) * SIGN
    assert ((alpha >= 0) & (alpha <= 2 * WEIGHT)).all()
    assert abs(alpha @ SIGN) < 1e-9
    gram = old.gram_matrix(X)
    optimum = dual_objective(gram, coefficients(fitted(DUAL_SOLVERS[0], C=2)))
    gap = old.optimality_gap(X, Y)
    assert gap == pytest.approx(1 - dual_objective(gram, alpha * SIGN) / optimum, abs=1e-5)
    assert 0 <= gap < young.optimality_gap(X, Y) / 4


def test_chromosomes_with_c_and_gamma_stay_feasible():
    bounds, rng = np.array([[-2.0, -4], [2, 0]]), np.random.default_rng(0)
    alpha, C, gamma = evolve_with_parameters(
        lambda g: Kernel("rbf", g)(X, X), SIGN, WEIGHT, bounds, 10, 20, rng
    )
    assert 0.25 <= C <= 4
    assert 1 / 16 <= gamma <= 1
    assert ((alpha >= 0) & (alpha <= C * WEIGHT)).all()
    assert abs(alpha @ SIGN) < 1e-9 < alpha.sum()


def test_an_exact_solver_refuses_more_rows_than_it_can_hold():
    with pytest.raises(ValueError, match="at most 1,000 rows"):
        QuadraticProgramSVM().fit(np.zeros((1002, 1)), [0, 1] * 501)

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.datasets import make_circles
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.svm import SVC

from metersift.svm import SMOSVM, Kernel, LowRankSVM
from metersift.svm.labels import class_aware_sample
from metersift.svm.searches import SEARCHES, Space, fisher_criterion
from metersift.svm.tuning import Fold, Tuning

X, Y = make_circles(240, noise=0.15, factor=0.4, random_state=0)
SPLITS = list(KFold(3).split(X))
FOLDS = [Fold(X[train], Y[train], X[held], Y[held]) for train, held in SPLITS]
SPACE = Space((0.25, 4.0, 64.0), (2.0**-9, 2.0**-4, 2.0, 512.0), population=6, generations=3)


def measure(is_fraud, score):
    return {"roc_auc": roc_auc_score(is_fraud, score)}


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_the_training_set_grid_spans_the_rows_own_distances(scale):
    x, y = X[:40] * scale, Y[:40]
    tuning = Tuning(SMOSVM(), [Fold(x, y, x, y)], measure, "roc_auc")
    SEARCHES["training_set_grid"](tuning, SPACE)
    sigma = [(2 * trial.candidate.gamma) ** -0.5 for trial in tuning.trials]
    assert (min(sigma), max(sigma)) == pytest.approx((pdist(x).min(), pdist(x).max()))


@pytest.mark.parametrize("name", SEARCHES)
def test_each_search_finds_a_good_candidate_through_the_mapper(name):
    jobs = []

    def run(title, work, items):
        jobs.append(title)
        return map(work, items)

    tuning = Tuning(SMOSVM(), FOLDS, measure, "roc_auc", run)
    SEARCHES[name](tuning, SPACE)
    assert tuning.best.mean("roc_auc") > 0.95
    assert "cross-validate" in jobs


def test_the_grid_gives_the_scores_of_grid_search_cv():
    tuning = Tuning(SMOSVM(tol=1e-7, class_weight="balanced"), FOLDS, measure, "roc_auc")
    SEARCHES["grid"](tuning, SPACE)
    grid = {"C": SPACE.C, "gamma": SPACE.gamma}
    plain = GridSearchCV(SVC(tol=1e-7, class_weight="balanced"), grid, scoring="roc_auc", cv=SPLITS)
    results = plain.fit(X, Y).cv_results_
    expected = {
        (p["C"], p["gamma"]): s
        for p, s in zip(results["params"], results["mean_test_score"], strict=True)
    }
    assert {t.candidate: t.mean("roc_auc") for t in tuning.trials} == pytest.approx(
        expected, abs=5e-3
    )


def test_fishers_criterion_equals_the_explicit_feature_map():
    x, y = X.T
    mapped = np.column_stack(
        [x * x, y * y, 2**0.5 * x * y, 2**0.5 * x, 2**0.5 * y, np.ones(len(x))]
    )
    first, second = mapped[Y == 0], mapped[Y == 1]
    scatter = sum(((rows - rows.mean(axis=0)) ** 2).sum() for rows in (first, second))
    expected = scatter / ((first.mean(axis=0) - second.mean(axis=0)) ** 2).sum()
    assert fisher_criterion(Kernel("quadratic")(X, X), Y == 0) == pytest.approx(expected)


def test_candidates_that_break_mercers_condition_are_skipped_and_counted():
    tuning = Tuning(LowRankSVM(kernel="sigmoid"), FOLDS, measure, "roc_auc")
    SEARCHES["grid"](tuning, Space((1.0,), (1e-5, 5.0)))
    assert [trial.candidate.gamma for trial in tuning.trials] == [1e-5]
    assert "1 candidates broke Mercer" in tuning.notes[0]


def test_the_row_cap_keeps_a_rare_class_whole():
    labels = np.array([0] * 900 + [1] * 20 + [2] * 80)
    assert np.bincount(labels[class_aware_sample(labels, 120, seed=0)]).tolist() == [50, 20, 50]

"""Searches, scoring and features against plain scikit-learn, on the same real rows."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.svm import SVC

from benchmarks.harness import Cost, examples_in, measured, on_two_threads, read_partition
from metersift.evaluation.metrics import fold_metrics
from metersift.features.statistics import Statistics
from metersift.modelling.assembly import features_of, machine_of
from metersift.modelling.boosting import Blend
from metersift.settings.recipes import load_recipe
from metersift.svm import SMOSVM
from metersift.svm.searches import INDEPENDENT_C, INDEPENDENT_GAMMA, SEARCHES, Space
from metersift.svm.trials import Fold, Tuning

Row = tuple[str, Cost, Cost | str, str]
SEARCH_ROWS, SCORED_ROWS = 2000, 100_000


def solver_rows(data: Path) -> Iterator[Row]:
    examples = examples_in(read_partition(data / "idb")).with_window(12)
    order = np.random.default_rng(0).permutation(len(examples))
    searched, held = examples[order[:SEARCH_ROWS]], examples[order[SEARCH_ROWS:]]
    recipe, y = load_recipe("default"), searched.is_fraud.astype(int)
    features = features_of(recipe)
    x = features.fit_transform(searched.inputs, y).astype(float)
    held_x = features.transform(held.inputs).astype(float)
    splits = list(StratifiedKFold(5, shuffle=True, random_state=0).split(x, y))
    folds = [Fold(x[fit], y[fit], x[rest], y[rest]) for fit, rest in splits]

    grid = {"C": INDEPENDENT_C, "gamma": INDEPENDENT_GAMMA}
    plain = GridSearchCV(SVC(class_weight="balanced"), grid, scoring="roc_auc", cv=splits, n_jobs=2)
    with measured() as baseline:
        plain.fit(x, y)
    results = plain.cv_results_
    plain_cv = {
        tuple(p.values()): s
        for p, s in zip(results["params"], results["mean_test_score"], strict=True)
    }
    plain_auc = roc_auc_score(held.is_fraud, plain.decision_function(held_x))

    def search(machine: object, name: str, metric: str) -> tuple[Tuning, Cost]:
        bench = Tuning(machine, folds, fold_metrics, metric, on_two_threads)
        with measured() as cost:
            SEARCHES[name](bench, Space())
            bench.estimator.set_params(**bench.best.candidate._asdict()).fit(x, y)
        return bench, cost

    def faster(cost: Cost) -> str:
        return f"{baseline.seconds / cost.seconds:.1f} times faster"

    bench, cost = search(machine_of(recipe, y, 0), "grid", recipe.search.metric)
    with measured() as blending:
        blend = Blend(bench.estimator, recipe.blend).fit(x, y)
    cost = Cost(
        cost.seconds + blending.seconds, cost.cpu_seconds + blending.cpu_seconds, cost.peak_gib
    )
    auc, alone = (
        roc_auc_score(held.is_fraud, each.decision_function(held_x))
        for each in (blend, bench.estimator)
    )
    quality = f"held-out AUC {auc:.3f} ({alone:.3f} for its SVM alone) against {plain_auc:.3f}"
    yield "Default recipe's search and fit", cost, baseline, f"{faster(cost)}; {quality}"
    bench, cost = search(SMOSVM(class_weight="balanced"), "halving", "roc_auc")
    shortfall = plain.best_score_ - plain_cv[bench.best.candidate]
    yield (
        "SMO search, halving",
        cost,
        baseline,
        f"{faster(cost)}; choice {shortfall:.4f} below the best",
    )
    bench, cost = search(SMOSVM(class_weight="balanced"), "grid", "roc_auc")
    gaps = [abs(trial.mean("roc_auc") - plain_cv[trial.candidate]) for trial in bench.trials]
    same = f"scores differ by {np.median(gaps):.0e} (median), {max(gaps):.0e} (most)"
    yield "SMO search, exhaustive", cost, baseline, f"{faster(cost)}; {same}"

    rows = np.resize(held_x, (SCORED_ROWS, x.shape[1]))
    ours = SMOSVM(class_weight="balanced", gamma=0.5).fit(x, y)
    reference = SVC(class_weight="balanced", gamma=0.5).fit(x, y)
    with measured() as baseline:
        expected = reference.decision_function(rows)
    with measured() as cost:
        found = ours.decision_function(rows)
    yield (
        "Scoring 100,000 rows",
        cost,
        baseline,
        f"{faster(cost)}; within {np.abs(found - expected).max():.0e}",
    )

    inputs = examples.inputs.iloc[np.resize(order, 500_000)]
    with measured() as cost:
        Statistics().fit_transform(inputs)
    yield (
        "Series features, 12 months",
        cost,
        "",
        f"{len(inputs) / cost.cpu_seconds:,.0f} customers a CPU second",
    )

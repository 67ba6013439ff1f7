"""Searches and scoring beside scikit-learn and scikit-learn-intelex, on the same real rows.

`python -m benchmarks.solvers DATA`. Everything runs on one thread, and ratios are of CPU seconds.
"""

import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.harness import examples_in, print_heading, print_row, read_partition
from metersift.common.arrays import Array
from metersift.common.parallel import in_turn
from metersift.evaluation.examples import Examples
from metersift.evaluation.metrics import fold_metrics
from metersift.features.statistics import Statistics
from metersift.modelling.boosting import Blend
from metersift.modelling.fitting import features_of, fitted_machine
from metersift.modelling.search import search
from metersift.settings.recipes import Recipe, load_recipe
from metersift.svm import SMOSVM
from metersift.svm.searches import INDEPENDENT_C, INDEPENDENT_GAMMA, SEARCHES, Space
from metersift.svm.tuning import Fold, Tuning

Row = tuple[str, str, str, str]
SEARCH_ROWS, SCORED_ROWS = 2000, 100_000
DEFAULT = load_recipe("default")


@dataclass(frozen=True)
class Problem:
    """The rows to search on, and all the others, which judge the model that comes of it."""

    x: Array
    y: Array
    held_x: Array
    held_y: Array

    @property
    def splits(self) -> list[tuple[Array, Array]]:
        return list(StratifiedKFold(5, shuffle=True, random_state=0).split(self.x, self.y))

    @property
    def folds(self) -> list[Fold]:
        x, y = self.x, self.y
        return [Fold(x[fit], y[fit], x[rest], y[rest]) for fit, rest in self.splits]

    def auc(self, model: Any) -> float:
        return roc_auc_score(self.held_y, model.decision_function(self.held_x))


def problem_of(examples: Examples) -> Problem:
    order = np.random.default_rng(0).permutation(len(examples))
    searched, held = examples[order[:SEARCH_ROWS]], examples[order[SEARCH_ROWS:]]
    features, y = features_of(DEFAULT), searched.is_fraud.astype(int)
    x = features.fit_transform(searched.inputs, y).astype(float)
    return Problem(x, y, features.transform(held.inputs).astype(float), held.is_fraud)


def peers() -> dict[str, Any]:
    machines = {"scikit-learn": SVC(class_weight="balanced")}
    try:
        from sklearnex.svm import SVC as IntelSVC
    except ImportError:
        print("scikit-learn-intelex is not installed, so it is left out.", file=sys.stderr)
        return machines
    return machines | {"intelex": IntelSVC(class_weight="balanced", n_jobs=1)}


def timed(work: Callable[..., Any], *arguments: Any, repeats: int = 1) -> tuple[Any, float]:
    """The result, and the median of its CPU seconds. Sampling memory too would add to them."""
    seconds = []
    for _ in range(repeats):
        with threadpool_limits(1):
            start = time.process_time()
            result = work(*arguments)
            seconds.append(time.process_time() - start)
    return result, float(np.median(seconds))


def row(work: str, seconds: float, baselines: dict[str, float], quality: str) -> Row:
    theirs = ", ".join(f"{name} {each:.3g} CPU s" for name, each in baselines.items())
    ratios = " and ".join(f"{each / seconds:.3g}" for each in baselines.values())
    return work, f"{seconds:.3g} CPU s", theirs, f"{ratios} times faster; {quality}"


def _blend(recipe: Recipe, problem: Problem, with_trees: bool) -> Blend:
    best = search(recipe, problem.folds, in_turn, 0, with_trees).best.candidate
    machine = fitted_machine(recipe, best, 0, problem.x, problem.y)
    return Blend(machine, recipe.blend).fit(problem.x, problem.y)


def _smo(name: str, problem: Problem) -> Tuning:
    tuning = Tuning(SMOSVM(class_weight="balanced"), problem.folds, fold_metrics, "roc_auc")
    SEARCHES[name](tuning, Space())
    tuning.estimator.set_params(**tuning.best.candidate._asdict()).fit(problem.x, problem.y)
    return tuning


def search_rows(problem: Problem) -> Iterator[Row]:
    grid = {"C": INDEPENDENT_C, "gamma": INDEPENDENT_GAMMA}
    baselines, searches = {}, {}
    for name, machine in peers().items():
        plain = GridSearchCV(machine, grid, scoring="roc_auc", cv=problem.splits)
        # intelex is fastest in single precision. scikit-learn has only double.
        x = problem.x.astype(np.float32) if name == "intelex" else problem.x
        searches[name], baselines[name] = timed(plain.fit, x, problem.y)
        yield (
            f"GridSearchCV, {name}",
            "",
            f"{baselines[name]:.3g} CPU s",
            f"AUC {problem.auc(plain):.3f}",
        )

    whole_grid = DEFAULT.changed(search={"C": None, "gamma": None})
    for title, recipe, with_trees in (
        ("Default recipe: search and fit", DEFAULT, False),
        ("The same over all 110 points", whole_grid, False),
        ("Default recipe, with its trees cross-validated too", DEFAULT, True),
    ):
        blend, seconds = timed(_blend, recipe, problem, with_trees, repeats=3)
        quality = f"AUC {problem.auc(blend):.3f} ({problem.auc(blend.svm):.3f} for its SVM alone)"
        yield row(title, seconds, baselines, quality)

    results = searches["scikit-learn"].cv_results_
    points = [(each["C"], each["gamma"]) for each in results["params"]]
    plain_cv = dict(zip(points, results["mean_test_score"], strict=True))
    tuning, seconds = timed(_smo, "halving", problem)
    shortfall = max(plain_cv.values()) - plain_cv[tuning.best.candidate]
    yield row("SMO, halving", seconds, baselines, f"its choice {shortfall:.4f} below the best")
    tuning, seconds = timed(_smo, "grid", problem)
    gap = max(abs(trial.mean("roc_auc") - plain_cv[trial.candidate]) for trial in tuning.trials)
    yield row("SMO, every point", seconds, baselines, f"scores within {gap:.0e}")


def scoring_rows(problem: Problem) -> Iterator[Row]:
    """In single precision, as the features come, and as intelex is fastest."""
    x = problem.x.astype(np.float32)
    rows = np.resize(problem.held_x, (SCORED_ROWS, x.shape[1])).astype(np.float32)
    ours = SMOSVM(class_weight="balanced", gamma=0.5).fit(x, problem.y)
    found, seconds = timed(ours.decision_function, rows, repeats=3)
    for name, machine in peers().items():
        machine.set_params(gamma=0.5).fit(x, problem.y)
        repeats = 3 if name == "intelex" else 1
        expected, baseline = timed(machine.decision_function, rows, repeats=repeats)
        gap = np.abs(found - expected).max()
        yield row(f"Scoring {SCORED_ROWS:,} rows", seconds, {name: baseline}, f"within {gap:.0e}")


def solver_rows(data: Path) -> Iterator[Row]:
    examples = examples_in(read_partition(data / "idb")).with_window(12)
    problem = problem_of(examples)
    yield from search_rows(problem)
    yield from scoring_rows(problem)
    inputs = examples.inputs.iloc[np.resize(np.arange(len(examples)), 500_000)]
    _, seconds = timed(Statistics().fit_transform, inputs)
    rate = f"{len(inputs) / seconds:,.0f} customers a CPU second"
    yield "Series features, 12 months", f"{seconds:.3g} CPU s", "", rate


if __name__ == "__main__":
    print_heading("Work", "metersift", "Baseline", "Result")
    for cells in solver_rows(Path(sys.argv[1])):
        print_row(*cells)

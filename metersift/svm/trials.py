"""The one mechanism by which every search tries its candidates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, product
from typing import Any

import numpy as np
from sklearn.base import clone

from metersift.common.arrays import Array
from metersift.common.parallel import Mapper, in_turn
from metersift.evaluation.metrics import fold_metrics
from metersift.svm.labels import class_aware_sample, fraud_score, is_fraud
from metersift.svm.machine import Candidate, MercerError

_FEWEST_JOBS = 8


@dataclass(frozen=True)
class Fold:
    """Features fitted on the training rows alone. Without held-out rows: leave one out."""

    x: Array
    y: Array
    held_x: Array | None = None
    held_y: Array | None = None


@dataclass(frozen=True)
class Trial:
    """A candidate's metrics in each fold, trained on a `share` of the rows."""

    candidate: Candidate
    metrics: dict[str, Array]
    share: float = 1.0

    def mean(self, metric: str) -> float:
        return float(np.mean(self.metrics[metric]))


@dataclass(frozen=True)
class Bench:
    """Tries candidates on folds through `run`, and keeps every trial and remark."""

    estimator: Any
    folds: Sequence[Fold]
    metric: str
    run: Mapper = in_turn
    seed: int = 0
    trials: list[Trial] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def merit(self, trial: Trial) -> float:
        return trial.mean(self.metric)

    @property
    def best(self) -> Trial:
        return max((trial for trial in self.trials if trial.share == 1), key=self.merit)

    def evaluate(self, candidates: Sequence[Candidate], share: float = 1.0) -> list[Trial]:
        """Trials of the candidates that the solver can take. None is ever run twice."""
        done = {trial.candidate for trial in self.trials if trial.share == share}
        new = sorted(set(candidates) - done, key=lambda each: (each.gamma or 0, each.C))
        by_gamma = [list(group) for _, group in groupby(new, lambda each: each.gamma)]
        if len(by_gamma) == 1 and len(self.folds) == 1:
            by_gamma = [[each] for each in new]
        # A job is one fold and several gammas, which share its distances.
        splits = min(-(-_FEWEST_JOBS // len(self.folds)), len(by_gamma))
        lots = [by_gamma[start::splits] for start in range(splits)]
        jobs = [
            _Job(self.estimator, f, lot, share, self.seed) for f, lot in product(self.folds, lots)
        ]
        found: dict[Candidate, list[dict[str, float]]] = {each: [] for each in new}
        for results in self.run("cross-validate", _Job.metrics, jobs):
            for candidate, metrics in results.items():
                found[candidate].append(metrics)
        self.trials.extend(
            Trial(candidate, {name: np.array([f[name] for f in folds]) for name in folds[0]}, share)
            for candidate, folds in found.items()
            if len(folds) == len(self.folds)
        )
        if refused := sum(len(folds) < len(self.folds) for folds in found.values()):
            self.notes.append(f"{refused} candidates broke Mercer's condition and were skipped.")
        wanted = set(candidates)
        return [t for t in self.trials if t.share == share and t.candidate in wanted]


@dataclass(frozen=True)
class _Job:
    estimator: Any
    fold: Fold
    by_gamma: list[list[Candidate]]
    share: float
    seed: int

    def metrics(self) -> dict[Candidate, dict[str, float]]:
        truth = is_fraud(self.fold.y if self.fold.held_y is None else self.fold.held_y)
        results = {}
        remaining = self.by_gamma
        while remaining:
            machine = clone(self.estimator)
            candidates = [each for group in remaining for each in group]
            try:
                for candidate, decision in zip(
                    candidates, self._decisions(machine, candidates), strict=True
                ):
                    results[candidate] = fold_metrics(
                        truth, fraud_score(decision, machine.classes_)
                    )
                break
            except MercerError:
                remaining = [group for group in remaining if group[0] not in results][1:]
        return results

    def _decisions(self, machine: Any, candidates: list[Candidate]) -> Iterator[Array]:
        x, y = self.fold.x, self.fold.y
        if self.fold.held_x is None:
            return machine.leave_one_out(x, y, candidates)
        if self.share < 1:
            rows = class_aware_sample(y, round(self.share * len(y)), self.seed)
            # The total penalty stays the same, so that a candidate means the same on a sample.
            candidates = [Candidate(each.C * len(y) / len(rows), each.gamma) for each in candidates]
            x, y = x[rows], y[rows]
        return machine.decisions_along(x, y, self.fold.held_x, candidates)

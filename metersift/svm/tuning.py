"""Cross-validation of candidates for (C, γ), which every search goes through."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from math import ceil
from typing import Any

import numpy as np
from sklearn.base import clone

from metersift.svm.kernels import Array
from metersift.svm.labels import class_aware_sample, fraud_score, is_fraud
from metersift.svm.machine import Candidate, MercerError

Metrics = Mapping[str, float]
# From which rows are frauds, and their scores.
Measure = Callable[[Array, Array], Metrics]
# Like `map`, after a name for the work. It may use other threads or machines.
Mapper = Callable[[str, Callable[[Any], Any], Iterable[Any]], Iterator[Any]]

_FEWEST_JOBS = 8


@dataclass(frozen=True)
class Fold:
    """Features fitted on the training rows alone. Without held-out rows: leave one out."""

    x: Array
    y: Array
    held_x: Array | None = None
    held_y: Array | None = None

    @property
    def is_fraud(self) -> Array:
        """For the rows that are judged."""
        return is_fraud(self.y if self.held_y is None else self.held_y)


@dataclass(frozen=True)
class Trial:
    """A candidate's metrics in each fold, trained on a `share` of the rows."""

    candidate: Candidate
    metrics: dict[str, Array]
    share: float = 1.0

    @classmethod
    def of(cls, candidate: Candidate, by_fold: Sequence[Metrics], share: float = 1.0) -> "Trial":
        metrics = {name: np.array([fold[name] for fold in by_fold]) for name in by_fold[0]}
        return cls(candidate, metrics, share)

    def mean(self, metric: str) -> float:
        return float(np.mean(self.metrics[metric]))


@dataclass(frozen=True)
class Tuning:
    """A search in progress: it cross-validates candidates, and keeps every trial and remark.

    Attributes:
        estimator: What is tuned. It has `decisions_along`, as every `KernelMachine` has.
        folds: The rows to train and judge on.
        measure: Gives a fold's metrics.
        metric: The one of them to maximise.
        run: Does the work.
    """

    estimator: Any
    folds: Sequence[Fold]
    measure: Measure
    metric: str
    run: Mapper = lambda _name, work, items: map(work, items)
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
        jobs = [
            _Job(self.estimator, fold, self.measure, lot, share, self.seed)
            for fold in self.folds
            for lot in self._lots(new)
        ]
        by_fold: dict[Candidate, list[Metrics]] = {each: [] for each in new}
        for results in self.run("cross-validate", _Job.metrics, jobs):
            for candidate, metrics in results.items():
                by_fold[candidate].append(metrics)
        whole = [each for each in new if len(by_fold[each]) == len(self.folds)]
        self.trials.extend(Trial.of(each, by_fold[each], share) for each in whole)
        if refused := len(new) - len(whole):
            self.notes.append(f"{refused} candidates broke Mercer's condition and were skipped.")
        wanted = set(candidates)
        return [t for t in self.trials if t.share == share and t.candidate in wanted]

    def _lots(self, candidates: list[Candidate]) -> list[list[list[Candidate]]]:
        """Each lot is a fold's job: several gammas, which share its distances, with their Cs.

        There are only as many lots as it takes to keep the workers busy.
        """
        by_gamma = [list(group) for _, group in groupby(candidates, lambda each: each.gamma)]
        if len(by_gamma) == 1 and len(self.folds) == 1:
            by_gamma = [[each] for each in candidates]
        count = min(ceil(_FEWEST_JOBS / len(self.folds)), len(by_gamma))
        return [by_gamma[start::count] for start in range(count)]


@dataclass(frozen=True)
class _Job:
    estimator: Any
    fold: Fold
    measure: Measure
    by_gamma: list[list[Candidate]]
    share: float
    seed: int

    def metrics(self) -> dict[Candidate, Metrics]:
        results = {}
        remaining = self.by_gamma
        while remaining:
            machine = clone(self.estimator)
            candidates = [each for group in remaining for each in group]
            decisions = self._decisions(machine, candidates)
            try:
                for candidate, decision in zip(candidates, decisions, strict=True):
                    score = fraud_score(decision, machine.classes_)
                    results[candidate] = self.measure(self.fold.is_fraud, score)
                break
            except MercerError:
                # The first gamma without results is the one at fault: go on from the next.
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

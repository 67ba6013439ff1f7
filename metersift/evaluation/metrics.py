"""How well scores rank frauds first and probabilities hold, with 95 % bootstrap intervals.

A search or a bootstrap asks for these figures thousands of times, so they share one sort.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from metersift.common.arrays import Array, continues

TOP_SHARES = {f"hit_rate_top_{percent}pct": percent / 100 for percent in (1, 5, 10)}
RESAMPLES = 300


class Ranking:
    """Frauds and rows at each distinct score, best first. Tied rows count alike."""

    def __init__(self, is_fraud: Array, score: Array) -> None:
        self._order = np.argsort(-score, kind="stable")
        self._is_fraud = np.asarray(is_fraud)[self._order]
        self._firsts = np.flatnonzero(~continues(score[self._order]))

    def metrics(
        self, weight: Array | None = None, tops: dict[str, float] | None = None
    ) -> dict[str, float]:
        """AUC, average precision, and the hit rate in each top share. NaN with one class."""
        weight = np.ones(len(self._order)) if weight is None else weight[self._order]
        rows = np.add.reduceat(weight, self._firsts)
        frauds = np.add.reduceat(weight * self._is_fraud, self._firsts)
        seen, found = np.cumsum(rows), np.cumsum(frauds)
        metrics = {"roc_auc": np.nan, "average_precision": np.nan}
        if 0 < found[-1] < seen[-1]:
            pairs = found[-1] * (seen[-1] - found[-1])
            metrics["roc_auc"] = float((rows - frauds) @ (found - frauds / 2) / pairs)
            metrics["average_precision"] = float(frauds @ (found / np.maximum(seen, 1)) / found[-1])
        for name, share in (tops or {}).items():
            visits = np.clip(round(share * seen[-1]), 1, seen[-1])
            metrics[name] = float(np.interp(visits, [0, *seen], [0, *found]) / visits)
        return metrics


def ranking_figure(metrics: Mapping[str, float]) -> float:
    """The mean of ROC AUC and average precision, by which searches and promotion judge."""
    return (metrics["roc_auc"] + metrics["average_precision"]) / 2


def fold_metrics(is_fraud: Array, score: Array) -> dict[str, float]:
    """Ranking figures, and the papers' accuracy and hit rate, where a positive score flags."""
    metrics = Ranking(is_fraud, score).metrics()
    is_flagged = score > 0

    def rate_flagged(rows: Array) -> float:
        return float(is_flagged[rows].mean()) if rows.any() else 0.0

    return metrics | {
        "ranking": ranking_figure(metrics),
        "accuracy": float(np.mean(is_flagged == is_fraud)),
        "balanced_accuracy": float(1 + rate_flagged(is_fraud) - rate_flagged(~is_fraud)) / 2,
        "hit_rate": float(is_fraud[is_flagged].mean()) if is_flagged.any() else 0.0,
    }


def ranking_metrics(is_fraud: Array, score: Array) -> dict[str, float]:
    return Ranking(is_fraud, score).metrics(tops=TOP_SHARES)


def calibration_metrics(
    is_fraud: Array, probability: Array, weight: Array | None = None
) -> dict[str, float]:
    rate = float(np.average(is_fraud, weights=weight))
    return {
        "fraud_rate": rate,
        "mean_probability": float(np.average(probability, weights=weight)),
        "brier": float(np.average((probability - is_fraud) ** 2, weights=weight)),
        "brier_of_constant": rate * (1 - rate),
    }


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    @property
    def is_beyond_noise(self) -> bool:
        """For a difference: whether its interval leaves out zero."""
        return self.low > 0 or self.high < 0


@dataclass(frozen=True)
class AucLead:
    """`lead` is the ROC AUC of `first` less that of `second`, on the same rows."""

    first: str
    second: str
    lead: Estimate


def row_weights(ids: pd.Series, seed: int, resamples: int = RESAMPLES) -> Iterator[Array]:
    """How often each row counts: once in the data as they are, and then in each resample.

    Customers are drawn, not rows, since one customer's visits are not independent.
    """
    customer, known = pd.factorize(ids)
    rng = np.random.default_rng(seed)
    yield np.ones(len(ids))
    for _ in range(resamples):
        drawn = rng.integers(len(known), size=len(known))
        yield np.bincount(drawn, minlength=len(known))[customer]


def estimate_of(values: ArrayLike) -> Estimate | None:
    """A figure with its interval, from its value under each of `row_weights`. None if undefined."""
    value, *resampled = np.asarray(values, float)
    if np.isnan(value) or np.isnan(resampled).all():
        return None
    low, high = np.nanpercentile(resampled, [2.5, 97.5])
    return Estimate(float(value), float(low), float(high))


def auc_lead(
    first: str, second: str, scores: Mapping[str, Array], visits: pd.DataFrame, seed: int
) -> AucLead | None:
    """How far one of the `scores` leads another, by a paired bootstrap. None with one class."""
    is_fraud = (visits["outcome"] == "fraud").to_numpy()
    ahead, behind = Ranking(is_fraud, scores[first]), Ranking(is_fraud, scores[second])
    lead = estimate_of(
        [
            ahead.metrics(weight)["roc_auc"] - behind.metrics(weight)["roc_auc"]
            for weight in row_weights(visits["customer_id"], seed)
        ]
    )
    return AucLead(first, second, lead) if lead else None

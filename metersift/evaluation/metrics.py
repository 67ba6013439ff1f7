"""How well scores rank frauds first, and how well probabilities hold.

A search or a bootstrap asks for these thousands of times, so they share one sort.
"""

import numpy as np

from metersift.common.arrays import Array, continues

TOP_SHARES = (0.01, 0.05, 0.10)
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


def top_shares() -> dict[str, float]:
    return {f"hit_rate_top_{share * 100:.0f}pct": share for share in TOP_SHARES}


def fold_metrics(is_fraud: Array, score: Array) -> dict[str, float]:
    """With the papers' accuracy and hit rate, for which a positive score flags a customer."""
    metrics = Ranking(is_fraud, score).metrics()
    is_flagged = score > 0

    def rate_flagged(rows: Array) -> float:
        return float(is_flagged[rows].mean()) if rows.any() else 0.0

    return metrics | {
        "ranking": (metrics["roc_auc"] + metrics["average_precision"]) / 2,
        "accuracy": float(np.mean(is_flagged == is_fraud)),
        "balanced_accuracy": float(1 + rate_flagged(is_fraud) - rate_flagged(~is_fraud)) / 2,
        "hit_rate": float(is_fraud[is_flagged].mean()) if is_flagged.any() else 0.0,
    }


def ranking_metrics(is_fraud: Array, score: Array) -> dict[str, float]:
    return Ranking(is_fraud, score).metrics(tops=top_shares())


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


def wilson_interval(hits: int, trials: int) -> tuple[float, float]:
    """The 95 % interval of a rate, which stays sensible for a handful of visits."""
    z = 1.96
    centre = hits + z * z / 2
    reach = z * np.sqrt(hits * (trials - hits) / trials + z * z / 4)
    scale = trials + z * z
    return max(float(centre - reach), 0) / scale, float(centre + reach) / scale

"""A backtest's predictions as figures with intervals: overall, and by month, zone and tariff."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.evaluation.metrics import RESAMPLES, Ranking, calibration_metrics, top_shares

_FEWEST_ROWS_A_SLICE = 30


def scorecard(
    predictions: pd.DataFrame, baselines: Sequence[str], capacity: int, seed: int
) -> dict[str, Any]:
    """`predictions` has a `score_NAME` column for each baseline, beside the model's `score`."""
    rows = predictions.assign(month=predictions["inspected_on"].dt.strftime("%Y-%m"))
    scores = {"model": "score"} | {name: f"score_{name}" for name in baselines}
    populations = {"all": rows, "located": rows[rows["zone"].notna()]}
    card: dict[str, Any] = {
        name: _summary(each, scores, capacity, seed, RESAMPLES)
        for name, each in populations.items()
        if len(each)
    }
    for key in ("month", "zone", "tariff"):
        card[f"by_{key}"] = {
            name: _summary(each, scores, capacity, seed, RESAMPLES // 3)
            for name, each in rows.groupby(rows[key].fillna("(none)"))
            if len(each) >= _FEWEST_ROWS_A_SLICE
        }
    return card


def _summary(
    rows: pd.DataFrame, scores: dict[str, str], capacity: int, seed: int, resamples: int
) -> dict[str, Any]:
    is_fraud = (rows["outcome"] == "fraud").to_numpy()
    customer, ids = pd.factorize(rows["customer_id"])
    rng = np.random.default_rng(seed)
    rankings = {name: Ranking(is_fraud, rows[column].to_numpy()) for name, column in scores.items()}
    is_visited = {
        name: (rows.groupby("month")[column].rank("first", ascending=False) <= capacity).to_numpy()
        for name, column in scores.items()
    }
    probability = rows["probability"].to_numpy()

    def measure(weight: Array) -> dict[str, dict[str, float]]:
        figures = {name: each.metrics(weight, top_shares()) for name, each in rankings.items()}
        for name, visited in is_visited.items():
            visits = weight * visited
            figures[name]["hit_rate_at_capacity"] = visits @ is_fraud / max(visits.sum(), 1)
        figures["model"] |= calibration_metrics(is_fraud, probability, weight)
        return figures

    # Customers are resampled, not rows, and every ranking is judged on the same resamples.
    draws = (rng.integers(len(ids), size=len(ids)) for _ in range(resamples))
    resampled = [measure(np.bincount(draw, minlength=len(ids))[customer]) for draw in draws]
    summary: dict[str, Any] = {"inspections": len(rows), "frauds": int(is_fraud.sum())}
    for name, figures in measure(np.ones(len(rows))).items():
        summary[name] = {
            metric: _estimate(value, np.array([each[name][metric] for each in resampled]))
            for metric, value in figures.items()
        }
    return summary


def _estimate(value: float, resampled: Array) -> dict[str, float] | None:
    if np.isnan(value) or np.isnan(resampled).all():
        return None
    low, high = np.nanpercentile(resampled, [2.5, 97.5])
    return {"value": float(value), "low": float(low), "high": float(high)}

"""A backtest's predictions as figures with intervals: overall, and by month, zone and tariff."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, numbers, ratio
from metersift.evaluation.metrics import (
    RESAMPLES,
    TOP_SHARES,
    AucLead,
    Estimate,
    Ranking,
    auc_lead,
    calibration_metrics,
    estimate_of,
    row_weights,
)

MODEL, OWN_LIST = "model", "against"
_FEWEST_ROWS_A_SLICE = 30

Figures = Mapping[str, Estimate | None]


@dataclass(frozen=True)
class Summary:
    """Each ranking's figures on some of the inspections, by the ranking's name.

    `within_capacity` counts the inspections that fit each month's capacity.
    """

    inspections: int
    frauds: int
    within_capacity: int
    rankings: Mapping[str, Figures]

    def best_at(self, metric: str) -> list[str]:
        """The rankings with the highest figure, to three decimals; none if they all tie."""
        values = {
            name: round(estimate.value, 3)
            for name, figures in self.rankings.items()
            if (estimate := figures[metric])
        }
        best = [name for name, value in values.items() if value == max(values.values())]
        return best if len(best) < len(values) else []


@dataclass(frozen=True)
class ListComparison:
    """The model beside the utility's own list, each making the same `visits`.

    In no month are those more than the list names, so it is never filled up with other customers.

    The figures are `hit_rate`, `recovered_kwh` and `roc_auc`. `difference` is the model's less the
    list's.
    """

    listed_inspections: int
    visits: int
    model: Figures
    own_list: Figures
    difference: Figures


@dataclass(frozen=True)
class Scorecard:
    """A backtest's figures.

    `contests` sets the model against its best rival, and `duel` against the utility's own list.
    `populations` and `contests` are for 'all' customers and, if any have a zone, the 'located'.
    """

    capacity: int
    populations: Mapping[str, Summary]
    slices: Mapping[str, Mapping[str, Summary]]
    contests: Mapping[str, AucLead]
    duel: ListComparison | None


def scores_in(predictions: pd.DataFrame) -> dict[str, Array]:
    """The model's `score`, and each rival's `score_NAME`."""
    rivals = predictions.filter(regex="^score_")
    return {MODEL: predictions["score"].to_numpy()} | {
        name.removeprefix("score_"): score.to_numpy() for name, score in rivals.items()
    }


def scorecard(predictions: pd.DataFrame, capacity: int, seed: int) -> Scorecard:
    rows = predictions.assign(month=predictions["inspected_on"].dt.strftime("%Y-%m"))
    populations, contests = {}, {}
    for name, members in {"all": rows, "located": rows[rows["zone"].notna()]}.items():
        if len(members):
            populations[name] = _summary(members, capacity, seed, RESAMPLES)
            if decided := _against_best_rival(members, populations[name], seed):
                contests[name] = decided
    slices = {
        key: {
            name: _summary(members, capacity, seed, RESAMPLES // 3)
            for name, members in rows.groupby(rows[key].fillna("(none)"))
            if len(members) >= _FEWEST_ROWS_A_SLICE
        }
        for key in ("month", "zone", "tariff")
    }
    duel = _against_own_list(rows, capacity, seed) if OWN_LIST in scores_in(rows) else None
    return Scorecard(capacity, populations, slices, contests, duel)


def _chance_of_visit(score: Array, month: pd.Series, capacity: int | Array) -> Array:
    """1 among each month's top `capacity`, and 0 below. Tied rows share the last places."""
    by_month = pd.Series(score).groupby(month.to_numpy())
    first, last = (by_month.rank(end, ascending=False).to_numpy() for end in ("min", "max"))
    return np.asarray(np.clip((capacity - first + 1) / (last - first + 1), 0, 1))


def _summary(rows: pd.DataFrame, capacity: int, seed: int, resamples: int) -> Summary:
    is_fraud = (rows["outcome"] == "fraud").to_numpy()
    probability = rows["probability"].to_numpy()

    def figures_of(name: str, score: Array) -> Figures:
        ranking = Ranking(is_fraud, score)
        visited = _chance_of_visit(score, rows["month"], capacity)
        # Past its last name a list ranks nobody, and has no hit rate.
        is_ranked = (score > 0) | (name != OWN_LIST)
        is_too_short = {top: is_ranked.mean() < share for top, share in TOP_SHARES.items()}
        is_too_short["hit_rate_at_capacity"] = visited[~is_ranked].any()
        measured = []
        for weight in row_weights(rows["customer_id"], seed, resamples):
            figures = ranking.metrics(weight, TOP_SHARES)
            figures["hit_rate_at_capacity"] = _hit_rate(weight * visited, is_fraud)
            if name == MODEL:
                figures |= calibration_metrics(is_fraud, probability, weight)
            measured.append(figures)
        unknown = {metric: None for metric, is_short in is_too_short.items() if is_short}
        return {**_estimates(pd.DataFrame(measured)), **unknown}

    rankings = {name: figures_of(name, score) for name, score in scores_in(rows).items()}
    within_capacity = int(rows["month"].value_counts().clip(upper=capacity).sum())
    return Summary(len(rows), int(is_fraud.sum()), within_capacity, rankings)


def _against_best_rival(rows: pd.DataFrame, summary: Summary, seed: int) -> AucLead | None:
    """The model and its best rival, the better of them first."""
    auc = {name: e.value for name, each in summary.rankings.items() if (e := each["roc_auc"])}
    if not auc:
        return None
    rival = max((name for name in auc if name != MODEL), key=auc.__getitem__)
    first, second = (MODEL, rival) if auc[MODEL] >= auc[rival] else (rival, MODEL)
    return auc_lead(first, second, scores_in(rows), rows, seed)


def _against_own_list(rows: pd.DataFrame, capacity: int, seed: int) -> ListComparison:
    scores = scores_in(rows)
    is_fraud = (rows["outcome"] == "fraud").to_numpy()
    recovered = numbers(rows, "recovered_kwh")
    # With no figure recorded at all, the energy stays unknown instead of coming to 0.
    kwh = recovered if np.isnan(recovered).all() else np.nan_to_num(recovered)
    # Given all of a month's inspections to make, any two rankings would tie.
    is_listed = pd.Series(scores[OWN_LIST] > 0).groupby(rows["month"].to_numpy())
    half = np.ceil(is_listed.transform("size") / 2)
    visits = np.minimum(is_listed.transform("sum"), half).clip(upper=capacity).to_numpy()
    visited = {
        name: _chance_of_visit(scores[name], rows["month"], visits) for name in (MODEL, OWN_LIST)
    }

    def measured(name: str) -> pd.DataFrame:
        ranking = Ranking(is_fraud, scores[name])
        return pd.DataFrame(
            {
                "hit_rate": _hit_rate(weight * visited[name], is_fraud),
                "recovered_kwh": (weight * visited[name]) @ kwh,
                "roc_auc": ranking.metrics(weight)["roc_auc"],
            }
            for weight in row_weights(rows["customer_id"], seed)
        )

    model, own_list = measured(MODEL), measured(OWN_LIST)
    return ListComparison(
        listed_inspections=int((scores[OWN_LIST] > 0).sum()),
        visits=round(visited[MODEL].sum()),
        model=_estimates(model),
        own_list=_estimates(own_list),
        difference=_estimates(model - own_list),
    )


def _hit_rate(visits: Array, is_fraud: Array) -> float:
    return float(ratio(visits @ is_fraud, visits.sum()))


def _estimates(measured: pd.DataFrame) -> Figures:
    return {metric: estimate_of(values) for metric, values in measured.items()}

"""Replaying history, and writing up how the model would have done."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from metersift.common.errors import UsageError
from metersift.common.months import Month
from metersift.evaluation.examples import Examples
from metersift.evaluation.scorecard import scorecard
from metersift.modelling.backtest import BASELINES, Refit, default_period, replay
from metersift.reports.charts import ranking_curves
from metersift.reports.pages import render
from metersift.settings.recipes import Recipe
from metersift.stages.job import Job, log
from metersift.tracking.experiments import recipe_params
from metersift.tracking.tracker import BACKTESTS


def months_to_replay(examples: Examples, first: Month | None, last: Month | None) -> list[Month]:
    usual_first, usual_last = default_period(examples)
    first, last = first or usual_first, last or usual_last
    if first > last:
        raise UsageError(f"The backtest would start in {first} and end in {last}.", "Check --from.")
    return first.through(last)


def replay_history(
    job: Job, recipe: Recipe, examples: Examples, months: list[Month], refit: Refit
) -> pd.DataFrame:
    log.info("Replaying %s to %s, refit %s.", months[0], months[-1], refit)
    return replay(recipe, examples, months, refit, job.settings, job.run)


def measure(
    job: Job, predictions: pd.DataFrame, recipe: Recipe, months: list[Month], refit: Refit
) -> dict[str, Any]:
    capacity = job.settings.queue.capacity
    facts = {"recipe": recipe.name, "from": str(months[0]), "to": str(months[-1]), "refit": refit}
    return (
        facts
        | {"capacity": capacity}
        | scorecard(predictions, BASELINES, capacity, job.settings.train.seed)
    )


def write_backtest(
    job: Job, recipe: Recipe, predictions: pd.DataFrame, card: dict[str, Any], out: Path
) -> None:
    is_fraud = (predictions["outcome"] == "fraud").to_numpy()
    scores = {"model": predictions["score"]} | {n: predictions[f"score_{n}"] for n in BASELINES}
    has_both = 0 < is_fraud.sum() < len(is_fraud)
    curves = ranking_curves(is_fraud, scores, predictions["probability"]) if has_both else None
    files = {
        "metrics.json": json.dumps(card, indent=1),
        "report.html": render("backtest.html", card=card, rankings=list(scores), curves=curves),
    }
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    predictions.to_parquet(out / "predictions.parquet", index=False)
    for name, text in files.items():
        (out / name).write_text(text, encoding="utf-8")

    period = {key: card[key] for key in ("from", "to", "refit")}
    metrics = {
        f"{population}/{ranking}_{metric}": estimate["value"]
        for population in ("all", "located")
        for ranking in scores
        for metric, estimate in card.get(population, {}).get(ranking, {}).items()
        if estimate
    }
    name = f"{recipe.name} {card['from']} to {card['to']}"
    with job.tracker.run(BACKTESTS, name, {"kind": "backtest", "recipe": recipe.name}) as run:
        run.log(recipe_params(recipe) | period, metrics)
        run.trace_to(list(job.dataset.deliveries))
        run.attach(files)
    log.info("Report: %s", out / "report.html")

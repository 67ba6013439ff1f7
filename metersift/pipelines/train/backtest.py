"""Replaying history, and writing up how the model would have done."""

from pathlib import Path

import pandas as pd

from metersift.common.arrays import days_of, month_of
from metersift.common.errors import UsageError
from metersift.common.months import Month
from metersift.evaluation.examples import Examples
from metersift.evaluation.own_list import scores_of
from metersift.evaluation.scorecard import OWN_LIST, scorecard
from metersift.language import Language
from metersift.modelling.backtest import Backtest, Refit, default_period, replay
from metersift.pipelines.job import Job, log
from metersift.reports.backtest_report import backtest_report, metrics_json
from metersift.settings.recipes import Recipe
from metersift.store.files import write_text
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


def with_own_list(predictions: pd.DataFrame, own_list: pd.DataFrame) -> pd.DataFrame:
    months = month_of(days_of(predictions["inspected_on"]))
    scores = scores_of(own_list, predictions["customer_id"], months)
    if not scores.any():
        raise UsageError(
            "Nobody on your list was inspected in these months, so it cannot be judged.",
            "Check its customer ids and months, or choose others with --from and --to.",
        )
    return predictions.assign(**{f"score_{OWN_LIST}": scores})


def measure(
    job: Job,
    predictions: pd.DataFrame,
    recipe: Recipe,
    months: list[Month],
    refit: Refit,
    against: str | None = None,
) -> Backtest:
    card = scorecard(predictions, job.settings.queue.capacity, job.settings.train.seed)
    return Backtest(recipe.name, months[0], months[-1], refit, against and Path(against).name, card)


def write_backtest(
    job: Job, recipe: Recipe, predictions: pd.DataFrame, backtest: Backtest, out: Path
) -> None:
    language = Language(job.settings.language)
    files = {
        "metrics.json": metrics_json(backtest),
        "report.html": backtest_report(backtest, predictions, language),
    }
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    predictions.to_parquet(out / "predictions.parquet", index=False)
    for name, text in files.items():
        write_text(out / name, text)

    period = {"from": backtest.first, "to": backtest.last, "refit": backtest.refit}
    metrics = {
        f"{population}/{ranking}_{metric}": estimate.value
        for population, summary in backtest.card.populations.items()
        for ranking, figures in summary.rankings.items()
        for metric, estimate in figures.items()
        if estimate
    }
    name = f"{recipe.name} {backtest.first} to {backtest.last}"
    with job.tracker.run(BACKTESTS, name, {"kind": "backtest", "recipe": recipe.name}) as run:
        run.log(recipe_params(recipe) | period, metrics)
        run.trace_to(list(job.dataset.deliveries))
        run.attach(files)
    log.info("Report: %s", out / "report.html")

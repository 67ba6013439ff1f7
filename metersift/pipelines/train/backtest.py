"""Replaying history, and writing up how the model would have done."""

from pathlib import Path

import pandas as pd

from metersift.common.arrays import days_of, month_of
from metersift.common.errors import UsageError
from metersift.common.months import Month
from metersift.evaluation.examples import Examples
from metersift.evaluation.own_list import scores_of
from metersift.evaluation.scorecard import OWN_LIST, scorecard
from metersift.modelling.backtest import Backtest, Refit, default_period, replay
from metersift.pipelines.job import Job, log
from metersift.pipelines.results.pilot import own_list_in
from metersift.pipelines.train.leaks import examples_without_leaks
from metersift.reports.backtest import backtest_report, metrics_json
from metersift.settings.recipes import Recipe
from metersift.store.files import write_text
from metersift.tracking.experiments import recipe_params
from metersift.tracking.tracker import BACKTESTS


def run_backtest(
    job: Job,
    recipe: Recipe,
    first: Month | None = None,
    last: Month | None = None,
    refit: Refit = "quarterly",
    against: str | None = None,
    out: Path | None = None,
) -> Backtest:
    """Judges a recipe on past months, beside the baselines and the list in the file `against`."""
    settings = job.settings
    own_list = own_list_in(job.workspace / against, settings) if against else None
    examples, _ = examples_without_leaks(job, last, recipe.functions)
    months = _months_to_replay(examples, first, last)
    log.info("Replaying %s to %s, refit %s.", months[0], months[-1], refit)
    predictions = job.step(replay, recipe, examples, months, refit, settings, job.run)
    if own_list is not None:
        predictions = with_own_list(predictions, own_list)
    card = job.step(scorecard, predictions, settings.queue.capacity, settings.train.seed)
    list_name = against and Path(against).name
    backtest = Backtest(recipe.name, months[0], months[-1], refit, list_name, card)
    folder = out or job.workspace / "reports" / f"backtest-{recipe.name}"
    job.io_step(_write_backtest, job, recipe, predictions, backtest, folder)
    return backtest


def _months_to_replay(examples: Examples, first: Month | None, last: Month | None) -> list[Month]:
    usual_first, usual_last = default_period(examples)
    first, last = first or usual_first, last or usual_last
    if first > last:
        raise UsageError(f"The backtest would start in {first} and end in {last}.", "Check --from.")
    return first.through(last)


def with_own_list(predictions: pd.DataFrame, own_list: pd.DataFrame) -> pd.DataFrame:
    months = month_of(days_of(predictions["inspected_on"]))
    scores = scores_of(own_list, predictions["customer_id"], months)
    if not scores.any():
        raise UsageError(
            "Nobody on your list was inspected in these months, so it cannot be judged.",
            "Check its customer ids and months, or choose others with --from and --to.",
        )
    return predictions.assign(**{f"score_{OWN_LIST}": scores})


def _write_backtest(
    job: Job, recipe: Recipe, predictions: pd.DataFrame, backtest: Backtest, out: Path
) -> None:
    language = job.language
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

from pathlib import Path

from metersift.common.months import Month
from metersift.modelling.backtest import Backtest, Refit
from metersift.pipelines.results.pilot import own_list_in
from metersift.pipelines.train.backtest import months_to_replay, with_own_list
from metersift.settings.recipes import load_recipe
from metersift.tasks.backtesting import measure, replay_history, write_backtest
from metersift.tasks.flows import job_flow
from metersift.tasks.job import started
from metersift.tasks.training import build_examples


@job_flow
def backtest(
    first: str | None = None,
    last: str | None = None,
    recipe: str | None = None,
    refit: Refit = "quarterly",
    out: str | None = None,
    workspace: str | None = None,
    overrides: list[str] | None = None,
    against: str | None = None,
) -> Backtest:
    """Replay history month by month, beside the baselines and a list of your own."""
    with started("backtest", workspace, overrides) as job:
        first_month, last_month = (Month.parse(each) if each else None for each in (first, last))
        chosen = load_recipe(recipe or job.settings.train.recipe, job.workspace.root)
        own_list = own_list_in(job.workspace / against, job.settings) if against else None
        examples = build_examples(job, last_month, chosen.functions)
        months = months_to_replay(examples, first_month, last_month)
        predictions = replay_history(job, chosen, examples, months, refit)
        if own_list is not None:
            predictions = with_own_list(predictions, own_list)
        measured = measure(job, predictions, chosen, months, refit, against)
        folder = Path(out) if out else job.workspace / "reports" / f"backtest-{chosen.name}"
        write_backtest(job, chosen, predictions, measured, folder)
        return measured

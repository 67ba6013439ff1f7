from pathlib import Path
from typing import Any

from prefect import flow

from metersift.common.months import Month
from metersift.modelling.backtest import Refit
from metersift.settings.recipes import load_recipe
from metersift.stages.backtesting import months_to_replay
from metersift.tasks.backtesting import measure, replay_history, write_backtest
from metersift.tasks.job import started
from metersift.tasks.training import build_examples


@flow(flow_run_name="backtest")
def backtest(
    first: str | None = None,
    last: str | None = None,
    recipe: str | None = None,
    refit: Refit = "quarterly",
    out: str | None = None,
    workspace: str | None = None,
    overrides: list[str] | None = None,
) -> dict[str, Any]:
    """Replay history month by month, beside the baselines."""
    with started("backtest", workspace, overrides) as job:
        first_month, last_month = (Month.parse(each) if each else None for each in (first, last))
        chosen = load_recipe(recipe or job.settings.train.recipe, job.workspace.root)
        examples = build_examples(job, last_month)
        months = months_to_replay(examples, first_month, last_month)
        predictions = replay_history(job, chosen, examples, months, refit)
        card = measure(job, predictions, chosen, months, refit)
        folder = Path(out) if out else job.workspace / "reports" / f"backtest-{chosen.name}"
        write_backtest(job, chosen, predictions, card, folder)
        return card

from pathlib import Path

from metersift.common.months import Month
from metersift.modelling.backtest import Backtest, Refit
from metersift.pipelines.train.backtest import run_backtest
from metersift.tasks.flows import job_flow
from metersift.tasks.job import started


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
        period = Month.optional(first), Month.optional(last)
        folder = Path(out) if out else None
        return run_backtest(job, job.recipe(recipe), *period, refit, against, folder)

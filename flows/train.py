from metersift.common.months import Month
from metersift.pipelines.train.pipeline import Registered, train_and_register
from metersift.tasks.flows import job_flow
from metersift.tasks.job import started


@job_flow
def train(
    recipe: str = "",
    until: str | int = "",
    workspace: str | None = None,
    overrides: list[str] | None = None,
) -> Registered:
    """Search, evaluate and register a model, and promote it if it earns that.

    Args:
        recipe: A recipe's name. Leave it empty for the one in the settings.
        until: The last month of inspections to learn from, as YYYY-MM.
        workspace: Leave it empty for the served workspace.
        overrides: Settings for this run, each as section.key=value.
    """
    with started("train", workspace, overrides) as job:
        return train_and_register(job, job.recipe(recipe), Month.optional(until))

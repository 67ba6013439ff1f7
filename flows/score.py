from metersift.common.errors import require_alone
from metersift.common.months import Month
from metersift.pipelines.queue.pipeline import publish_queue, reproduce_queue
from metersift.store.queues import Manifest
from metersift.tasks.flows import job_flow
from metersift.tasks.job import started


@job_flow
def score(
    month: str = "",
    model_version: int | None = None,
    reproduce: bool = False,
    revision: int | None = None,
    workspace: str | None = None,
    overrides: list[str] | None = None,
) -> Manifest:
    """Score every customer on data through the month's end, and publish the queue."""
    if reproduce or revision:
        require_alone("reproduce", model_version=model_version)
    with started("score", workspace, overrides) as job:
        if reproduce or revision:
            return reproduce_queue(job, Month.optional(month), revision)
        return publish_queue(job, Month.optional(month), model_version)

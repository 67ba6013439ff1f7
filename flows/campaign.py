from metersift.common.errors import require_alone
from metersift.common.months import Month
from metersift.fieldwork.campaigns import Campaign
from metersift.pipelines.queue.pipeline import publish_queue, reproduce_queue
from metersift.store.queues import Manifest, campaign_named
from metersift.tasks.flows import job_flow
from metersift.tasks.job import started


@job_flow
def campaign(
    name: str,
    where: list[str] | None = None,
    capacity: int | None = None,
    month: str | int = "",
    model_version: int | None = None,
    reproduce: bool = False,
    revision: int | None = None,
    workspace: str | None = None,
    overrides: list[str] | None = None,
) -> Manifest:
    """Publish a queue of its own for some of the customers, beside the monthly one.

    Args:
        name: The campaign's name, which is also its folder's.
        where: Which customers, each as column=value, such as feeder=F12 or tariff=commercial.
        capacity: The number of visits. Leave it empty for the monthly queue's, or for all of a
            transformer's customers.
        month: The month of bills to score, as YYYY-MM. Leave it empty for the latest.
        model_version: Score with this version and not with the champion.
        reproduce: Make the published queue again from its manifest, ignoring newer data.
        revision: The revision to reproduce. Leave it empty for the current one.
        workspace: Leave it empty for the served workspace.
        overrides: Settings for this run, each as section.key=value.
    """
    if reproduce or revision:
        require_alone("reproduce", where=where, capacity=capacity, model_version=model_version)
    with started("campaign", workspace, overrides) as job:
        chosen = Campaign.of(campaign_named(job.workspace, name), where or (), capacity)
        if reproduce or revision:
            return reproduce_queue(job, Month.optional(month), revision, chosen.name)
        return publish_queue(job, Month.optional(month), model_version, chosen)

from zoneinfo import ZoneInfo

from prefect.runtime import flow_run

from metersift.common.errors import UsageError, require_alone
from metersift.common.months import Month
from metersift.pipelines.monthly import run_monthly
from metersift.pipelines.queue.pipeline import reproduce_queue
from metersift.settings.sections import accepted_codes
from metersift.store.queues import Manifest
from metersift.tasks.flows import job_flow
from metersift.tasks.job import is_deployed, started


@job_flow
def monthly(
    month: str | int = "",
    model_version: int | None = None,
    retrain: bool = False,
    reproduce: bool = False,
    revision: int | None = None,
    accept_findings: list[str] | None = None,
    reason: str = "",
    workspace: str | None = None,
    overrides: list[str] | None = None,
) -> list[Manifest]:
    """Ingest the inbox and the databases, retrain if it is due, and publish the inspection queue.

    Args:
        month: The month of bills to score, as YYYY-MM. Leave it empty for last month.
        model_version: Score with this version and not with the champion.
        retrain: Train first, even if it is not due.
        reproduce: Make the published queue again from its manifest, ignoring newer data.
        revision: The revision to reproduce. Leave it empty for the current one.
        accept_findings: The codes of critical findings to accept, if the refused data is right.
        reason: Why they are accepted. It is kept with the delivery.
        workspace: Leave it empty for the served workspace.
        overrides: Settings for this run, each as section.key=value.
    """
    if reproduce or revision:
        require_alone("reproduce", model_version=model_version, retrain=retrain)
        if not month:
            raise UsageError("Reproducing a queue takes a month.", "Name it, as YYYY-MM.")
    accepted = accepted_codes(accept_findings, reason)
    with started("run", workspace, overrides) as job:
        named = Month.optional(month)
        if reproduce or revision:
            return [reproduce_queue(job, named, revision)]
        scheduled_for = _month_before_run(job.settings.schedule.timezone) if is_deployed() else None
        return run_monthly(job, named, scheduled_for, model_version, retrain, accepted)


def _month_before_run(timezone: str) -> Month:
    """By the time that the run was planned for, however late it starts."""
    return Month.of(flow_run.scheduled_start_time.astimezone(ZoneInfo(timezone))).shifted(-1)

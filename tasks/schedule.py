"""Which months a run is for."""

from zoneinfo import ZoneInfo

from prefect.runtime import flow_run

from metersift.common.months import Month
from metersift.pipelines import schedule
from metersift.pipelines.job import Job
from metersift.tasks.job import is_deployed
from metersift.tasks.runners import io_step


@io_step
def months_due(job: Job) -> list[Month]:
    """A run from Prefect is for the month before its scheduled time."""
    if not is_deployed():
        return schedule.months_due(job)
    zone = ZoneInfo(job.settings.schedule.timezone)
    local_time = flow_run.scheduled_start_time.astimezone(zone)
    return schedule.months_due(job, Month.of(local_time).shifted(-1))


@io_step
def await_export(job: Job, month: Month) -> None:
    schedule.require_export(job.dataset, month)

"""Which months a run is for."""

from zoneinfo import ZoneInfo

from prefect.runtime import flow_run

from metersift.errors import MetersiftError
from metersift.months import Month
from metersift.store.brief import require_export
from metersift.store.deliveries import arrived_months
from metersift.store.queues import published_months
from metersift.tasks.job import Job, is_deployed
from metersift.tasks.runners import io_step, log

MOST_MONTHS_CAUGHT_UP = 12


@io_step
def months_due(job: Job) -> list[Month]:
    """The run's own month, after any that were missed since the last queue.

    A run from Prefect is for the month before its scheduled time; one typed at the command line
    is for the latest month of readings.
    """
    arrived, published = arrived_months(job.dataset.deliveries), published_months(job.workspace)
    if is_deployed():
        local_time = flow_run.scheduled_start_time.astimezone(
            ZoneInfo(job.settings.schedule.timezone)
        )
        month = Month.of(local_time).shifted(-1)
    elif arrived:
        month = arrived[-1]
    else:
        raise MetersiftError("There are no readings.", "Put the export in the inbox and run again.")
    if published and month < published[-1]:
        log.info("This run is for %s, and %s is already published.", month, published[-1])
        return []
    missed = [each for each in arrived if published and published[-1] < each < month]
    return [*missed[-MOST_MONTHS_CAUGHT_UP:], month]


@io_step
def await_export(job: Job, month: Month) -> None:
    require_export(job.dataset, month)

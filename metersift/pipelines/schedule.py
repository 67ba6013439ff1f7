"""Which months a run is for."""

from metersift.common.errors import MetersiftError
from metersift.common.months import Month
from metersift.pipelines.job import Job, log
from metersift.pipelines.months import arrived_months, standing_queues
from metersift.store.dataset import Dataset
from metersift.store.queues import published_months

MOST_MONTHS_CAUGHT_UP = 12


def months_due(job: Job, scheduled_for: Month | None = None) -> list[Month]:
    """The run's own month, after any that were missed since the last queue.

    A run that was not scheduled is for the latest month of readings.
    """
    arrived, published = arrived_months(job.dataset.deliveries), standing_queues(job.workspace)
    for month in published_months(job.workspace)[len(published) :]:
        log.warning("The queue for %s is past the latest readings in use. Do not work it.", month)
    if not (scheduled_for or arrived):
        raise MetersiftError("There are no readings.", "Put the export in the inbox and run again.")
    month = scheduled_for or arrived[-1]
    if published and month < published[-1]:
        log.info("This run is for %s, and %s is already published.", month, published[-1])
        return []
    missed = [each for each in arrived if published[-1] < each < month] if published else []
    return [*missed[-MOST_MONTHS_CAUGHT_UP:], month]


def require_export(dataset: Dataset, month: Month) -> None:
    arrived = arrived_months(dataset.deliveries)
    if month in arrived:
        return
    if arrived and month < arrived[0]:
        raise MetersiftError(
            f"{month} is before the readings, which run from {arrived[0]} to {arrived[-1]}.",
            "Name one of those months, or ingest older bills.",
        )
    if arrived and month < arrived[-1]:
        raise MetersiftError(
            f"The readings have few bills or none for {month}, so there is no queue for it.",
            "Ingest that month's export, or name another month.",
        )
    latest = (
        f"The latest month of readings is {arrived[-1]}." if arrived else "There are no readings."
    )
    raise MetersiftError(
        f"The export for {month} has not come, so no queue is published for it. {latest}",
        "Put it in the inbox and run again.",
    )

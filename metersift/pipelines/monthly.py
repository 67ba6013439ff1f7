"""The monthly job: ingest what has come, retrain if that is due, and publish the queue."""

from collections.abc import Mapping

from metersift.common.errors import TooFewLabelsError
from metersift.common.months import Month
from metersift.pipelines.ingest.pipeline import ingest_inbox
from metersift.pipelines.job import Job, log
from metersift.pipelines.months import arrived_months, month_or_latest, queues_in_force
from metersift.pipelines.queue.pipeline import publish_if_changed
from metersift.pipelines.train.pipeline import is_training_due, train_and_register
from metersift.pipelines.train.withdrawn import retire_unsound_champion
from metersift.store.queues import Manifest, published_months

_MOST_MONTHS_CAUGHT_UP = 12


def run_monthly(
    job: Job,
    month: Month | None = None,
    scheduled_for: Month | None = None,
    model_version: int | None = None,
    retrain: bool = False,
    accepted: Mapping[str, str] | None = None,
) -> list[Manifest]:
    """Gives the queue of the named `month`, or else of each month that is due, oldest first."""
    ingest_inbox(job, accepted)
    retire_unsound_champion(job)
    months = [month] if month else job.io_step(months_due, job, scheduled_for)
    if months and not month:
        job.operator.rename_run(" ".join(map(str, months)))
    queues = []
    for each in months:
        month_or_latest(job.dataset.deliveries, each)
        if retrain:
            train_and_register(job, job.recipe(), each)
        elif not model_version:
            _train_if_due(job, each)
        queues.append(publish_if_changed(job, each, model_version))
    return queues


def months_due(job: Job, scheduled_for: Month | None) -> list[Month]:
    """The run's own month, after any that were missed since the last queue.

    A run that was not scheduled is for the latest month of readings.
    """
    deliveries, published = job.dataset.deliveries, queues_in_force(job.workspace)
    for month in published_months(job.workspace)[len(published) :]:
        log.warning("The queue for %s is past the latest readings in use. Do not work it.", month)
    month = scheduled_for or month_or_latest(deliveries)
    if not published:
        return [month]
    if month < published[-1]:
        log.info("This run is for %s, and %s is already published.", month, published[-1])
        return []
    missed = [each for each in arrived_months(deliveries) if published[-1] < each < month]
    return [*missed[-_MOST_MONTHS_CAUGHT_UP:], month]


def _train_if_due(job: Job, month: Month) -> None:
    is_past = any(each > month for each in queues_in_force(job.workspace))
    if not is_past and job.io_step(is_training_due, job, month):
        try:
            train_and_register(job, job.recipe(), month)
        except TooFewLabelsError as error:
            log.warning("No model was trained. %s", error.cause)

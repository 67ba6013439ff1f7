"""A workspace's state for people and for monitoring. It reads only small files, to stay quick."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from metersift.common.errors import TrackingError
from metersift.common.months import Month
from metersift.fieldwork.visits import UNSETTLED
from metersift.pipelines.job import Job
from metersift.pipelines.months import arrived_months, queues_in_force
from metersift.pipelines.train.withdrawn import champion_problems
from metersift.settings.cron import previous_time
from metersift.settings.operations import ScheduleSettings
from metersift.store.deliveries import all_deliveries, deliveries_in_use
from metersift.store.erased import Erased
from metersift.store.inbox import waiting_files
from metersift.store.queues import manifest_in, queue_folder
from metersift.store.runs import (
    Addresses,
    RunRecord,
    ScheduleState,
    last_run,
    served_addresses,
    served_schedule,
)
from metersift.store.workspace import Workspace
from metersift.tracking.location import champion_version

__all__ = ["ScheduleState", "Status", "month_due", "status_of"]

_GRACE = timedelta(hours=12)


class QueueStatus(BaseModel, from_attributes=True):
    month: str
    revision: int
    published_at: datetime
    model_version: int | None
    is_calibrated: bool
    entries: int
    # How many of its orders are in each state.
    orders: dict[str, int] = {}


class UnsettledVisit(BaseModel):
    subject: str
    inspected_on: date


class DeliveryStatus(BaseModel):
    id: str
    table: str
    file: str
    rows: int
    in_use: bool


class Status(BaseModel):
    """What `status --json` prints."""

    ok: bool
    problems: list[str]
    workspace: str
    format_version: int
    latest_month: str | None
    inbox: list[str]
    champion: int | None
    queue: QueueStatus | None
    unsettled_visits: list[UnsettledVisit]
    last_run: RunRecord | None
    served: Addresses | None
    deliveries: list[DeliveryStatus]
    schedule: ScheduleState | None


def month_due(schedule: ScheduleSettings, now: datetime) -> Month:
    """The month that the latest scheduled run should have published by now."""
    local_time = (now - _GRACE).astimezone(ZoneInfo(schedule.timezone))
    return Month.of(previous_time(schedule.cron, local_time)).shifted(-1)


def status_of(job: Job) -> Status:
    workspace, settings = job.workspace, job.settings
    arrived, published = arrived_months(deliveries_in_use(workspace)), queues_in_force(workspace)
    run, schedule = last_run(workspace), served_schedule(workspace)
    due = month_due(settings.schedule, datetime.now().astimezone())
    problems = list(_problems(run, schedule, published, due))
    for receipt in Erased.of(workspace).unfinished:
        problems.append(f"Erasure {receipt.number} is unfinished. Run 'metersift erase' again.")
    try:
        champion = champion_version(workspace)
        problems += champion_problems(workspace, champion)
    except TrackingError:
        champion = None
        problems.append("MLflow does not answer.")
    return Status(
        ok=not problems,
        problems=problems,
        workspace=str(workspace.root),
        format_version=workspace.format_version,
        latest_month=str(arrived[-1]) if arrived else None,
        inbox=[path.name for path in waiting_files(workspace)],
        champion=champion,
        queue=_queue(job, published[-1]) if published else None,
        unsettled_visits=[
            UnsettledVisit(subject=" ".join(subject), inspected_on=day)
            for subject, day in job.ledger.visits_with(UNSETTLED)
        ],
        last_run=run,
        served=served_addresses(workspace),
        deliveries=_deliveries(workspace),
        schedule=schedule,
    )


def _queue(job: Job, month: Month) -> QueueStatus:
    queue = QueueStatus.model_validate(manifest_in(queue_folder(job.workspace, month)))
    return queue.model_copy(update={"orders": dict(job.ledger.order_states(month))})


def _deliveries(workspace: Workspace) -> list[DeliveryStatus]:
    in_use = {delivery.id for delivery in deliveries_in_use(workspace)}
    return [
        DeliveryStatus(
            id=delivery.id,
            table=delivery.table,
            file=delivery.file_name,
            rows=delivery.rows_stored,
            in_use=delivery.id in in_use,
        )
        for delivery in all_deliveries(workspace)
    ]


def _problems(
    run: RunRecord | None, schedule: ScheduleState | None, published: list[Month], due: Month
) -> Iterator[str]:
    if run and run.state not in ("running", "done"):
        yield f"The last run ({run.command}) ended as {run.state}. {run.message}"
    if published and published[-1] < due:
        yield f"The queue for {due} is overdue; the latest is for {published[-1]}."
    if schedule and schedule.problem:
        yield schedule.problem

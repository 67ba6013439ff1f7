"""A workspace's state for people and for monitoring. It reads only small files, to stay quick."""

import sqlite3
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from cronsim import CronSim

from metersift.common.months import Month
from metersift.settings import Settings
from metersift.settings.operations import ScheduleSettings
from metersift.store.deliveries import all_deliveries, arrived_months, deliveries_in_use
from metersift.store.inbox import waiting_files
from metersift.store.queues import manifest_in, published_months, queue_folder
from metersift.store.runs import RunRecord, last_run, served_addresses
from metersift.store.workspace import FORMAT_VERSION, Workspace
from metersift.tracking.location import champion_version

_GRACE = timedelta(hours=12)
_QUEUE_FACTS = {"month", "revision", "entries", "model_version", "is_calibrated", "published_at"}


def month_due(schedule: ScheduleSettings, now: datetime) -> Month:
    """The month that the latest scheduled run should have published by now."""
    local = (now - _GRACE).astimezone(ZoneInfo(schedule.timezone))
    return Month.of(next(CronSim(schedule.cron, local, reverse=True), local)).shifted(-1)


def status_of(workspace: Workspace, settings: Settings) -> dict[str, Any]:
    in_use = deliveries_in_use(workspace)
    used_ids = {delivery.id for delivery in in_use}
    arrived, published = arrived_months(in_use), published_months(workspace)
    run, served = last_run(workspace), served_addresses(workspace)
    problems = list(
        _problems(run, published, month_due(settings.schedule, datetime.now().astimezone()))
    )
    try:
        champion = champion_version(workspace)
    except (OSError, sqlite3.Error):
        champion = None
        problems.append("MLflow does not answer.")
    queue = manifest_in(queue_folder(workspace, published[-1])) if published else None
    return {
        "ok": not problems,
        "problems": problems,
        "workspace": str(workspace.root),
        "format_version": FORMAT_VERSION,
        "latest_month": str(arrived[-1]) if arrived else None,
        "inbox": [path.name for path in waiting_files(workspace)],
        "champion": champion,
        "queue": queue and queue.model_dump(mode="json", include=_QUEUE_FACTS),
        "last_run": run and run.model_dump(mode="json"),
        "served": served and served.model_dump(),
        "deliveries": [
            {
                "id": d.id,
                "table": d.table,
                "file": d.file_name,
                "rows": d.rows_stored,
                "in_use": d.id in used_ids,
            }
            for d in all_deliveries(workspace)
        ],
    }


def _problems(run: RunRecord | None, published: list[Month], due: Month) -> Iterator[str]:
    if run and run.state not in ("running", "done"):
        yield f"The last run ({run.command}) ended as {run.state}. {run.message}"
    if published and published[-1] < due:
        yield f"The queue for {due} is overdue; the latest is for {published[-1]}."

"""The state of the month, for the home page."""

import os
from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from metersift.common.months import Month
from metersift.fieldwork.visits import UNSETTLED
from metersift.pipelines.job import Job
from metersift.pipelines.months import queues_in_force
from metersift.pipelines.office.cases import case_counts
from metersift.pipelines.status import month_due
from metersift.store.erased import Erased
from metersift.store.inbox import waiting_files
from metersift.store.runs import RunRecord, recorded_run, served_addresses, served_schedule


@dataclass(frozen=True)
class Overview:
    """What `status` says, less what needs a server's answer, and with the cases.

    Attributes:
        month: Of the latest queue, whose `orders` are counted by state.
        run: The last, as it was written down. Only the lock could tell if it is still running.
        files: The names of those of the queue, workbook, losses and results that there are.
        servers: Where a browser finds Prefect and MLflow, if they are being served.
    """

    month: Month | None
    orders: Counter[str]
    overdue_month: Month | None
    run: RunRecord | None
    is_schedule_stopped: bool
    is_erasure_unfinished: bool
    unsettled_visits: int
    waiting_files: int
    cases: Counter[str]
    files: dict[str, str]
    servers: dict[str, str]


def overview_of(job: Job) -> Overview:
    workspace = job.workspace
    month = max(queues_in_force(workspace), default=None)
    due = month_due(job.settings.schedule, datetime.now().astimezone())
    schedule = served_schedule(workspace)
    return Overview(
        month=month,
        orders=job.ledger.order_states(month) if month else Counter(),
        overdue_month=due if month and month < due else None,
        run=recorded_run(workspace),
        is_schedule_stopped=bool(schedule and schedule.problem),
        is_erasure_unfinished=bool(Erased.of(workspace).unfinished),
        unsettled_visits=len(job.ledger.visits_with(UNSETTLED)),
        waiting_files=len(waiting_files(workspace)),
        cases=case_counts(job),
        files=_files(job, month),
        servers=_servers(job),
    )


def _files(job: Job, month: Month | None) -> dict[str, str]:
    patterns = {
        "queue": f"queue/{month}/report.html",
        "workbook": f"queue/{month}/queue.xlsx",
        "losses": f"queue/{month}/losses/report.html",
        "results": "reports/results-*/report.html",
    }
    root = job.workspace.root
    return {
        name: max(paths, key=os.path.getmtime).relative_to(root).as_posix()
        for name, pattern in patterns.items()
        if (paths := list(root.glob(pattern)))
    }


def _servers(job: Job) -> dict[str, str]:
    """A team's servers may have other addresses for browsers than for the runner."""
    if not (served := served_addresses(job.workspace)):
        return {}
    public = job.settings.serve.mlflow_url
    return {
        "prefect": os.environ.get("PREFECT_UI_URL") or served.prefect_api.removesuffix("/api"),
        "mlflow": public if public and not served.mlflow.startswith(public) else served.mlflow,
    }

"""How the last run ended and what `serve` is doing, in files that `status` can read."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from metersift.store.files import now, read_record, write_record
from metersift.store.workspace import Workspace

SERVE_LOCK = ".serve.lock"
CUT_OFF = "It was cut off. Run it again."
_LAST_RUN, ADDRESSES, _SCHEDULE = "last_run.json", ".served.json", ".schedule.json"


class RunRecord(BaseModel):
    command: str
    state: Literal["running", "done", "failed", "refused", "crashed", "cancelled"]
    message: str = ""
    at: datetime = Field(default_factory=now)
    flow_run_id: str | None = None


class Addresses(BaseModel):
    prefect_api: str
    mlflow: str
    outputs: str


class ScheduleState(BaseModel):
    """The monthly schedule, as `serve` last saw it in Prefect."""

    state: Literal["active", "paused", "missing", "unknown"]
    next_run: datetime | None = None

    @property
    def coming(self) -> str:
        """The time of the next run, or why there is none."""
        return f"{self.next_run:%Y-%m-%d %H:%M %Z}" if self.next_run else self.state

    @property
    def problem(self) -> str | None:
        return {
            "paused": "The schedule is paused, so no month will run. Resume it in Prefect.",
            "missing": "The schedule was deleted in Prefect. Restart 'metersift serve'.",
            "unknown": "Prefect does not answer, so no month will run.",
        }.get(self.state)


def record_run(workspace: Workspace, record: RunRecord) -> None:
    write_record(workspace / _LAST_RUN, record)


def recorded_run(workspace: Workspace) -> RunRecord | None:
    path = workspace / _LAST_RUN
    return read_record(path, RunRecord) if path.exists() else None


def last_run(workspace: Workspace) -> RunRecord | None:
    """A run that is written down as running, while nobody holds the workspace, has crashed."""
    record = recorded_run(workspace)
    if record and record.state == "running" and not workspace.is_held():
        return record.model_copy(update={"state": "crashed", "message": CUT_OFF})
    return record


def announce(workspace: Workspace, addresses: Addresses) -> None:
    write_record(workspace / ADDRESSES, addresses)


def announce_schedule(workspace: Workspace, schedule: ScheduleState) -> None:
    write_record(workspace / _SCHEDULE, schedule)


def forget_announcements(workspace: Workspace) -> None:
    for name in (ADDRESSES, _SCHEDULE):
        (workspace / name).unlink(missing_ok=True)


def served_addresses(workspace: Workspace) -> Addresses | None:
    is_announced = _is_announced(workspace, ADDRESSES)
    return read_record(workspace / ADDRESSES, Addresses) if is_announced else None


def served_schedule(workspace: Workspace) -> ScheduleState | None:
    is_announced = _is_announced(workspace, _SCHEDULE)
    return read_record(workspace / _SCHEDULE, ScheduleState) if is_announced else None


def _is_announced(workspace: Workspace, name: str) -> bool:
    """Believed only while `serve` holds its lock, which neither a crash nor a copy keeps."""
    return (workspace / name).exists() and workspace.is_held(SERVE_LOCK)

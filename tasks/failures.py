"""Runs that end badly: each is written down for `status`, and somebody is told."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect import Flow, State, get_client
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.states import Cancelled, Crashed

from metersift.common.errors import DataRefusedError, MetersiftError
from metersift.pipelines.erase.discretion import discreet_error
from metersift.settings import Settings, load_settings
from metersift.settings.operations import NotifySettings
from metersift.store.runs import CUT_OFF, RunRecord, record_run, recorded_run
from metersift.store.workspace import OVERRIDES_VARIABLE, WORKSPACE_VARIABLE, Workspace
from metersift.tasks.notifications import notify

# `serve` hands its runs the `notify` settings that it started with.
ALERTS_VARIABLE = "METERSIFT_SERVED_ALERTS"
UNDER_WAY = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}
_SUBJECTS = {
    "refused": "Data refused",
    "failed": "{command} failed",
    "crashed": "{command} crashed",
    "cancelled": "{command} was cancelled",
}
_COMMANDS = {"monthly": "run"}


def root_of(workspace: str | None) -> Path:
    return Path(workspace or os.environ.get(WORKSPACE_VARIABLE, "workspace"))


def all_overrides(own: Sequence[str] | None) -> list[str]:
    """Those that `serve` was started with, and then the run's own."""
    return [*json.loads(os.environ.get(OVERRIDES_VARIABLE, "[]")), *(own or ())]


def settings_of(root: Path, overrides: Sequence[str] | None) -> Settings:
    return load_settings(root, all_overrides(overrides))


def whom_to_tell(root: Path, overrides: Sequence[str] | None) -> NotifySettings:
    """Broken settings are themselves worth an alert, so `serve`'s stand in for them."""
    try:
        return settings_of(root, overrides).notify
    except (MetersiftError, OSError):
        served = os.environ.get(ALERTS_VARIABLE)
        return NotifySettings.model_validate_json(served) if served else load_settings().notify


def record_of(command: str, error: Exception) -> RunRecord:
    is_refusal, message = isinstance(error, DataRefusedError), discreet_error(error)
    return RunRecord(command=command, state="refused" if is_refusal else "failed", message=message)


def report(root: Path, record: RunRecord, recipients: NotifySettings) -> None:
    # The alert must go out even if the disk is full, or the workspace is gone.
    with suppress(OSError, MetersiftError):
        record_run(Workspace.open(root), record)
    notify(recipients, _SUBJECTS[record.state].format(command=record.command), record.message)


def report_interruption(flow: Flow[Any, Any], flow_run: FlowRun, state: State[Any]) -> None:
    """A hook. For a served run that is killed or cancelled, the runner calls it in its stead."""
    command = _COMMANDS.get(flow.name, flow.name)
    if state.is_crashed():
        message = f"{CUT_OFF} {state.message or ''}".strip()
        record = RunRecord(command=command, state="crashed", message=message)
        ending: State[Any] = Crashed(message=CUT_OFF)
    else:
        record = RunRecord(command=command, state="cancelled", message="Run it again to finish.")
        ending = Cancelled(message="Its run was cancelled.")
    root = root_of(flow_run.parameters.get("workspace"))
    report(root, record, whom_to_tell(root, flow_run.parameters.get("overrides")))
    # The server writes down the tasks that have begun only once a second.
    time.sleep(2)
    _close_tasks_of(flow_run.id, ending)


def report_if_cut_off(workspace: Workspace, recipients: NotifySettings) -> None:
    """For a run that died with nobody watching, as in a power cut. The caller holds the lock."""
    last = recorded_run(workspace)
    if not last or last.state != "running":
        return
    message = f"{CUT_OFF} It began at {last.at:%Y-%m-%d %H:%M} UTC."
    crash = RunRecord(command=last.command, state="crashed", message=message)
    report(workspace.root, crash, recipients)
    if last.flow_run_id:
        _close_runs({"id": {"any_": [last.flow_run_id]}}, Crashed(message=CUT_OFF))


def _close_runs(which: dict[str, object], ending: State[Any]) -> None:
    under_way = FlowRunFilter.model_validate({**which, "state": UNDER_WAY})
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=under_way):
            client.set_flow_run_state(run.id, ending, force=True)
            _close_tasks_of(run.id, ending)


def _close_tasks_of(run_id: UUID, ending: State[Any]) -> None:
    """Prefect ends only the run itself, and would show its tasks running for ever."""
    tasks = TaskRunFilter.model_validate({"flow_run_id": {"any_": [run_id]}, "state": UNDER_WAY})
    with get_client(sync_client=True) as client:
        for task in client.read_task_runs(task_run_filter=tasks):
            client.set_task_run_state(task.id, ending, force=True)


def close_all_under_way() -> None:
    """A server that has just started can have no live run, so any that looks live was cut off."""
    _close_runs({}, Crashed(message=CUT_OFF))

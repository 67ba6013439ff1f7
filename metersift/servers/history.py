"""Keeping the embedded server's history true across exits and crashes."""

import time
from contextlib import suppress

import httpx
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter, TaskRunFilterId
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.states import Crashed

from metersift.tasks.runners import last_finished

_UNDER_WAY = FlowRunFilter.model_validate(
    {"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}}
)
_RECORDING_SECONDS = 15


def close_cut_off_runs() -> None:
    """A server that has just started can have no live run, so any that looks live was cut off."""
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=_UNDER_WAY):
            client.set_flow_run_state(run.id, Crashed(message="It was cut off."), force=True)


def wait_until_recorded() -> None:
    """Task runs reach the database as a stream of events; stopping the server early loses them."""
    APILogWorker.drain_all(timeout=_RECORDING_SECONDS)
    EventsWorker.drain_all(timeout=_RECORDING_SECONDS)
    deadline = time.monotonic() + _RECORDING_SECONDS
    with suppress(httpx.HTTPError), get_client(sync_client=True) as client:
        while last_finished and time.monotonic() < deadline:
            runs = client.read_task_runs(
                task_run_filter=TaskRunFilter(id=TaskRunFilterId(any_=[*last_finished]))
            )
            if runs and runs[0].state and runs[0].state.is_final():
                return
            time.sleep(0.1)

"""What `serve` does once all is up: it keeps an eye on the servers and on the schedule."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from metersift.common.errors import MetersiftError
from metersift.servers.prefect_client import schedule_state
from metersift.servers.processes import Child
from metersift.settings.operations import NotifySettings
from metersift.store.runs import ScheduleState, announce_schedule
from metersift.store.workspace import Workspace
from metersift.tasks.notifications import notify

_SCHEDULE_SECONDS = 5


def watch(
    workspace: Workspace,
    recipients: NotifySettings,
    children: Sequence[Child],
    stop: threading.Event,
    on_change: Callable[[ScheduleState], None],
) -> None:
    """Returns when told to stop, and raises if a server stops by itself."""
    known: ScheduleState | None = None
    next_look = time.monotonic()
    while not stop.is_set():
        _require_alive(children, recipients)
        if time.monotonic() >= next_look:
            schedule = schedule_state()
            if schedule != known:
                # A full disk is for the next run to report; it must not end the schedule.
                with suppress(OSError):
                    announce_schedule(workspace, schedule)
                on_change(schedule)
                if schedule.problem:
                    notify(recipients, "The schedule is not running", schedule.problem)
            known, next_look = schedule, time.monotonic() + _SCHEDULE_SECONDS
        stop.wait(0.5)


def _require_alive(children: Sequence[Child], recipients: NotifySettings) -> None:
    try:
        for child in children:
            child.require_alive()
    except MetersiftError as error:
        notify(recipients, "serve stopped", f"No month will run until it is started again. {error}")
        raise

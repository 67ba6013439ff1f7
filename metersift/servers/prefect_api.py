"""A Prefect API for the flows: the team's, the one that `serve` runs, or one for this command.

Prefect reads its settings when it is imported, so this module runs first and does not import it.
"""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from metersift.common.loading import loading_libraries
from metersift.servers.processes import log_of
from metersift.settings.operations import address_of
from metersift.store.runs import served_addresses
from metersift.store.workspace import Workspace

API_VARIABLE = "PREFECT_API_URL"
_DEFAULTS = {
    # The server's task queue would check its own types at run time, which is slow to load.
    "PY_KEY_VALUE_DISABLE_BEARTYPE": "true",
    "PREFECT_LOGGING_EXTRA_LOGGERS": "metersift",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_HANDLERS_API_LEVEL": "INFO",
    "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW": "ignore",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",
    # Whole seconds only: the server rounds down, and at zero it spins on a core.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
}


def configure(workspace: Workspace) -> None:
    """Keep Prefect's files in the workspace, and its logs out of the terminal."""
    os.environ["PREFECT_HOME"] = str(workspace / "prefect")
    os.environ["PREFECT_SERVER_UI_STATIC_DIRECTORY"] = str(workspace / "prefect" / "ui")
    (workspace / "prefect").mkdir(mode=0o700, exist_ok=True)
    for name in ("NO_PROXY", "no_proxy"):
        os.environ[name] = ",".join(filter(None, [os.environ.get(name), "127.0.0.1"]))
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)


@contextmanager
def prefect_api(workspace: Workspace) -> Iterator[None]:
    """Point Prefect at a server that is ready. Enter it before importing a flow.

    The server starts sooner without Great Expectations, all of whose classes FastAPI would search.
    """
    configure(workspace)
    if not os.environ.get(API_VARIABLE) and (served := served_addresses(workspace)):
        os.environ[API_VARIABLE] = served.prefect_api
    if os.environ.get(API_VARIABLE):
        with loading_libraries():
            from metersift.servers.prefect_client import require_team_server

        require_team_server()
        yield
        return
    # Without `serve`, the one command that holds the workspace runs its only server.
    with workspace.locked(wait_seconds=2), ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        os.environ[API_VARIABLE] = f"{address_of(*listener.getsockname())}/api"
        with loading_libraries():
            from metersift.servers.prefect_client import wait_until_recorded
            from metersift.servers.prefect_server import serving_in_thread
            from metersift.tasks.failures import close_all_under_way

            stack.enter_context(serving_in_thread(listener, log_of(workspace, "prefect_server")))
            close_all_under_way()
        stack.callback(wait_until_recorded)
        yield

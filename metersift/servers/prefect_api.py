"""A Prefect API for the flows: the team's, the one that `serve` runs, or one for this command.

Prefect reads its settings when it is imported, so this module runs first and does not import it.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from metersift.servers.processes import Child, listening_on
from metersift.settings.operations import address_of
from metersift.store.runs import served_addresses
from metersift.store.workspace import Workspace

API_VARIABLE = "PREFECT_API_URL"
_QUIET = {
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
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)


def start_prefect(workspace: Workspace, host: str, port: int, with_ui: bool) -> Child:
    """The port is bound here, so Prefect can be pointed at the server before it is up."""
    with listening_on(host, port, "serve.prefect_port") as listener:
        os.environ[API_VARIABLE] = f"{address_of(host, listener.getsockname()[1])}/api"
        arguments = ["ui"] if with_ui else []
        variables = {"PREFECT_SERVER_UI_API_URL": "/api"}
        return Child(workspace, "prefect_server", arguments, variables, listener)


def await_prefect(own_server: Child | None) -> None:
    from metersift.servers.prefect_client import is_up, require_team_server
    from metersift.tasks.failures import close_all_under_way

    if own_server:
        own_server.wait_for(is_up)
        close_all_under_way()
    else:
        require_team_server()


@contextmanager
def prefect_api(workspace: Workspace) -> Iterator[Callable[[], None]]:
    """Point Prefect at a server. Call what this yields after the slow imports, to wait for it."""
    configure(workspace)
    if not os.environ.get(API_VARIABLE) and (served := served_addresses(workspace)):
        os.environ[API_VARIABLE] = served.prefect_api
    if os.environ.get(API_VARIABLE):
        yield lambda: await_prefect(None)
        return
    # Without `serve`, the one command that holds the workspace runs its only server.
    with (
        workspace.locked(wait_seconds=2),
        start_prefect(workspace, "127.0.0.1", 0, with_ui=False) as server,
        ExitStack() as before_stopping,
    ):

        def wait() -> None:
            from metersift.servers.prefect_client import wait_until_recorded

            await_prefect(server)
            before_stopping.callback(wait_until_recorded)

        yield wait

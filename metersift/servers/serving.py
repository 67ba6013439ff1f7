"""`serve`: the web app, both UIs and the schedule, started and watched together.

Prefect reads its server's address when it is imported, so whatever imports it is imported late.
"""

import json
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from urllib.parse import urlsplit

import httpx
from filelock import FileLock, Timeout

from metersift.common.errors import MetersiftError
from metersift.common.loading import loading_libraries
from metersift.servers.child import FIRST_ADMIN_VARIABLE
from metersift.servers.prefect_api import API_VARIABLE, configure
from metersift.servers.processes import Child, listening_on
from metersift.settings import Settings
from metersift.settings.operations import LOOPBACK, NotifySettings, ServeSettings, address_of
from metersift.store.runs import (
    SERVE_LOCK,
    Addresses,
    ScheduleState,
    announce,
    announce_schedule,
    forget_announcements,
)
from metersift.store.workspace import OVERRIDES_VARIABLE, WORKSPACE_VARIABLE, Workspace
from metersift.tracking.embedded import ARTIFACTS, embedded_uri
from metersift.tracking.location import team_server

_SCHEDULE_SECONDS = 5


@contextmanager
def services(
    workspace: Workspace, settings: Settings, overrides: Sequence[str], first_admin_token: str
) -> Iterator[tuple[Addresses, list[Child]]]:
    """Start the web app, whichever servers the environment does not name, and the runner."""
    configure(workspace)
    serve = settings.serve
    with _only_serve(workspace), ExitStack() as stack:
        # No command may start a server of its own until ours is announced.
        with workspace.locked(wait_seconds=2):
            app = stack.enter_context(web_app(workspace, serve, overrides, first_admin_token))
            children = [app]
            prefect, mlflow_address = None, team_server()
            if not os.environ.get(API_VARIABLE):
                prefect = _prefect_server(workspace, serve)
                children.append(stack.enter_context(prefect))
            if not mlflow_address:
                mlflow, mlflow_address = stack.enter_context(_mlflow_server(workspace, serve))
                children.append(mlflow)
            _take_over(prefect, workspace, settings)
            addresses = Addresses(
                prefect_api=os.environ[API_VARIABLE].rstrip("/"),
                mlflow=mlflow_address,
                outputs=serve.outputs_address,
            )
            announce(workspace, addresses)
        children.append(stack.enter_context(_runner(workspace, settings, overrides)))
        app.wait_for(lambda: _answers(f"{address_of(serve.host, serve.port_of_outputs)}/login"))
        yield addresses, children


def watch(
    workspace: Workspace,
    recipients: NotifySettings,
    children: Sequence[Child],
    stop: threading.Event,
    say: Callable[[str], None],
) -> None:
    """Returns when told to stop, and raises if a server stops by itself."""
    from metersift.servers.prefect_client import schedule_state
    from metersift.tasks.notifications import notify

    known: ScheduleState | None = None
    next_look = time.monotonic()
    while not stop.is_set():
        try:
            for child in children:
                child.require_alive()
        except MetersiftError as error:
            warning = f"No month will run until it is started again. {error}"
            notify(recipients, "serve stopped", warning)
            raise
        if time.monotonic() >= next_look:
            schedule = schedule_state()
            if schedule != known:
                # A full disk is for the next run to report; it must not end the schedule.
                with suppress(OSError):
                    announce_schedule(workspace, schedule)
                say(schedule.problem or f"Next run:   {schedule.coming}")
                if schedule.problem:
                    notify(recipients, "The schedule is not running", schedule.problem)
            known, next_look = schedule, time.monotonic() + _SCHEDULE_SECONDS
        stop.wait(0.5)


@contextmanager
def _only_serve(workspace: Workspace) -> Iterator[None]:
    try:
        held = FileLock(workspace / SERVE_LOCK).acquire(timeout=1)
    except Timeout:
        raise MetersiftError("This workspace is already served.", "See its status.") from None
    with held:
        forget_announcements(workspace)
        yield


def web_app(
    workspace: Workspace, serve: ServeSettings, overrides: Sequence[str], first_admin_token: str
) -> Child:
    variables = {OVERRIDES_VARIABLE: json.dumps(overrides), FIRST_ADMIN_VARIABLE: first_admin_token}
    with listening_on(serve.host, serve.port_of_outputs, "serve.outputs_port") as listener:
        return Child(workspace, "web_app", [str(workspace.root)], variables, listener)


def _prefect_server(workspace: Workspace, serve: ServeSettings) -> Child:
    """The port is bound here, so Prefect can be pointed at the server before it is up."""
    with listening_on(serve.host, serve.prefect_port, "serve.prefect_port") as listener:
        os.environ[API_VARIABLE] = f"{address_of(serve.host, listener.getsockname()[1])}/api"
        variables = {"PREFECT_SERVER_UI_API_URL": "/api"}
        return Child(workspace, "prefect_server", variables=variables, listener=listener)


@contextmanager
def _mlflow_server(workspace: Workspace, serve: ServeSettings) -> Iterator[tuple[Child, str]]:
    """Yields the server, and the address of the page that an analyst should open first."""
    with loading_libraries():
        from metersift.tracking.tracker import Tracker

    listening_on(serve.host, serve.mlflow_port, "serve.mlflow_port").close()
    page = Tracker(workspace).trainings_page()
    arguments = [
        *("--backend-store-uri", embedded_uri(workspace)),
        *("--default-artifact-root", (workspace / ARTIFACTS).as_uri(), "--no-serve-artifacts"),
        *("--host", serve.host, "--port", str(serve.mlflow_port), "--workers", "1"),
        *_behind_proxy(serve),
    ]
    variables = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    address = address_of(serve.host, serve.mlflow_port)
    with Child(workspace, "mlflow_server", arguments, variables) as child:
        child.wait_for(lambda: _answers(f"{address}/health"))
        yield child, f"{serve.mlflow_url or address}/{page}"


def _behind_proxy(serve: ServeSettings) -> list[str]:
    """MLflow answers 403 to any host name or origin that it was not told of."""
    if not serve.mlflow_url:
        return []
    public = urlsplit(serve.mlflow_url)
    hosts = [f"{name}:*" for name in (*LOOPBACK, serve.host, public.hostname)]
    return [
        *("--allowed-hosts", ",".join([*hosts, str(public.hostname)])),
        *("--cors-allowed-origins", f"{public.scheme}://{public.netloc}"),
    ]


def _answers(address: str) -> bool:
    try:
        # Plain HTTP on this machine: no proxy, and no certificates to load at each try.
        return httpx.get(address, trust_env=False, verify=False).is_success
    except httpx.TransportError:
        return False


def _take_over(own_prefect: Child | None, workspace: Workspace, settings: Settings) -> None:
    """Wait for Prefect's server, and end and report the runs that were cut off."""
    from metersift.servers.prefect_client import require_team_server
    from metersift.tasks.failures import close_all_under_way, report_if_cut_off

    if own_prefect:
        own_prefect.wait_for(lambda: _answers(f"{os.environ[API_VARIABLE]}/health"))
        close_all_under_way()
    else:
        require_team_server()
    report_if_cut_off(workspace, settings.notify)


@contextmanager
def _runner(workspace: Workspace, settings: Settings, overrides: Sequence[str]) -> Iterator[Child]:
    from metersift.servers.prefect_client import scheduled_deployment
    from metersift.tasks.failures import ALERTS_VARIABLE

    def deployed_at() -> datetime | None:
        deployment = scheduled_deployment()
        return deployment.updated if deployment else None

    variables = {
        WORKSPACE_VARIABLE: str(workspace.root),
        OVERRIDES_VARIABLE: json.dumps(overrides),
        ALERTS_VARIABLE: settings.notify.model_dump_json(),
    }
    before = deployed_at()
    with Child(workspace, "runner", variables=variables) as runner:
        runner.wait_for(lambda: deployed_at() not in (None, before))
        yield runner

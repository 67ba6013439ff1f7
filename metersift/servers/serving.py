"""`serve`: both UIs, the published outputs and the schedule, started and stopped together."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from metersift.common.errors import MetersiftError
from metersift.servers.mlflow_ui import mlflow_ui
from metersift.servers.prefect_api import API_VARIABLE, await_prefect, configure, start_prefect
from metersift.servers.processes import Child, listening_on
from metersift.settings import Settings
from metersift.settings.operations import LOOPBACK, ServeSettings
from metersift.store.runs import SERVE_LOCK, Addresses, announce, forget_announcements
from metersift.store.workspace import OVERRIDES_VARIABLE, WORKSPACE_VARIABLE, Workspace
from metersift.tracking.location import team_server


@contextmanager
def services(
    workspace: Workspace, settings: Settings, overrides: Sequence[str]
) -> Iterator[tuple[Addresses, list[Child]]]:
    """Start whatever the environment does not already name, and the runner."""
    configure(workspace)
    serve = settings.serve
    with _only_serve(workspace), ExitStack() as stack:
        # No command may start a server of its own until ours is announced.
        with workspace.locked(wait_seconds=2):
            children = [stack.enter_context(_outputs_server(workspace, serve))]
            prefect, mlflow_address = None, team_server()
            if not os.environ.get(API_VARIABLE):
                prefect = start_prefect(workspace, serve.host, serve.prefect_port, with_ui=True)
                children.append(stack.enter_context(prefect))
            if not mlflow_address:
                mlflow, mlflow_address = stack.enter_context(mlflow_ui(workspace, serve))
                children.append(mlflow)
            await_prefect(prefect)
            _report_what_was_cut_off(workspace, settings)
            addresses = Addresses(
                prefect_api=os.environ[API_VARIABLE].rstrip("/"),
                mlflow=mlflow_address,
                outputs=serve.outputs_address,
            )
            announce(workspace, addresses)
        children.append(stack.enter_context(_runner(workspace, settings, overrides)))
        yield addresses, children


@contextmanager
def _only_serve(workspace: Workspace) -> Iterator[None]:
    try:
        held = FileLock(workspace / SERVE_LOCK).acquire(timeout=1)
    except Timeout:
        raise MetersiftError("This workspace is already served.", "See its status.") from None
    with held:
        forget_announcements(workspace)
        yield


def _outputs_server(workspace: Workspace, serve: ServeSettings) -> Child:
    hosts = [*LOOPBACK, str(urlsplit(serve.outputs_address).hostname)]
    with listening_on(serve.host, serve.port_of_outputs, "serve.outputs_port") as listener:
        return Child(workspace, "outputs_server", [str(workspace.root), *hosts], listener=listener)


# Prefect reads its address when it is imported, so what follows imports it late.


def _report_what_was_cut_off(workspace: Workspace, settings: Settings) -> None:
    from metersift.tasks.failures import report_if_cut_off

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

"""`serve`: both UIs and the schedule, started together and stopped together."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import httpx
from filelock import FileLock, Timeout

from metersift.common.errors import MetersiftError
from metersift.servers.prefect_api import (
    API_VARIABLE,
    Child,
    address_of,
    answers,
    api_url,
    await_prefect,
    bound,
    configure,
    start_prefect,
)
from metersift.settings import Settings
from metersift.store.runs import SERVE_LOCK, Addresses, announce
from metersift.store.workspace import OVERRIDES_VARIABLE, WORKSPACE_VARIABLE, Workspace
from metersift.tracking.location import ARTIFACTS, embedded_uri, team_server


@contextmanager
def services(
    workspace: Workspace, settings: Settings, overrides: Sequence[str]
) -> Iterator[tuple[Addresses, list[Child]]]:
    """Start whatever the environment does not already name, and the runner."""
    configure(workspace)
    with _only_serve(workspace), ExitStack() as stack:
        children = []
        # No command may start a server of its own until ours is announced.
        with workspace.locked(wait_seconds=2):
            prefect, mlflow_ui = None, team_server()
            if not os.environ.get(API_VARIABLE):
                prefect = start_prefect(
                    workspace, settings.serve.host, settings.serve.prefect_port, with_ui=True
                )
                children.append(stack.enter_context(prefect))
            if not mlflow_ui:
                mlflow, mlflow_ui = stack.enter_context(
                    _mlflow(workspace, settings.serve.host, settings.serve.mlflow_port)
                )
                children.append(mlflow)
            await_prefect(prefect)
            addresses = Addresses(prefect_api=api_url(), mlflow=mlflow_ui)
            announce(workspace, addresses)
        variables = {
            WORKSPACE_VARIABLE: str(workspace.root),
            OVERRIDES_VARIABLE: json.dumps(overrides),
        }
        deployed_before = _deployed_at()
        runner = stack.enter_context(Child(workspace, "runner", [], variables))
        runner.wait_for(lambda: _deployed_at() not in (None, deployed_before))
        yield addresses, [*children, runner]


@contextmanager
def _only_serve(workspace: Workspace) -> Iterator[None]:
    try:
        held = FileLock(workspace / SERVE_LOCK).acquire(timeout=1)
    except Timeout:
        raise MetersiftError("This workspace is already served.", "See its status.") from None
    with held:
        announce(workspace, None)
        yield


@contextmanager
def _mlflow(workspace: Workspace, host: str, port: int) -> Iterator[tuple[Child, str]]:
    from metersift.tracking.tracker import Tracker

    bound(host, port, "serve.mlflow_port").close()
    page = Tracker(workspace).trainings_page()
    arguments = [
        *("--backend-store-uri", embedded_uri(workspace)),
        *("--default-artifact-root", (workspace / ARTIFACTS).as_uri(), "--no-serve-artifacts"),
        *("--host", host, "--port", str(port), "--workers", "1"),
    ]
    variables = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with Child(workspace, "mlflow_server", arguments, variables) as child:
        child.wait_for(lambda: answers(f"{address_of(host, port)}/health"))
        yield child, f"{address_of(host, port)}/{page}"


def _deployed_at() -> str | None:
    user, _, password = os.environ.get("PREFECT_API_AUTH_STRING", "").partition(":")
    try:
        url = f"{api_url()}/deployments/name/train/metersift"
        return httpx.get(url, auth=(user, password) if user else None).json().get("updated")
    except (httpx.TransportError, ValueError):
        return None

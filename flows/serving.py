"""`serve`: both UIs and the schedule, started together and stopped together."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import httpx
from filelock import FileLock, Timeout

from metersift.errors import MetersiftError
from metersift.flows.servers import API_VARIABLE, Child, answers, bound, configure, start_prefect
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
    host, children = settings.serve.host, []
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(workspace / SERVE_LOCK, timeout=1))
        except Timeout:
            raise MetersiftError(
                "This workspace is already served.", "See 'metersift status'."
            ) from None
        announce(workspace, None)
        with workspace.locked(wait_seconds=2):
            if not os.environ.get(API_VARIABLE):
                prefect, address = start_prefect(workspace, host, settings.serve.prefect_port, True)
                children.append(stack.enter_context(prefect))
                os.environ[API_VARIABLE] = f"{address}/api"
            mlflow_ui = team_server() or ""
            if not mlflow_ui:
                mlflow, mlflow_ui = _start_mlflow(workspace, host, settings.serve.mlflow_port)
                children.append(stack.enter_context(mlflow))
                mlflow.wait_for(lambda: answers(f"{mlflow_ui}/health"))
            api = os.environ[API_VARIABLE].rstrip("/")
            if children and children[0].name == "prefect server":
                children[0].wait_for(lambda: answers(f"{api}/health"))
                from metersift.flows.history import close_cut_off_runs

                close_cut_off_runs()
            addresses = Addresses(prefect_api=api, mlflow=mlflow_ui)
            announce(workspace, addresses)
        variables = {
            WORKSPACE_VARIABLE: str(workspace.root),
            OVERRIDES_VARIABLE: json.dumps(overrides),
        }
        deployed_before = _deployed_at(api)
        runner = stack.enter_context(Child(workspace, "runner", [], variables))
        runner.wait_for(lambda: _deployed_at(api) not in (None, deployed_before))
        yield addresses, [*children, runner]


def _start_mlflow(workspace: Workspace, host: str, port: int) -> tuple[Child, str]:
    from metersift.tracking.tracker import Tracker

    bound(host, port, "serve.mlflow_port").close()
    Tracker(workspace)
    arguments = [
        *("--backend-store-uri", embedded_uri(workspace)),
        *("--default-artifact-root", (workspace / ARTIFACTS).as_uri(), "--no-serve-artifacts"),
        *("--host", host, "--port", str(port), "--workers", "1"),
    ]
    child = Child(
        workspace, "mlflow_server", arguments, {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    )
    return child, f"http://{'127.0.0.1' if host == '0.0.0.0' else host}:{port}"


def _deployed_at(api: str) -> str | None:
    user, _, password = os.environ.get("PREFECT_API_AUTH_STRING", "").partition(":")
    try:
        url = f"{api}/deployments/name/train/metersift"
        return httpx.get(url, auth=(user, password) if user else None).json().get("updated")
    except (httpx.TransportError, ValueError):
        return None

"""MLflow's server on the workspace's own store."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx

from metersift.common.loading import loading_libraries
from metersift.servers.processes import Child, listening_on
from metersift.settings.operations import LOOPBACK, ServeSettings, address_of
from metersift.store.workspace import Workspace
from metersift.tracking.location import ARTIFACTS, embedded_uri


@contextmanager
def mlflow_ui(workspace: Workspace, serve: ServeSettings) -> Iterator[tuple[Child, str]]:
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
        child.wait_for(lambda: _is_up(address))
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


def _is_up(address: str) -> bool:
    try:
        # Plain HTTP on this machine: no proxy, and no certificates to load at each try.
        return httpx.get(f"{address}/health", trust_env=False, verify=False).is_success
    except httpx.TransportError:
        return False

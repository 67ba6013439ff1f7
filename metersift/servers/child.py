"""The programs that metersift runs beside itself: `python -m metersift.servers.child ROLE ...`.

Each one ends when its standard input closes. That happens however the parent dies, so even
kill -9 leaves no orphan.
"""

import os
import signal
import socket
import sys
import threading
import time
from pathlib import Path
from typing import Any

from metersift.common.loading import loading_libraries

_GRACE_SECONDS = 8


def _follow_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.killpg(0, signal.SIGTERM)
    time.sleep(_GRACE_SECONDS)
    os.killpg(0, signal.SIGKILL)


def _answer_on(descriptor: str, app: Any) -> None:
    import uvicorn

    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([socket.socket(fileno=int(descriptor))])


def prefect_server(descriptor: str) -> None:
    with loading_libraries():
        from metersift.servers.prefect_server import prefect_app

    _answer_on(descriptor, prefect_app(with_ui=True))


def outputs_server(descriptor: str, root: str, *hosts: str) -> None:
    from metersift.servers.outputs import outputs_app

    _answer_on(descriptor, outputs_app(Path(root), hosts))


def mlflow_server(*arguments: str) -> None:
    from metersift.tracking.embedded import run_server

    run_server(arguments)


def runner() -> None:
    with loading_libraries():
        from metersift.servers.deployments import serve_deployments

    serve_deployments()


if __name__ == "__main__":
    threading.Thread(target=_follow_parent, daemon=True).start()
    roles = {
        role.__name__: role for role in (prefect_server, outputs_server, mlflow_server, runner)
    }
    roles[sys.argv[1]](*sys.argv[2:])

"""The programs that metersift runs beside itself: `python -m metersift.servers.child ROLE ...`.

Each one ends when its standard input closes. That happens however the parent dies, so even
kill -9 leaves no orphan.
"""

import json
import logging
import os
import signal
import socket
import sys
import threading
import time
from pathlib import Path

from metersift.common.loading import loading_libraries
from metersift.store.workspace import OVERRIDES_VARIABLE

FIRST_ADMIN_VARIABLE = "METERSIFT_FIRST_ADMIN"
_GRACE_SECONDS = 8


def _follow_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.killpg(0, signal.SIGTERM)
    time.sleep(_GRACE_SECONDS)
    os.killpg(0, signal.SIGKILL)


def prefect_server(descriptor: str) -> None:
    with loading_libraries():
        from metersift.servers.prefect_server import answer_on

    answer_on(socket.socket(fileno=int(descriptor)))


def web_app(descriptor: str, root: str) -> None:
    with loading_libraries():
        from metersift.web.app import create_app, serve

    (handler := logging.StreamHandler()).setLevel(logging.WARNING)
    logging.basicConfig(handlers=[handler], format="%(asctime)s %(levelname)s %(message)s")
    # It warns of each request that has to wait, which is usual when crews come back in range.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    overrides = json.loads(os.environ.get(OVERRIDES_VARIABLE, "[]"))
    app = create_app(Path(root), overrides, os.environ.get(FIRST_ADMIN_VARIABLE))
    serve(app, socket.socket(fileno=int(descriptor)))


def mlflow_server(*arguments: str) -> None:
    from metersift.tracking.embedded import run_server

    run_server(arguments)


def runner() -> None:
    with loading_libraries():
        from metersift.servers.deployments import serve_deployments

    serve_deployments()


if __name__ == "__main__":
    threading.Thread(target=_follow_parent, daemon=True).start()
    roles = {role.__name__: role for role in (prefect_server, web_app, mlflow_server, runner)}
    roles[sys.argv[1]](*sys.argv[2:])

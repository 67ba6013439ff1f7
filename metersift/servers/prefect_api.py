"""A Prefect API for the flows: the team's, the one that `serve` runs, or one for this command.

Prefect reads its settings when it is imported, so this module runs first and does not import it.
"""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

import httpx

from metersift.common.errors import MetersiftError
from metersift.store.runs import served_addresses
from metersift.store.workspace import Workspace

API_VARIABLE = "PREFECT_API_URL"
_START_SECONDS = 180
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


class Child:
    """One of `metersift.servers.child`'s programs, in a process group of its own."""

    def __init__(
        self,
        workspace: Workspace,
        role: str,
        arguments: Sequence[str],
        variables: Mapping[str, str] | None = None,
        descriptors: Sequence[int] = (),
    ) -> None:
        self.name = role.replace("_", " ")
        self.log = workspace / "logs" / f"{role}.log"
        self.log.parent.mkdir(mode=0o700, exist_ok=True)
        with self.log.open("w") as output:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "metersift.servers.child", role, *arguments],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env={
                    **os.environ,
                    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "INFO",
                    **(variables or {}),
                },
                cwd=workspace.root,
                pass_fds=descriptors,
                start_new_session=True,
            )

    def require_alive(self) -> None:
        if self._process.poll() is not None:
            last_words = self.log.read_text(errors="replace").strip().splitlines()[-1:]
            raise MetersiftError(
                f"The {self.name} stopped. {''.join(last_words)}", f"See {self.log}."
            )

    def wait_for(self, is_ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not is_ready():
            self.require_alive()
            if time.monotonic() > deadline:
                raise MetersiftError(f"The {self.name} did not start in time.", f"See {self.log}.")
            time.sleep(0.1)

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.communicate(timeout=10)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


def answers(url: str) -> bool:
    try:
        return httpx.get(url, timeout=5, verify=url.startswith("https")).status_code < 500
    except httpx.TransportError:
        return False


def configure(workspace: Workspace) -> None:
    """Keep Prefect's files in the workspace, and its logs out of the terminal."""
    os.environ["PREFECT_HOME"] = str(workspace / "prefect")
    os.environ["PREFECT_SERVER_UI_STATIC_DIRECTORY"] = str(workspace / "prefect" / "ui")
    (workspace / "prefect").mkdir(mode=0o700, exist_ok=True)
    for name in ("NO_PROXY", "no_proxy"):
        os.environ[name] = ",".join(filter(None, [os.environ.get(name), "127.0.0.1"]))
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)


def address_of(host: str, port: int) -> str:
    return f"http://{'127.0.0.1' if host == '0.0.0.0' else host}:{port}"


def api_url() -> str:
    return os.environ[API_VARIABLE].rstrip("/")


def start_prefect(workspace: Workspace, host: str, port: int, with_ui: bool) -> Child:
    """The port is bound here, so Prefect can be pointed at the server before it is up."""
    with bound(host, port, "serve.prefect_port") as listener:
        os.environ[API_VARIABLE] = f"{address_of(host, listener.getsockname()[1])}/api"
        arguments = [str(listener.fileno()), *(["ui"] if with_ui else [])]
        variables = {"PREFECT_SERVER_UI_API_URL": "/api"}
        return Child(workspace, "prefect_server", arguments, variables, [listener.fileno()])


def await_prefect(own_server: Child | None) -> None:
    health = f"{api_url()}/health"
    if own_server:
        from metersift.servers.history import close_cut_off_runs

        own_server.wait_for(lambda: answers(health))
        close_cut_off_runs()
    elif not answers(health):
        raise MetersiftError(
            f"The Prefect server at {httpx.URL(health).netloc.decode()} does not answer.",
            f"Start it, or unset {API_VARIABLE}.",
        )


def bound(host: str, port: int, setting: str) -> socket.socket:
    try:
        return socket.create_server((host, port))
    except OSError as error:
        raise MetersiftError(
            f"Cannot listen on {host}:{port}: {os.strerror(error.errno or 0)}.",
            f"Stop what is using it, or change {setting}.",
        ) from None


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
            from metersift.servers.history import wait_until_recorded

            await_prefect(server)
            before_stopping.callback(wait_until_recorded)

        yield wait

"""Starting one of `metersift.servers.child`'s programs, watching it, and stopping it."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from metersift.common.errors import MetersiftError
from metersift.store.workspace import Workspace

_START_SECONDS = 300
_STOP_SECONDS = 10


class Child:
    """A program in a process group of its own, with its output in the workspace's logs."""

    def __init__(
        self,
        workspace: Workspace,
        role: str,
        arguments: Sequence[str] = (),
        variables: Mapping[str, str] | None = None,
        listener: socket.socket | None = None,
    ) -> None:
        """A listener is handed to the program as its first argument."""
        self.name, self.log = role.replace("_", " "), log_of(workspace, role)
        descriptors = [listener.fileno()] if listener else []
        program = [sys.executable, "-P", "-m", "metersift.servers.child", role]
        talkative = {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "INFO"}
        with self.log.open("w") as output:
            self._process = subprocess.Popen(
                [*program, *map(str, descriptors), *arguments],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env={**os.environ, **talkative, **(variables or {})},
                cwd=workspace.root,
                pass_fds=descriptors,
                start_new_session=True,
            )

    def require_alive(self) -> None:
        if self._process.poll() is not None:
            raise stopped(self.name, self.log)

    def wait_for(self, is_ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not is_ready():
            self.require_alive()
            if time.monotonic() > deadline:
                raise MetersiftError(f"The {self.name} did not start in time.", f"See {self.log}.")
            time.sleep(0.2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.communicate(timeout=_STOP_SECONDS)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


def log_of(workspace: Workspace, role: str) -> Path:
    (workspace / "logs").mkdir(mode=0o700, exist_ok=True)
    return workspace / "logs" / f"{role}.log"


def stopped(name: str, log: Path) -> MetersiftError:
    last_words = log.read_text(errors="replace").strip().splitlines()[-1:]
    return MetersiftError(f"The {name} stopped. {''.join(last_words)}", f"See {log}.")


def listening_on(host: str, port: int, setting: str) -> socket.socket:
    try:
        return socket.create_server((host, port))
    except (OSError, OverflowError) as error:
        reason = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
        raise MetersiftError(
            f"Cannot listen on {host}:{port}: {reason}.",
            f"Stop what is using it, or change {setting}.",
        ) from None

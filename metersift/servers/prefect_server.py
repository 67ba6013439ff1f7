"""Prefect's server on the workspace's own database: whole for `serve`, or lean for one command."""

import asyncio
import logging
import socket
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from pathlib import Path
from typing import Any

import uvicorn
from prefect.server.api.server import create_app
from prefect.server.database import provide_database_interface
from prefect.settings import get_current_settings, temporary_settings

from metersift.servers.processes import stopped

# A command's server only records its run. Blocks, automations and the event feed are `serve`'s.
_RECORDING_ONLY: dict[Any, bool] = {
    "server.register_blocks_on_start": False,
    "server.memoize_block_auto_registration": False,
    "server.services.triggers.enabled": False,
    "server.services.event_persister.enabled": False,
    "server.events.stream_out_enabled": False,
}


def answer_on(listener: socket.socket) -> None:
    """The whole server, with its UI, until the process is told to end."""
    config = uvicorn.Config(_app(with_ui=True), log_level="warning", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([listener])


def _app(with_ui: bool) -> Any:
    """Also migrates a new database, throwing away one whose first migration was cut off."""
    home = get_current_settings().home
    if not (is_whole := home / "created").exists():
        for path in home.glob("prefect.db*"):
            path.unlink()
        asyncio.run(_migrate())
        is_whole.touch()
    return create_app(ephemeral=not with_ui)


async def _migrate() -> None:
    interface = provide_database_interface()
    await interface.create_db()
    await (await interface.engine()).dispose()


@contextmanager
def serving_in_thread(listener: socket.socket, log: Path) -> Iterator[None]:
    """Answers on `listener` until the block ends. A process would load the libraries again."""
    with temporary_settings(_RECORDING_ONLY):
        app, with_settings = _app(with_ui=False), copy_context()
    log_file = logging.FileHandler(log, "w")
    for name in ("uvicorn", "prefect.server"):
        logging.getLogger(name).addHandler(log_file)
    # No pings: a long computation on another thread could make their answers late.
    config = uvicorn.Config(
        app, log_config=None, ws_ping_interval=None, timeout_graceful_shutdown=2
    )
    server = uvicorn.Server(config)
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(with_settings.run, server.run, [listener])
        try:
            while not server.started:
                if wait([running], timeout=0.05).done:
                    raise stopped("prefect server", log)
            yield
        finally:
            server.should_exit = True

"""The options that every command shares, and how a command runs a flow."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from metersift.common.loading import loading_libraries

if TYPE_CHECKING:
    from metersift.settings import Settings
    from metersift.store.workspace import Workspace


@dataclass(frozen=True)
class Invocation:
    named_workspace: Path | None
    overrides: list[str]

    @property
    def root(self) -> Path:
        return self.named_workspace or Path("workspace")

    def settings(self) -> "Settings":
        from metersift.settings import load_settings

        return load_settings(self.root, self.overrides)

    def workspace(self, create: bool = False) -> "Workspace":
        from metersift.store.workspace import Workspace

        self.settings()
        return Workspace.open_or_create(self.root) if create else Workspace.open(self.root)

    def setting(self, key: str, value: object) -> "Invocation":
        return (
            self if value is None else replace(self, overrides=[*self.overrides, f"{key}={value}"])
        )

    def run_flow(self, name: str, /, **parameters: Any) -> Any:
        with self.flow(name) as flow:
            return flow(**parameters)

    @contextmanager
    def flow(self, name: str) -> Iterator[Any]:
        """The named flow, bound to this workspace. Its server starts while its libraries load."""
        from metersift.cli.terminal import progress
        from metersift.servers.prefect_api import prefect_api

        workspace = self.workspace()
        workspace.require_space()
        with progress("Starting") as start_logging, prefect_api(workspace) as wait_for_server:
            with loading_libraries():
                flow = getattr(import_module(f"metersift.flows.{name}"), name)
            wait_for_server()
            start_logging()
            with _kept_from_prefect(self.overrides) as shown:
                yield partial(flow, workspace=str(workspace.root), overrides=shown)


@contextmanager
def _kept_from_prefect(overrides: list[str]) -> Iterator[list[str]]:
    """Prefect shows a run's parameters. An address may hold a secret, so it goes another way."""
    from metersift.store.workspace import OVERRIDES_VARIABLE

    addresses = [each for each in overrides if "://" in each]
    os.environ[OVERRIDES_VARIABLE] = json.dumps(addresses)
    try:
        yield [each for each in overrides if each not in addresses]
    finally:
        del os.environ[OVERRIDES_VARIABLE]


def checked_month(text: str | None) -> str:
    """Refuse a wrong month before anything slow starts."""
    from metersift.common.months import Month

    return "" if text is None else str(Month.parse(text))

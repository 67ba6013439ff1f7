"""The options that commands share, and how a command gets a job or runs a flow."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from metersift.cli.terminal import progress
from metersift.common.loading import loading_libraries
from metersift.common.months import Month

if TYPE_CHECKING:
    from metersift.pipelines.job import Job
    from metersift.settings import Settings


def month_option(*names: str, help: str = "") -> Any:
    """An option whose wrong month is refused before anything slow starts."""
    return typer.Option(*names, metavar="YYYY-MM", parser=Month.parse, help=help)


BilledMonth = Annotated[Month | None, month_option(help="[default: the latest month of readings]")]
FirstMonth = Annotated[Month | None, month_option("--from")]
LastMonth = Annotated[Month | None, month_option("--to")]
Folder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="[default: the workspace's reports/]")
]


@dataclass(frozen=True)
class Invocation:
    named_workspace: Path | None
    overrides: list[str]

    @property
    def root(self) -> Path:
        return self.named_workspace or Path("workspace")

    def setting(self, key: str, value: object) -> "Invocation":
        """The same, as if `--set key=value` were added. A value of None adds nothing."""
        added = [] if value is None else [f"{key}={value}"]
        return replace(self, overrides=[*self.overrides, *added])

    def settings(self) -> "Settings":
        from metersift.pipelines.job import settings_at

        return settings_at(self.root, self.overrides)

    def reading(self, create: bool = False) -> "Job":
        from metersift.pipelines.job import reading

        return reading(self.root, self.overrides, create)

    def writing(self) -> AbstractContextManager["Job"]:
        from metersift.pipelines.job import writing

        return writing(self.root, self.overrides)

    def run_flow(self, name: str, /, **parameters: Any) -> Any:
        """Months and paths are given to the flow as text, as its form would give them."""
        for key, value in parameters.items():
            if isinstance(value, (Month, Path)):
                parameters[key] = str(value.resolve() if isinstance(value, Path) else value)
        with self.flow(name) as flow:
            return flow(**{key: value for key, value in parameters.items() if value is not None})

    @contextmanager
    def flow(self, name: str) -> Iterator[Any]:
        """The named flow, bound to this workspace."""
        from metersift.servers.prefect_api import prefect_api

        workspace = self.reading().workspace
        workspace.require_space()
        with progress("Starting") as start_logging, prefect_api(workspace):
            with loading_libraries():
                from metersift.tasks.job import without_addresses

                flow = getattr(import_module(f"metersift.flows.{name}"), name)
            start_logging()
            with without_addresses(self.overrides) as shown:
                yield partial(flow, workspace=str(workspace.root), overrides=shown)

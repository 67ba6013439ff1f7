"""What every pipeline works with: a workspace, its settings, and a way to run steps."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ParamSpec, TypeVar
from urllib.parse import quote

from metersift.common.loading import loading_libraries
from metersift.common.parallel import Mapper, in_turn
from metersift.migrations import upgraded
from metersift.settings import Settings, load_settings
from metersift.store.dataset import Dataset
from metersift.store.deliveries import deliveries_in_use
from metersift.store.queues import finish_publishing
from metersift.store.runs import served_addresses
from metersift.store.workspace import Workspace

if TYPE_CHECKING:
    from metersift.tracking.registry import Registry
    from metersift.tracking.tracker import Tracker

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

# Debug records are progress, which the terminal shows beside its spinner.
log = logging.getLogger("metersift")


class Operator:
    """Whoever watches a run in Prefect or gets its alerts. Outside a flow there is nobody."""

    def show(self, key: str, markdown: str) -> None:
        """Attach a page to the run."""

    def tell(self, line: str) -> None:
        """Add a line to the run's log, but not to the terminal."""

    def headline(self, sentence: str) -> None:
        """Add a sentence to the message that the run ends with."""

    def rename_run(self, subject: str) -> None:
        """Put what the run turned out to be for into its name."""

    def alert(self, subject: str, body: str) -> None:
        """Send a message to those named in the `notify` settings."""


class Job:
    """Runs steps as plain calls, in turn. A flow's job runs the same steps as Prefect tasks."""

    operator = Operator()
    flow_run_id: str | None = None

    def __init__(self, workspace: Workspace, settings: Settings, may_write: bool = True) -> None:
        self.workspace, self.settings, self.may_write = workspace, settings, may_write
        # A recipe's own feature functions may lie beside it.
        import sys

        if (recipes := str(workspace / "recipes")) not in sys.path:
            sys.path.append(recipes)

    def step(
        self, work: Callable[Arguments, Value], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Value:
        """Call `work` as one step of a pipeline. The operator sees it under the function's name."""
        return work(*args, **kwargs)

    def io_step(
        self, work: Callable[Arguments, Value], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Value:
        """A step that uses a disk or a server. A flow retries it, so it must be safe to repeat."""
        return work(*args, **kwargs)

    @property
    def run(self) -> Mapper:
        """Fans out work that another machine could do."""
        return in_turn

    @property
    def run_here(self) -> Mapper:
        """Fans out work that must stay in this process."""
        return in_turn

    @property
    def dataset(self) -> Dataset:
        return Dataset(deliveries_in_use(self.workspace))

    @cached_property
    def tracker(self) -> "Tracker":
        """Imported on first use, so that a pipeline that needs no MLflow does not wait for it."""
        with loading_libraries():
            from metersift.tracking.tracker import Tracker

        return Tracker(self.workspace, self.may_write)

    @cached_property
    def registry(self) -> "Registry":
        with loading_libraries():
            from metersift.tracking.registry import Registry

        return Registry(self.tracker)

    def link_to(self, published: Path) -> str:
        """Where `serve` offers a published file or folder, now or once it is started."""
        served = served_addresses(self.workspace)
        address = served.outputs if served else self.settings.serve.outputs_address
        return f"{address}/{quote(published.relative_to(self.workspace.root).as_posix())}"


def reading(root: Path, overrides: Sequence[str] = ()) -> Job:
    """A job that changes no data, queue or model, and so needs no lock."""
    workspace = upgraded(root)
    return Job(workspace, load_settings(workspace.root, overrides), may_write=False)


@contextmanager
def writing(root: Path, overrides: Sequence[str] = ()) -> Iterator[Job]:
    """A job that has the workspace to itself."""
    workspace = upgraded(root)
    job = Job(workspace, load_settings(workspace.root, overrides))
    with workspace.locked(wait_seconds=2):
        finish_publishing(workspace)
        yield job

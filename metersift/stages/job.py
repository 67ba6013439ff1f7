"""What every stage works with: a workspace, its settings, and workers."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from metersift.common.loading import loading_libraries
from metersift.common.parallel import Mapper, in_turn
from metersift.settings import Settings, load_settings
from metersift.store.dataset import Dataset
from metersift.store.deliveries import deliveries_in_use
from metersift.store.queues import finish_publishing
from metersift.store.workspace import Workspace

if TYPE_CHECKING:
    from metersift.tracking.registry import Registry
    from metersift.tracking.tracker import Tracker

# Debug records are progress, which the terminal shows beside its spinner.
log = logging.getLogger("metersift")


class Job:
    """Does its work in turn, in this process. A flow's job hands it to Prefect's workers."""

    def __init__(self, workspace: Workspace, settings: Settings, may_write: bool = True) -> None:
        self.workspace, self.settings, self.may_write = workspace, settings, may_write
        # A recipe's own feature functions may lie beside it.
        if (recipes := str(workspace / "recipes")) not in sys.path:
            sys.path.append(recipes)

    @property
    def dataset(self) -> Dataset:
        return Dataset(deliveries_in_use(self.workspace))

    @property
    def run(self) -> Mapper:
        """For work that another machine could do."""
        return in_turn

    @property
    def run_here(self) -> Mapper:
        """For work that must stay in this process."""
        return in_turn

    @property
    def flow_run_id(self) -> str | None:
        return None

    @cached_property
    def tracker(self) -> "Tracker":
        """Imported on first use, so that a stage that needs no MLflow does not wait for it."""
        with loading_libraries():
            from metersift.tracking.tracker import Tracker

        return Tracker(self.workspace)

    @cached_property
    def registry(self) -> "Registry":
        with loading_libraries():
            from metersift.tracking.registry import Registry

        return Registry(self.tracker)


def reading(root: Path, overrides: Sequence[str] = ()) -> Job:
    """A job for stages that change nothing in the workspace, and so need no lock."""
    workspace = Workspace.open(root)
    return Job(workspace, load_settings(workspace.root, overrides), may_write=False)


@contextmanager
def writing(root: Path, overrides: Sequence[str] = ()) -> Iterator[Job]:
    """A job that has the workspace to itself."""
    workspace = Workspace.open(root)
    job = Job(workspace, load_settings(workspace.root, overrides))
    with workspace.locked(wait_seconds=2):
        finish_publishing(workspace)
        yield job

"""What every pipeline works with: a workspace, its settings, and a way to run steps."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import TYPE_CHECKING, ParamSpec, TypeVar
from urllib.parse import quote

from metersift.common.errors import MetersiftError, without_private
from metersift.common.loading import loading_libraries
from metersift.common.parallel import Mapper, in_turn
from metersift.migrations import upgraded
from metersift.settings import Settings, load_settings
from metersift.store.deliveries import deliveries_in_use
from metersift.store.runs import served_addresses
from metersift.store.workspace import Workspace

if TYPE_CHECKING:
    from metersift.language import Language
    from metersift.ledger.database import Ledger
    from metersift.modelling.model import TheftModel
    from metersift.settings.recipes import Recipe
    from metersift.store.dataset import Dataset
    from metersift.tracking.registry import Registry
    from metersift.tracking.tracker import Tracker

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

# Debug records are progress, which the terminal shows beside its spinner.
log = logging.getLogger("metersift")
log.setLevel(logging.DEBUG)
_LOG_FILE_BYTES = 5_000_000
# It exists while a writer works, and stays if that writer fails or is killed.
_UNFINISHED = ".unfinished"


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
    """Runs steps as plain calls, in turn. A flow's job runs the same steps as Prefect tasks.

    It imports each library on first use, so that a command such as `status` stays quick.
    """

    operator = Operator()
    flow_run_id: str | None = None
    lock_wait_seconds: float = 2

    def __init__(self, workspace: Workspace, settings: Settings, may_write: bool = True) -> None:
        self.workspace, self.settings, self.may_write = workspace, settings, may_write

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
    def language(self) -> "Language":
        from metersift.language import Language

        return Language(self.settings.language)

    @property
    def dataset(self) -> "Dataset":
        """The deliveries in use now."""
        from metersift.store.dataset import Dataset

        return Dataset(deliveries_in_use(self.workspace))

    @cached_property
    def ledger(self) -> "Ledger":
        from metersift.ledger.database import open_ledger

        return open_ledger(self.workspace, self.settings.field.database_url)

    @cached_property
    def tracker(self) -> "Tracker":
        with loading_libraries():
            from metersift.tracking.tracker import Tracker

        return Tracker(self.workspace, self.may_write)

    @cached_property
    def registry(self) -> "Registry":
        with loading_libraries():
            from metersift.tracking.registry import Registry

        return Registry(self.tracker)

    def recipe(self, name: str | None = None) -> "Recipe":
        """By default, the one that the settings name."""
        from metersift.settings.recipes import load_recipe

        return load_recipe(name or self.settings.train.recipe, self.workspace.root)

    def load_model(self, version: int | None) -> "TheftModel | None":
        """A registered version, with its own feature functions sought in this workspace."""
        if version is None:
            return None
        model = self.registry.load(self.registry.version(version))
        return replace(model, spec=replace(model.spec, functions_folder=self.workspace / "recipes"))

    @property
    def app_address(self) -> str:
        """Where `serve` offers the web app, now or once it is started."""
        served = served_addresses(self.workspace)
        return served.outputs if served else self.settings.serve.outputs_address

    def link_to(self, published: Path, revision: int | None = None) -> str:
        """Where `serve` offers a published file or folder, now or once it is started.

        With the `revision` of its queue, the link opens that one even once it is replaced.
        """
        path = quote(published.relative_to(self.workspace.root).as_posix())
        return f"{self.app_address}/{path}{f'?revision={revision}' if revision else ''}"


def settings_at(root: Path, overrides: Sequence[str] = ()) -> Settings:
    """The settings of a job at `root`, where there may be no workspace yet, or one to convert."""
    return load_settings(upgraded(root).root if Workspace.exists(root) else root, overrides)


def reading(root: Path, overrides: Sequence[str] = (), create: bool = False) -> Job:
    """A job that changes no delivery, queue or model, and so needs no lock.

    If the last writer was cut off, it first ends that one's work, so as to read nothing half done.
    """
    settings = settings_at(root, overrides)
    workspace = Workspace.open_or_create(root) if create else Workspace.open(root)
    job = Job(workspace, settings, may_write=False)
    if (workspace / _UNFINISHED).exists() and not workspace.is_held():
        try:
            with _alone(Job(workspace, settings)):
                pass
        except (MetersiftError, OSError) as error:
            cause = without_private(str(error))
            log.warning("An earlier command's work could not be finished. %s", cause)
    return job


@contextmanager
def writing(
    root: Path, overrides: Sequence[str] = (), kind: Callable[[Workspace, Settings], Job] = Job
) -> Iterator[Job]:
    """A job that has the workspace to itself, once what a crash left is put right."""
    settings = settings_at(root, overrides)
    with _alone(kind(Workspace.open(root), settings)) as job:
        yield job


@contextmanager
def _alone(job: Job) -> Iterator[Job]:
    with loading_libraries():
        from metersift.pipelines.recovery import put_right

    with job.workspace.locked(job.lock_wait_seconds), _logging_to(job.workspace / "logs"):
        (job.workspace / _UNFINISHED).touch()
        put_right(job)
        yield job
        (job.workspace / _UNFINISHED).unlink(missing_ok=True)


@contextmanager
def _logging_to(folder: Path) -> Iterator[None]:
    folder.mkdir(mode=0o700, exist_ok=True)
    file = RotatingFileHandler(folder / "metersift.log", "a", _LOG_FILE_BYTES, 1, "utf-8", True)
    file.setLevel(logging.INFO)
    file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    log.addHandler(file)
    try:
        yield
    except Exception as error:
        from metersift.pipelines.erase.discretion import discreet_error

        # To the file alone: the terminal and Prefect each have their own way to say it.
        file.handle(logging.makeLogRecord({"levelname": "ERROR", "msg": discreet_error(error)}))
        raise
    finally:
        log.removeHandler(file)
        file.close()

"""What every flow works with: the locked workspace, its settings, and workers."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path

from prefect.runtime import deployment, flow_run

from metersift.common.errors import explained
from metersift.common.parallel import Mapper
from metersift.pipelines.job import Job
from metersift.settings import Settings
from metersift.store.queues import finish_publishing
from metersift.store.runs import RunRecord, record_run
from metersift.store.workspace import Workspace
from metersift.tasks.failures import (
    failure,
    report,
    report_if_cut_off,
    root_of,
    settings_of,
    whom_to_tell,
)
from metersift.tasks.runners import dask_cluster, threads

_current: ContextVar[Job | None] = ContextVar("job", default=None)


class FlowJob(Job):
    """Workers are set up on first use, so that a flow pays only for what it needs."""

    def __init__(self, workspace: Workspace, settings: Settings, resources: ExitStack) -> None:
        super().__init__(workspace, settings)
        self._resources, self.flow_run_id = resources, flow_run.id

    @cached_property
    def run_here(self) -> Mapper:
        return self._resources.enter_context(threads(self.settings.compute))

    @cached_property
    def run(self) -> Mapper:
        if self.settings.compute.dask_address:
            return self._resources.enter_context(dask_cluster(self.settings.compute))
        return self.run_here


@contextmanager
def started(
    command: str, root: str | None = None, overrides: Sequence[str] | None = None
) -> Iterator[Job]:
    """The job of a flow. A subflow shares its parent's, and the outermost reports how it ended."""
    if job := _current.get():
        yield job
        return
    folder = root_of(root)
    recipients = whom_to_tell(folder, overrides)
    with ExitStack() as resources:
        # Whoever typed a command sees why it cannot start. Nobody watches a served run.
        is_worth_reporting = is_deployed()
        try:
            job = resources.enter_context(_locked_job(folder, overrides))
            is_worth_reporting = True
            with _recorded(job, command):
                yield job
        except Exception as error:
            cause = explained(error)
            if is_worth_reporting:
                report(folder, failure(command, cause), recipients)
            if cause is error:
                raise
            raise cause from error


def is_deployed() -> bool:
    """Whether Prefect started this run, on schedule or at an operator's word."""
    return bool(deployment.id)


@contextmanager
def _locked_job(root: Path, overrides: Sequence[str] | None) -> Iterator[Job]:
    workspace = Workspace.open(root)
    settings = settings_of(workspace.root, overrides)
    wait_seconds = settings.schedule.lock_wait_seconds if is_deployed() else 2
    with workspace.locked(wait_seconds), ExitStack() as resources:
        job = FlowJob(workspace, settings, resources)
        resources.callback(_current.reset, _current.set(job))
        yield job


@contextmanager
def _recorded(job: Job, command: str) -> Iterator[None]:
    job.workspace.require_space()
    report_if_cut_off(job.workspace, job.settings.notify)
    record_run(job.workspace, RunRecord(command=command, state="running", flow_run_id=flow_run.id))
    finish_publishing(job.workspace)
    yield
    record_run(job.workspace, RunRecord(command=command, state="done", flow_run_id=flow_run.id))

"""What every flow works with: the locked workspace, its settings, and workers."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path

from prefect.runtime import deployment, flow_run

from metersift.common.errors import DataRefusedError, explained
from metersift.common.parallel import Mapper
from metersift.settings import Settings, load_settings
from metersift.stages.job import Job
from metersift.store.queues import finish_publishing
from metersift.store.runs import RunRecord, record_run
from metersift.store.workspace import OVERRIDES_VARIABLE, WORKSPACE_VARIABLE, Workspace
from metersift.tasks.notifications import notify
from metersift.tasks.runners import dask_cluster, threads

_current: ContextVar[Job | None] = ContextVar("job", default=None)


class FlowJob(Job):
    """Workers are set up on first use, so that a flow pays only for what it needs."""

    def __init__(self, workspace: Workspace, settings: Settings, resources: ExitStack) -> None:
        super().__init__(workspace, settings)
        self._resources = resources

    @property
    def flow_run_id(self) -> str | None:
        return flow_run.id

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
    workspace = Workspace.open(Path(root or os.environ.get(WORKSPACE_VARIABLE, "workspace")))
    served_with = json.loads(os.environ.get(OVERRIDES_VARIABLE, "[]"))
    settings = load_settings(workspace.root, [*served_with, *(overrides or ())])
    wait_seconds = settings.schedule.lock_wait_seconds if is_deployed() else 2
    with workspace.locked(wait_seconds), ExitStack() as resources:
        job = FlowJob(workspace, settings, resources)
        resources.callback(_current.reset, _current.set(job))
        with _reported(job, command):
            finish_publishing(workspace)
            yield job


def is_deployed() -> bool:
    """Whether Prefect started this run, on schedule or at an operator's word."""
    return bool(deployment.id)


@contextmanager
def _reported(job: Job, command: str) -> Iterator[None]:
    try:
        job.workspace.require_space()
        record_run(job.workspace, RunRecord(command=command, state="running"))
        yield
    except Exception as error:
        cause = explained(error)
        is_refusal = isinstance(cause, DataRefusedError)
        record = RunRecord(
            command=command, state="refused" if is_refusal else "failed", message=str(cause)
        )
        with suppress(OSError):
            record_run(job.workspace, record)
        notify(
            job.settings.notify, "Data refused" if is_refusal else f"{command} failed", str(cause)
        )
        if cause is error:
            raise
        raise cause from error
    record_run(job.workspace, RunRecord(command=command, state="done"))

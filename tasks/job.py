"""A flow's job: the same pipelines, with each step a task run and the ending on record."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from functools import cached_property, partial

from prefect.runtime import deployment, flow_run

from metersift.common.errors import explained
from metersift.common.parallel import Mapper
from metersift.pipelines.job import Arguments, Job, Value, writing
from metersift.settings import Settings
from metersift.store.runs import RunRecord, record_run
from metersift.store.workspace import OVERRIDES_VARIABLE, Workspace
from metersift.tasks import failures, runners
from metersift.tasks.console import PrefectOperator


class FlowJob(Job):
    """Workers are set up on first use, so that a flow pays only for what it needs."""

    def __init__(self, resources: ExitStack, workspace: Workspace, settings: Settings) -> None:
        super().__init__(workspace, settings)
        self.operator, self.flow_run_id = PrefectOperator(settings.notify), flow_run.id
        if is_deployed():
            self.lock_wait_seconds = settings.schedule.lock_wait_seconds
        self._resources, self._flow_context = resources, copy_context()

    def step(
        self, work: Callable[Arguments, Value], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Value:
        return runners.run_as_task(partial(work, *args, **kwargs), is_retried=False)

    def io_step(
        self, work: Callable[Arguments, Value], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Value:
        return runners.run_as_task(partial(work, *args, **kwargs), is_retried=True)

    @cached_property
    def run_here(self) -> Mapper:
        threads = runners.threads(self.settings.compute, self._flow_context)
        return self._resources.enter_context(threads)

    @cached_property
    def run(self) -> Mapper:
        if not self.settings.compute.dask_address:
            return self.run_here
        cluster = runners.dask_cluster(self.settings.compute, self._flow_context)
        return self._resources.enter_context(cluster)


@contextmanager
def started(command: str, workspace: str | None, overrides: Sequence[str] | None) -> Iterator[Job]:
    """Opens a flow's job from its parameters. How it ends is recorded, and a failure reported."""
    root = failures.root_of(workspace)
    recipients = failures.whom_to_tell(root, overrides)
    with ExitStack() as resources:
        # Whoever typed a command sees why it cannot start. Nobody watches a served run.
        is_worth_reporting = is_deployed()
        try:
            opened = writing(root, failures.all_overrides(overrides), partial(FlowJob, resources))
            job = resources.enter_context(opened)
            is_worth_reporting = True
            with _recorded(job, command):
                yield job
        except Exception as error:
            cause = explained(error)
            if is_worth_reporting:
                failures.report(root, failures.record_of(command, cause), recipients)
            if cause is error:
                raise
            raise cause from error


def is_deployed() -> bool:
    """Whether Prefect started this run, on schedule or at an operator's word."""
    return bool(deployment.id)


@contextmanager
def _recorded(job: Job, command: str) -> Iterator[None]:
    job.workspace.require_space()
    failures.report_if_cut_off(job.workspace, job.settings.notify)
    record_run(job.workspace, RunRecord(command=command, state="running", flow_run_id=flow_run.id))
    yield
    record_run(job.workspace, RunRecord(command=command, state="done", flow_run_id=flow_run.id))


@contextmanager
def without_addresses(overrides: Sequence[str]) -> Iterator[list[str]]:
    """The overrides that Prefect may show. An address may hold a secret, so it goes another way."""
    addresses = [each for each in overrides if "://" in each]
    os.environ[OVERRIDES_VARIABLE] = json.dumps(addresses)
    try:
        yield [each for each in overrides if each not in addresses]
    finally:
        del os.environ[OVERRIDES_VARIABLE]

"""Work as Prefect task runs: one step at a time, or fanned out over threads or Dask."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import Context
from functools import partial
from typing import Any
from uuid import UUID

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import task_run
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from metersift.common.errors import MetersiftError, TrackingError, is_disk_full
from metersift.common.parallel import Item, Mapper, Result
from metersift.pipelines.erase.discretion import discreet_error
from metersift.pipelines.job import log
from metersift.settings.sections import ComputeSettings
from metersift.sources.formats.database import ConnectionFailedError

# The id of the last task run to end: once the server has recorded it, it has recorded them all.
last_finished: deque[UUID] = deque(maxlen=1)


class _Box:
    """Holds a value out of sight. Prefect and Dask search arguments, and Prefect keeps results."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def take(self) -> Any:
        value, self.value = self.value, None
        return value


class StepFailedError(Exception):
    """What Prefect sees of a step's error, whose own text may quote customers' data."""

    def __str__(self) -> str:
        return discreet_error(self.original)

    @property
    def original(self) -> Any:
        return self.args[0].value


def _outcome(call: Callable[[], _Box]) -> Any:
    """A task's value, or its error as the step raised it."""
    try:
        return call().take()
    except StepFailedError as failure:
        error = failure.original
    raise error


def _may_pass(_task: Any, _run: Any, state: Any) -> bool:
    """Whether a failure is of the kind that trying again can cure."""
    error = state.data.original if isinstance(state.data, StepFailedError) else state.data
    is_passing = isinstance(error, (OSError, TrackingError, ConnectionFailedError))
    return is_passing and not is_disk_full(error)


@task(
    cache_policy=NO_CACHE,
    persist_result=False,
    retries=2,
    retry_delay_seconds=[1, 4],
    retry_condition_fn=_may_pass,
)
def _call(work: _Box) -> _Box:
    try:
        return _Box(work.value())
    except Exception as error:
        raise StepFailedError(_Box(error)) from None
    finally:
        last_finished.append(UUID(task_run.id))


def run_as_task(work: partial[Result], is_retried: bool) -> Result:
    """Calls `work` here and now, as a task run that is named after its function."""
    name, boxed = work.func.__name__.replace("_", " ").strip(), _Box(work)
    named = _call.with_options(name=name, task_run_name=name, retries=2 if is_retried else 0)
    try:
        return _outcome(partial(named, boxed))
    finally:
        boxed.take()


def _mapper(runner: TaskRunner[Any], workers: int, flow_context: Context) -> Mapper:
    def run(name: str, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        todo = list(items)
        # A short window of tasks keeps every worker busy without holding every result in memory.
        running: deque[Any] = deque()
        for number, item in enumerate(todo, 1):
            each = _call.with_options(name=name, task_run_name=f"{name} {number} of {len(todo)}")
            # Submitted by the flow and not by the calling step, whose arguments Dask would ship.
            arguments = {"work": _Box(partial(work, item))}
            running.append(flow_context.copy().run(runner.submit, each, arguments))
            while running and (len(running) >= 2 * workers or number == len(todo)):
                log.debug("%s: %d of %d", name, number - len(running) + 1, len(todo))
                yield _outcome(running.popleft().result)

    return run


@contextmanager
def threads(compute: ComputeSettings, flow_context: Context) -> Iterator[Mapper]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    workers = compute.workers or cores or 1
    with ThreadPoolTaskRunner[Any](max_workers=workers) as runner:
        yield _mapper(runner, workers, flow_context)


@contextmanager
def dask_cluster(compute: ComputeSettings, flow_context: Context) -> Iterator[Mapper]:
    try:
        from prefect_dask.task_runners import DaskTaskRunner
    except ImportError:
        raise MetersiftError(
            "compute.dask_address is set, but Dask is not installed.",
            "Install metersift with its 'dask' extra.",
        ) from None
    with DaskTaskRunner(address=compute.dask_address, client_kwargs={"timeout": 10}) as runner:
        try:
            slots = sum(runner.client.nthreads().values())
        except OSError:
            raise MetersiftError(
                f"The Dask scheduler at {compute.dask_address} does not answer.",
                "Start it, or unset compute.dask_address.",
            ) from None
        yield _mapper(runner, compute.workers or max(slots, 1), flow_context)

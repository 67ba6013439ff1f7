"""Prefect tasks for the stages, and the mapper that fans their work out."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from functools import wraps
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.context import TaskRunContext
from prefect.runtime import task_run
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from metersift.common.errors import MetersiftError, TrackingError, is_disk_full
from metersift.common.parallel import Item, Mapper, Result
from metersift.settings.sections import ComputeSettings
from metersift.sources.database import ConnectionFailedError

Parameters = ParamSpec("Parameters")
Value = TypeVar("Value")

log = logging.getLogger("metersift")
log.setLevel(logging.DEBUG)
# The id of the last task run to end: once the server has recorded it, it has recorded them all.
last_finished: deque[UUID] = deque(maxlen=1)


def _may_pass(_task: Any, _run: Any, state: Any) -> bool:
    is_passing = isinstance(state.data, (OSError, TrackingError, ConnectionFailedError))
    return is_passing and not is_disk_full(state.data)


_RETRIES: dict[str, Any] = {
    "retries": 2,
    "retry_delay_seconds": [1, 4],
    "retry_condition_fn": _may_pass,
}


def step(function: Callable[Parameters, Value]) -> Task[Parameters, Value]:
    """A task that computes. Its result is handed on in memory, never hashed or stored."""

    @wraps(function)
    def noted(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Value:
        try:
            return function(*args, **kwargs)
        finally:
            last_finished.append(UUID(task_run.id))

    name = function.__name__.replace("_", " ").strip()
    return task(name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False)(noted)


def io_step(function: Callable[Parameters, Value]) -> Task[Parameters, Value]:
    """A task that reads or writes, and is tried again if the disk or a server falters."""
    return step(function).with_options(**_RETRIES)


class _Parcel:
    """A piece of work in a wrapping that neither Prefect nor Dask looks inside."""

    def __init__(self, work: Callable[[Any], Any], item: Any) -> None:
        self.work, self.item = work, item


class _Answer:
    """A result to take out: Prefect keeps what a task returns until the flow ends."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def take(self) -> Any:
        value, self._value = self._value, None
        return value


@task(cache_policy=NO_CACHE, persist_result=False, **_RETRIES)
def _work(parcel: _Parcel) -> _Answer:
    return _Answer(parcel.work(parcel.item))


def _submit(runner: TaskRunner[Any], each: Any, parcel: _Parcel) -> Any:
    """As a task of the flow, not of the calling task, whose arguments Dask would ship along."""
    TaskRunContext.__var__.set(None)  # type: ignore[arg-type]
    return runner.submit(each, {"parcel": parcel})


def _mapper(runner: TaskRunner[Any], workers: int) -> Mapper:
    def run(name: str, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        todo = list(items)
        # A short window of tasks keeps every worker busy without holding every result in memory.
        running: deque[Any] = deque()
        for number, item in enumerate(todo, 1):
            each = _work.with_options(name=name, task_run_name=f"{name} {number} of {len(todo)}")
            running.append(copy_context().run(_submit, runner, each, _Parcel(work, item)))
            while running and (len(running) >= 2 * workers or number == len(todo)):
                log.debug("%s: %d of %d", name, number - len(running) + 1, len(todo))
                yield running.popleft().result().take()

    return run


@contextmanager
def threads(compute: ComputeSettings) -> Iterator[Mapper]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    workers = compute.workers or cores or 1
    with ThreadPoolTaskRunner[Any](max_workers=workers) as runner:
        yield _mapper(runner, workers)


@contextmanager
def dask_cluster(compute: ComputeSettings) -> Iterator[Mapper]:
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
        yield _mapper(runner, compute.workers or max(slots, 1))

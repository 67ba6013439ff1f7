"""Timing, memory and data for the benchmarks."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

from metersift.common.arrays import days_of, month_of
from metersift.evaluation.examples import Examples, concatenated, examples_of
from metersift.features.as_of import as_known
from metersift.features.inputs import InputSpec, context_of, context_share
from metersift.features.inspections import labelled
from metersift.features.partition import Partition
from metersift.settings import load_settings
from metersift.tables import TABLES

# A line of a table: the work, its cost, the baseline's, and the result.
Row = tuple[object, object, object, object]
SETTINGS = load_settings()
SPEC = InputSpec(SETTINGS.features.window_months, SETTINGS.features.history_months)


@dataclass
class Cost:
    seconds: float = 0
    cpu_seconds: float = 0
    peak_gib: float = 0

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.cpu_seconds:.3g} CPU s, {self.peak_gib:.2f} GiB"


@contextmanager
def measured(children_only: bool = False) -> Iterator[Cost]:
    """The cost of a block. Memory is the resident size of all its processes together, sampled."""
    cost, done, me = Cost(), threading.Event(), psutil.Process()
    bystanders = set(me.children(recursive=True)) if children_only else set()
    before = {child: sum(child.cpu_times()[:2]) for child in me.children(recursive=True)}
    latest: dict[psutil.Process, float] = {}

    def sample() -> None:
        resident = 0 if children_only else me.memory_info().rss
        for child in set(me.children(recursive=True)) - bystanders:
            with suppress(psutil.Error):
                resident += child.memory_info().rss
                latest[child] = sum(child.cpu_times()[:2]) - before.get(child, 0)
        cost.peak_gib = max(cost.peak_gib, resident / 2**30)

    def keep_sampling() -> None:
        while not done.wait(0.1):
            sample()

    sampler = threading.Thread(target=keep_sampling)
    sampler.start()
    start, start_cpu = time.perf_counter(), time.process_time()
    try:
        yield cost
    finally:
        cost.seconds, own_cpu = time.perf_counter() - start, time.process_time() - start_cpu
        done.set()
        sampler.join()
        sample()
        cost.cpu_seconds = sum(latest.values()) + (0 if children_only else own_cpu)


def python(*arguments: object) -> Cost:
    with measured(children_only=True) as cost:
        done = subprocess.run(
            [sys.executable, *map(str, arguments)], capture_output=True, text=True
        )
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    return cost


def command(workspace: Path, *arguments: object) -> Cost:
    return python("-m", "metersift", "--workspace", workspace, *arguments)


def ingest(workspace: Path, folder: Path) -> Cost:
    paths = {table: folder / f"{table}.parquet" for table in TABLES}
    files = [
        word for table, path in paths.items() if path.exists() for word in (f"--{table}", path)
    ]
    return command(workspace, "ingest", *files)


def on_two_threads(name: str, work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    with ThreadPoolExecutor(2) as pool:
        yield from pool.map(work, items)


def read_partition(folder: Path) -> Partition:
    tables = {
        name: pd.read_parquet(
            folder / f"{name}.parquet", to_pandas_kwargs={"date_as_object": False}
        )
        for name in ("readings", "customers", "inspections")
    }
    return Partition(**tables)


def examples_in(
    partition: Partition, visits: pd.DataFrame | None = None, spec: InputSpec = SPEC
) -> Examples:
    visits = labelled(partition.inspections if visits is None else visits)
    partition = as_known(partition)
    cutoffs = month_of(days_of(visits["inspected_on"]))
    months = spec.months(cutoffs.min(), cutoffs.max())
    return concatenated(
        [
            examples_of(
                partition, context_of([context_share(partition, months)], months), visits, spec
            )
        ]
    )


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")

"""The monthly run, start-up included, on large simulated utilities.

A utility is loaded through the stages, and given the model of a small one. The run that is measured
ingests the last month's bills and publishes the queue, as `metersift run` does.
"""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from benchmarks.harness import Cost, Row, command, ingest, python
from metersift.common.months import Month
from metersift.pipelines.demo import write_tables
from metersift.simulation.utility import DISTRICT_CUSTOMERS, districts

LAST_MONTH = Month.parse("2025-04")
WITHOUT_NETWORK = ("customers", "readings", "inspections")
WITH_NETWORK = (*WITHOUT_NETWORK, "network", "supply")
_READ_EVERYTHING = """
import sys, pathlib, pyarrow.parquet
for path in pathlib.Path(sys.argv[1]).glob("data/*/*/*.parquet"):
    pyarrow.parquet.read_table(path, use_threads=False)
"""


def _districts(
    customers: int, months: int, tables: Sequence[str]
) -> Iterator[dict[str, pd.DataFrame]]:
    simulated = districts(customers, months, LAST_MONTH, seed=0)
    if customers <= 1_000_000:
        yield from simulated
        return
    first = next(simulated)
    for copy in range(customers // DISTRICT_CUSTOMERS):
        yield {
            name: first[name].assign(
                customer_id=f"{copy:03d}" + first[name]["customer_id"].str[-5:]
            )
            for name in tables
        }


def simulate(folder: Path, customers: int, months: int, tables: Sequence[str]) -> Path:
    """Writes the tables, with the last month's bills apart in last.parquet.

    Past a million customers, the first district is repeated under new ids.
    """
    cut = pd.Timestamp(LAST_MONTH.first_day)

    def lots() -> Iterator[dict[str, pd.DataFrame]]:
        for district in _districts(customers, months, tables):
            is_last = district["readings"]["period_end"] > cut
            split = {
                "readings": district["readings"][~is_last],
                "last": district["readings"][is_last],
            }
            yield {name: district[name] for name in tables} | split

    write_tables(lots(), folder)
    return folder


def loaded(scratch: Path, customers: int, months: int, tables: Sequence[str]) -> Path:
    """A workspace as last month's run left it, with the new bills in its inbox."""
    trained = scratch / "trained"
    if not trained.exists():
        ingest(trained, simulate(scratch / "small", 20_000, 24, WITHOUT_NETWORK))
        command(trained, "train")
    workspace = scratch / f"utility-{customers}-{months}-{len(tables)}"
    if not workspace.exists():
        files = simulate(scratch / "files", customers, months, tables)
        command(workspace, "init")
        shutil.copy(trained / "mlflow.db", workspace)
        shutil.copytree(trained / "mlartifacts", workspace / "mlartifacts")
        ingest(workspace, files)
        if months > 24:  # Its old bills are settled by then.
            command(workspace, "score")
        (files / "last.parquet").rename(workspace / "inbox" / "readings.parquet")
        shutil.rmtree(files)
    return workspace


def monthly_run(
    scratch: Path, customers: int, months: int = 24, tables: Sequence[str] = WITHOUT_NETWORK
) -> tuple[Cost, Path]:
    workspace = loaded(scratch, customers, months, tables)
    cost = command(workspace, "--set", "ingest.settle_seconds=0", "run", "--model-version", 1)
    return cost, workspace


def _times(cost: Cost, baseline: Cost) -> str:
    return f"{cost.cpu_seconds / baseline.cpu_seconds:.2f} times the CPU"


def training_rows(data: Path, scratch: Path) -> Iterator[Row]:
    ingest(scratch / "idb", data / "idb")
    yield "`train` on the IDB data", command(scratch / "idb", "train"), "", ""
    yield "`demo`", command(scratch / "demo", "demo"), "", ""


def history_rows(scratch: Path) -> Iterator[Row]:
    two_years, ten_years = (monthly_run(scratch, 200_000, months)[0] for months in (24, 120))
    yield (
        "200,000 customers, ten years against two",
        ten_years,
        two_years,
        _times(ten_years, two_years),
    )


def million_rows(scratch: Path, parts: Sequence[str]) -> Iterator[Row]:
    """The parts share their baseline, the plain run for a million customers."""
    million, workspace = monthly_run(scratch, 1_000_000)
    reading = python("-c", _READ_EVERYTHING, workspace)
    yield "1M customers, against reading their Parquet", million, reading, _times(million, reading)
    if "balance" in parts:
        cost, _ = monthly_run(scratch, 1_000_000, tables=WITH_NETWORK)
        yield "The same with 25,000 transformers", cost, million, _times(cost, million)
    if "national" in parts:
        cost, _ = monthly_run(scratch, 10_000_000)
        yield "10M customers, against 1M", cost, million, _times(cost, million)

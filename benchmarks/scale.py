"""Whole commands, start-up included, on real and on large simulated utilities."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.harness import Cost, command, ingest, python
from benchmarks.solvers import Row
from metersift.common.months import Month

LAST_MONTH = Month.parse("2025-06")
CSV_ROWS = 10_000_000


def simulate(folder: Path, customers: int) -> Path:
    command(
        folder,
        "simulate",
        "--customers",
        customers,
        "--months",
        24,
        "--end",
        LAST_MONTH,
        "--out",
        folder,
    )
    return folder


def training_rows(data: Path, scratch: Path) -> Iterator[Row]:
    ingest(scratch / "idb", data / "idb")
    cost = command(scratch / "idb", "train")
    yield "`train` on the IDB data", cost, "", f"{cost.cpu_seconds:.0f} CPU seconds"
    cost = command(scratch / "demo", "demo")
    yield "`demo`", cost, "", f"{cost.seconds:.0f} seconds"


def csv_rows(scratch: Path) -> Iterator[Row]:
    readings = pq.read_table(simulate(scratch / "csv", 520_000) / "readings.parquet")
    pa.csv.write_csv(
        readings.slice(0, CSV_ROWS),
        path := scratch / "readings.csv",
        pa.csv.WriteOptions(quoting_style="none"),
    )
    del readings
    baseline = python("-c", f"import pandas; pandas.read_csv({str(path)!r})")
    with path.open() as whole:
        (one_row := scratch / "one-row.csv").write_text(whole.readline() + whole.readline())
    cost = command(scratch / "from-one-row", "ingest", "--readings", one_row)
    yield "Ingesting one row into a new workspace", cost, "", "the fixed cost of the next line"
    cost = command(scratch / "from-csv", "ingest", "--readings", path)
    yield (
        "Ingesting a 10M-row CSV",
        cost,
        baseline,
        f"{cost.seconds / baseline.seconds:.1f} times as long",
    )


def _split_off_last_month(folder: Path, inbox: Path) -> None:
    cut = pa.scalar(LAST_MONTH.first_day)
    whole = pq.ParquetFile((folder / "readings.parquet").rename(folder / "whole.parquet"))
    with (
        pq.ParquetWriter(folder / "readings.parquet", whole.schema_arrow) as history,
        pq.ParquetWriter(inbox / "readings.parquet", whole.schema_arrow) as last,
    ):
        for batch in whole.iter_batches(1_000_000):
            is_last = pc.greater(batch["period_end"], cut)
            history.write(batch.filter(pc.invert(is_last)))
            last.write(batch.filter(is_last))


def monthly_run(scratch: Path, customers: int) -> tuple[Cost, Cost]:
    """(first load of 23 months, the next month's run) with a model from 100,000 customers."""
    trained = scratch / "trained"
    if not trained.exists():
        ingest(trained, simulate(scratch / "small", 100_000))
        command(trained, "train")
    workspace = scratch / f"utility-{customers}"
    command(workspace, "init")
    shutil.copy(trained / "mlflow.db", workspace)
    shutil.copytree(trained / "mlartifacts", workspace / "mlartifacts")
    folder = simulate(scratch / f"files-{customers}", customers)
    _split_off_last_month(folder, workspace / "inbox")
    return ingest(workspace, folder), command(workspace, "run", "--model-version", 1)


def monthly_rows(scratch: Path) -> Iterator[Row]:
    (_, baseline), (_, cost) = (
        monthly_run(scratch, customers) for customers in (100_000, 1_000_000)
    )
    yield (
        "Monthly run, 1M customers",
        cost,
        baseline,
        f"{cost.seconds / baseline.seconds:.1f} times 100,000",
    )


def national_rows(scratch: Path) -> Iterator[Row]:
    load, run = monthly_run(scratch, 5_000_000)
    yield "First load, 5M customers", load, "", f"{load.peak_gib:.2f} GiB"
    yield "Monthly run, 5M customers", run, "", f"{run.peak_gib:.2f} GiB"

"""Ingesting large CSV files: `python -m benchmarks.ingest [bills] [intervals] [overlaps]`."""

import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from benchmarks.harness import Cost, command, print_heading, print_row, python
from metersift.common.months import Month
from metersift.consumption.overlaps import without_overlaps
from metersift.simulation.utility import districts

BILL_ROWS, INTERVAL_ROWS = 10_000_000, 50_000_000
_QUARTERS = np.arange("2025-01-01", "2025-04-01", 15, "datetime64[m]").astype("datetime64[s]")


def bills(rows: int) -> Iterator[pa.Table]:
    """Two years of one simulated district, again and again under new ids."""
    readings = next(districts(20_000, 24, Month.parse("2025-06"), 0))["readings"]
    district = pa.Table.from_pandas(readings, preserve_index=False)
    for at, column in enumerate(district.schema):
        if pa.types.is_timestamp(column.type):
            district = district.set_column(at, column.name, district[at].cast(pa.date32()))
    for copy, first in enumerate(range(0, rows, len(district))):
        table = district.slice(0, rows - first)
        for name in {"customer_id", "meter_id"} & set(table.column_names):
            ids = pc.binary_join_element_wise(table[name].cast(pa.string()), f"{copy:02d}", "")
            table = table.set_column(table.column_names.index(name), name, ids)
        yield table


def intervals(rows: int) -> Iterator[pa.Table]:
    """Three months of quarter hours, for a hundred meters at a time."""
    random, stamps = np.random.default_rng(0), pa.array(_QUARTERS).cast(pa.string())
    meters = -(-rows // len(stamps))
    for first in range(0, meters, 100):
        ids = pa.array([f"{number:07d}" for number in range(first, min(first + 100, meters))])
        meter, quarter = np.divmod(np.arange(len(ids) * len(stamps)), len(stamps))
        watt_hours = random.integers(10, 400, len(meter))
        yield pa.table({"id": ids.take(meter), "start": stamps.take(quarter), "Wh": watt_hours})


def written(tables: Iterable[pa.Table], path: Path) -> Path:
    with path.open("wb") as file:
        for number, table in enumerate(tables):
            options = csv.WriteOptions(include_header=number == 0, quoting_style="none")
            csv.write_csv(table, file, options)
    return path


def _ingested(path: Path) -> Cost:
    return command(path.with_suffix(""), "ingest", "--readings", path)


def measure_bills(scratch: Path) -> None:
    path = written(bills(BILL_ROWS), scratch / "bills.csv")
    with path.open() as whole:
        (one_row := scratch / "one-row.csv").write_text(whole.readline() + whole.readline())
    fixed, cost = _ingested(one_row), _ingested(path)
    baseline = python("-c", f"import pandas; pandas.read_csv({str(path)!r})")
    in_cpu = (cost.cpu_seconds - fixed.cpu_seconds) / baseline.cpu_seconds
    in_time = (cost.seconds - fixed.seconds) / baseline.seconds
    print_row("One bill", fixed, "", "the fixed cost")
    result = f"less the fixed cost, {in_cpu:.1f} times the CPU and {in_time:.1f} times as long"
    print_row(f"{BILL_ROWS:,} bills", cost, baseline, result)


def measure_intervals(scratch: Path) -> None:
    cost = _ingested(written(intervals(INTERVAL_ROWS), scratch / "intervals.csv"))
    print_row(f"{INTERVAL_ROWS:,} intervals", cost, "", f"{cost.peak_gib:.2f} GiB at most")


def measure_overlaps(_: Path) -> None:
    """One meter whose every bill holds all those before it, each delivered later than the last."""
    seconds = []
    for count in (7_300, 73_000):
        number = np.arange(count)
        rows = {"meter": 0, "start": -number, "end": number + 1, "version": number, "line": number}
        before = time.process_time()
        without_overlaps(pd.DataFrame(rows))
        seconds.append(time.process_time() - before)
    result = f"{seconds[1] / seconds[0]:.1f} times the CPU of 7,300"
    print_row("73,000 nested bills of one meter", f"{seconds[1]:.2g} CPU s", "", result)


if __name__ == "__main__":
    parts = {"bills": measure_bills, "intervals": measure_intervals, "overlaps": measure_overlaps}
    print_heading("Ingesting", "metersift", "`pandas.read_csv`", "Result")
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))

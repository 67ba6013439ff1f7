"""The monthly run, start-up included, on large simulated utilities.

The run that is measured is a plain `metersift run`, a month after `train` and `score`. It ingests
the last month's bills and publishes the queue. From a million customers on, the model is a small
utility's.
"""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from benchmarks.harness import Cost, Row, command, ingest, python
from metersift.common.months import Month
from metersift.pipelines.simulate import write_tables
from metersift.simulation.utility import DISTRICT_CUSTOMERS, districts

LAST_MONTH = Month.parse("2025-04")
WITHOUT_NETWORK = ("customers", "readings", "inspections")
WITH_NETWORK = (*WITHOUT_NETWORK, "network", "supply")
_TOO_MANY_TO_TRAIN = 1_000_000
_RUN = ("--set", "ingest.settle_seconds=0", "run")
_LIBRARIES = "import metersift, great_expectations, mlflow, prefect.flows, sklearn.svm"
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
    workspace = scratch / f"utility-{customers}-{months}-{len(tables)}"
    if workspace.exists():
        return workspace
    files = simulate(workspace.with_suffix(".files"), customers, months, tables)
    command(workspace, "init")
    if customers < _TOO_MANY_TO_TRAIN:
        ingest(workspace, files)
        command(workspace, "train")
        command(workspace, "score")
    else:
        trained = loaded(scratch, 20_000, 24, WITHOUT_NETWORK)
        shutil.copy(trained / "mlflow.db", workspace)
        shutil.copytree(trained / "mlartifacts", workspace / "mlartifacts")
        ingest(workspace, files)
    (files / "last.parquet").rename(workspace / "inbox" / "readings.parquet")
    shutil.rmtree(files)
    return workspace


def monthly_run(
    scratch: Path, customers: int, months: int = 24, tables: Sequence[str] = WITHOUT_NETWORK
) -> tuple[Cost, Path]:
    workspace = loaded(scratch, customers, months, tables)
    model = () if customers < _TOO_MANY_TO_TRAIN else ("--model-version", 1)
    return command(workspace, *_RUN, *model), workspace


def _times(cost: Cost, baseline: Cost) -> str:
    return f"{cost.cpu_seconds / baseline.cpu_seconds:.2f} times the CPU"


def training_rows(data: Path, scratch: Path) -> Iterator[Row]:
    ingest(scratch / "idb", data / "idb")
    yield "`train` on the IDB data", command(scratch / "idb", "train"), "", ""
    yield "`demo`", command(scratch / "demo", "demo"), "", ""


def start_up_rows(scratch: Path) -> Iterator[Row]:
    """So few customers cost next to nothing, which leaves what every run pays."""
    run, importing = monthly_run(scratch, 5_000)[0], python("-c", _LIBRARIES)
    yield "5,000 customers, against importing the libraries", run, importing, _times(run, importing)


def history_rows(scratch: Path) -> Iterator[Row]:
    """A correction, like a register read, makes the gate read back the delivery before it."""
    costs = []
    for months in (24, 120):
        workspace = loaded(scratch, 200_000, months, WITHOUT_NETWORK)
        corrected = shutil.copytree(workspace, workspace.with_suffix(".corrected"))
        _correct_some_bills(corrected)
        costs.append([command(each, *_RUN) for each in (workspace, corrected)])
    names = ("200,000 customers, ten years against two", "The same with some old bills corrected")
    for name, two_years, ten_years in zip(names, *costs, strict=True):
        yield name, ten_years, two_years, _times(ten_years, two_years)


def _correct_some_bills(workspace: Path) -> None:
    inbox = workspace / "inbox" / "readings.parquet"
    new, read_on = pd.read_parquet(inbox), LAST_MONTH.shifted(-1).first_day.replace(day=28)
    parts = sorted(workspace.glob("data/readings/*/part-*.parquet"))
    old = pd.read_parquet(parts, columns=[*new], filters=[("period_end", "==", read_on)])[::20]
    pd.concat([new, old.assign(kwh=old["kwh"] + 1)]).to_parquet(inbox, index=False)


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

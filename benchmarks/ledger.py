"""What years of field work add to a monthly run: `python -m benchmarks.ledger [CUSTOMERS]`.

Both runs ingest a month's bills and 5,000 outcomes, and publish 5,000 orders, without retraining.
One workspace also has ten years of such orders, each with its visit, in the ledger and in Parquet.
"""

import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import sqlalchemy as sql

from benchmarks.harness import command, print_heading, print_row
from benchmarks.scale import LAST_MONTH, WITHOUT_NETWORK, simulate
from metersift.cases import life
from metersift.common.arrays import as_records
from metersift.common.months import Month
from metersift.fieldwork import orders, visits
from metersift.fieldwork.records import Order, Report, Subject
from metersift.ledger.schema import COUNTER, EVENTS, TABLE_OF
from metersift.ledger.transaction import Transaction
from metersift.pipelines.field.deliveries import store_inspections
from metersift.pipelines.ingest.pipeline import ingest_files
from metersift.pipelines.job import Job, writing
from metersift.pipelines.train.pipeline import train_and_register
from metersift.settings.sources import Upload
from metersift.store.workspace import Workspace
from metersift.tables import Table
from metersift.tracking.embedded import ARTIFACTS, DATABASE

MONTHS, ORDERS_A_MONTH, RUNS = 120, 5_000, 3
_RUN = ("--set", "ingest.settle_seconds=0", "--set", f"queue.capacity={ORDERS_A_MONTH}", "run")
_SHARES = {"clean": 0.75, "fraud": 0.15, "fault": 0.03, "no_access": 0.07}


def outcomes_of(month: Month, customers: int) -> pd.DataFrame:
    """Each month takes the next 5,000 customers, so a customer is visited every few years."""
    random = np.random.default_rng(0)
    numbers = (month * ORDERS_A_MONTH + np.arange(ORDERS_A_MONTH)) % customers + 1
    outcome = random.choice(list(_SHARES), ORDERS_A_MONTH, p=list(_SHARES.values()))
    days = pd.to_timedelta(random.integers(0, 28, ORDERS_A_MONTH), "D")
    columns = {
        "customer_id": [f"{number:08d}" for number in numbers],
        "inspected_on": pd.Timestamp(month.first_day) + days,
        "outcome": outcome,
        "recovered_kwh": np.where(outcome == "fraud", 2_000, np.nan),
        "crew": random.integers(1, 20, ORDERS_A_MONTH).astype(str),
    }
    return pd.DataFrame(columns)


def add_history(job: Job, customers: int) -> None:
    """The first month goes through the ledger's rules. The rest are copies, which is quicker."""
    months = LAST_MONTH.shifted(-MONTHS).through(LAST_MONTH.shifted(-1))
    deliveries = [
        store_inspections(job, outcomes_of(month, customers), "simulated", "queue.xlsx")
        for month in months
    ]
    with job.ledger.changing() as changes:
        first_id = changes.connection.scalars(COUNTER.select()).one()
        _record(changes, outcomes_of(months[0], customers), months[0], deliveries[0])
        ids = range(first_id, changes.connection.scalars(COUNTER.select()).one())
        for later, delivery in enumerate(deliveries):
            changes.note_delivery(delivery, is_on_record=True)
            if later:
                _repeat(changes.connection, ids, later, delivery, customers)
        changes.connection.execute(COUNTER.update().values(next_id=first_id + MONTHS * len(ids)))
        changes.take_uncopied()


def _record(changes: Transaction, rows: pd.DataFrame, month: Month, delivery: str) -> None:
    by_subject = {Subject.of(row.pop("customer_id")): row for row in as_records(rows)}
    for history in changes.histories(by_subject):
        ranked = {"selected_as": "ranked", "probability": 0.15, "expected_kwh": 300}
        orders.place(history, Order(month=month - 1, source="model", revision=1, **ranked))
        visits.record(history, Report(**by_subject[history.subject], through=delivery))
        life.follow(history)


def _repeat(
    connection: sql.Connection, ids: range, later: int, delivery: str, customers: int
) -> None:
    """Copies the records with these ids to the customers of so many months later."""
    for table in (*TABLE_OF.values(), EVENTS):
        number = (sql.cast(table.c.subject, sql.Integer) - 1 + later * ORDERS_A_MONTH) % customers
        moved = {
            "subject": sql.func.printf("%08d", number + 1),
            "month": sql.column("month") + later,
            "inspected_on": sql.func.date(sql.column("inspected_on"), f"+{later} months"),
            "through": sql.literal(delivery),
            **{
                name: sql.column(name) + later * len(ids)
                for name in ("id", "order_id", "visit_id", "record_id")
            },
        }
        copies = sql.select(*(moved.get(each.name, each) for each in table.c))
        copies = copies.where(table.c.id.between(ids[0], ids[-1]))
        connection.execute(table.insert().from_select(table.c.keys(), copies))


def _ingested(root: Path, customers: int, tables: Sequence[Table]) -> Path:
    """A new workspace with two years of bills, the last month's in its inbox."""
    files = simulate(root.with_suffix(".files"), customers, 24, tables)
    with writing(Workspace.open_or_create(root).root) as job:
        ingest_files(job, [Upload(files / f"{table}.parquet", table) for table in tables])
    (files / "last.parquet").rename(root / "inbox" / "readings.parquet")
    return root


def workspaces(scratch: Path, customers: int) -> tuple[Path, Path]:
    """Without the history and with it. The champion is a small utility's."""
    with writing(small := _ingested(scratch / "small", 5_000, WITHOUT_NETWORK)) as job:
        train_and_register(job, job.recipe())
    plain = _ingested(scratch / "plain", customers, ("customers", "readings"))
    shutil.copy(small / DATABASE, plain)
    shutil.copytree(small / ARTIFACTS, plain / ARTIFACTS)
    outcomes_of(LAST_MONTH, customers).to_parquet(plain / "inbox" / "inspections.parquet")
    with writing(shutil.copytree(plain, scratch / "ten years")) as job:
        add_history(job, customers)
    return plain, job.workspace.root


def cpu_seconds_of_a_run(workspace: Path) -> float:
    copy = shutil.copytree(workspace, workspace.with_name("trial"))
    cost = command(copy, *_RUN)
    shutil.rmtree(copy)
    return cost.cpu_seconds


def main(customers: int = 200_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        both = workspaces(Path(folder), customers)
        print_heading("Run", "CPU s with no history", "With ten years", "Ratio")
        ratios = []
        for number in range(1, RUNS + 1):
            plain, long = map(cpu_seconds_of_a_run, both)
            ratios.append(long / plain)
            print_row(number, f"{plain:.1f}", f"{long:.1f}", f"{ratios[-1]:.2f}")
        print_row("Median", "", "", f"{median(ratios):.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

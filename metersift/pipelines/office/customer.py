"""All that the office's page shows of one customer."""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from metersift.cases import life
from metersift.cases.billed_days import BilledDays
from metersift.cases.case_file import SHOWN_OF_RECORD, bills_in
from metersift.common.arrays import as_records
from metersift.common.months import Month
from metersift.consumption.bills import ledger_of
from metersift.fieldwork.records import History, Order, Subject
from metersift.pipelines.job import Job
from metersift.pipelines.office.directory import latest_records
from metersift.store.deliveries import of_table
from metersift.store.parts import buckets_of, naming_damage
from metersift.store.queues import ENTRIES, SCORES, published_months, queue_folder

# A year, and the month to compare the latest with. Each month's delivery is one more file to read.
RECENT_MONTHS = 13


@dataclass(frozen=True)
class Customer:
    """One customer as they stand today.

    Attributes:
        bills: Oldest first. Unless all are asked for, those of the utility's last `RECENT_MONTHS`.
        score: Their row of the scores of `scored_month`, the latest queue's. It may be empty.
        reasons: Those given by the latest monthly queue that listed them, with its month.
    """

    id: str
    record: dict[str, str]
    bills: pd.DataFrame
    kwh_a_day: pd.Series
    scored_month: Month | None
    score: dict[str, Any]
    reasons: tuple[Month, str] | None
    history: History
    cases: list[life.Standing]


def customer_of(job: Job, customer_id: str, has_every_bill: bool = False) -> Customer | None:
    """None for an id that no delivery and no record of the ledger has."""
    dataset = job.dataset.of_customers([customer_id])
    (bucket,) = buckets_of(pd.Index([customer_id], dtype="str"))
    buckets = range(bucket, bucket + 1)
    read = [month for each in of_table(dataset.deliveries, "readings") for month in each.months]
    last = min(Month.parse(max(read, default="1970-01")), Month.of(date.today()))
    first = Month.parse(min(read)) if read and has_every_bill else last.shifted(1 - RECENT_MONTHS)
    readings = dataset.read_between(first, last.shifted(1)).readings(buckets)
    records = as_records(latest_records(dataset, buckets))
    history = job.ledger.history(Subject.of(customer_id))
    if not (records or history.records or len(readings) or len(dataset.readings(buckets))):
        return None

    bills = bills_in(readings)
    use = BilledDays.of(ledger_of(readings).bills).by_month()["kwh_a_day"]
    months = published_months(job.workspace)
    listed_in = {order.month for order in history.all(Order) if order.revision}
    reasons = (
        (month, entry["reasons"])
        for month in reversed(months)
        if month == months[-1] or month in listed_in
        if (entry := _row_of(customer_id, queue_folder(job.workspace, month) / ENTRIES))
    )
    return Customer(
        id=customer_id,
        record={name: row[name] for row in records for name in SHOWN_OF_RECORD if row.get(name)},
        bills=bills[bills["end"] >= pd.Timestamp(first.first_day)],
        kwh_a_day=use.reindex(range(max(first, min(use.index, default=first)), last + 1)),
        scored_month=months[-1] if months else None,
        score=_row_of(customer_id, queue_folder(job.workspace, months[-1]) / SCORES)
        if months
        else {},
        reasons=next(reasons, None),
        history=history,
        cases=[
            life.standing_of(history, case.id, date.today())
            for case in reversed(life.cases_by_day(history).values())
        ],
    )


def _row_of(customer_id: str, path: Path) -> dict[str, Any]:
    """Without its blanks."""
    with naming_damage(path):
        state = path.stat()
        table = _in_memory(path, state.st_ino, state.st_mtime_ns)
    at = pc.index(table["customer_id"], customer_id).as_py()
    row = table.slice(at, 1).to_pylist()[0] if at >= 0 else {}
    return {name: value for name, value in row.items() if pd.notna(value)}


@lru_cache(maxsize=6)
def _in_memory(path: Path, *_version: int) -> pa.Table:
    """A new revision or an erasure replaces the file, and so changes its version."""
    return pq.read_table(path)

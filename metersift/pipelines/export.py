"""Stored rows as people ask for them, a part at a time."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import cast

import pandas as pd

from metersift.common.errors import UsageError
from metersift.common.months import Month
from metersift.consumption.bills import ledger_of
from metersift.consumption.monthly import monthly_series
from metersift.fieldwork.orders import VISITED
from metersift.ledger import frames
from metersift.ledger.database import Ledger
from metersift.pipelines.field.visits import visits_made
from metersift.pipelines.job import Job
from metersift.store.dataset import Dataset
from metersift.store.deliveries import Delivery, of_table
from metersift.store.parts import bucket_ranges
from metersift.store.spreadsheet_text import write_csv
from metersift.tables import DECLARATIONS, Table

_ORDER_COLUMNS = [
    *("order_id", "customer_id", "month", "campaign", "revision", "source", "probability"),
    *("crew", "day", "state", "outcome", "inspected_on", "stop", "asset_id", "place"),
    *("selected_as", "pilot_arm", "expected_kwh", "order_note"),
]


def monthly_series_in_parts(
    dataset: Dataset, parts: int, table: Table = "readings"
) -> Iterator[pd.DataFrame]:
    id_column = DECLARATIONS[table].id_column
    for buckets in bucket_ranges(parts):
        rows = dataset.rows(table, buckets).rename(columns={id_column: "customer_id"})
        yield monthly_series(ledger_of(rows)).rename(columns={"customer_id": id_column})


def export(job: Job, what: str, out: Path) -> int:
    """Writes the monthly series, an input table as it is in force, or part of the ledger, as CSV.

    Returns the number of rows.
    """
    dataset, partition_rows = job.dataset, job.settings.compute.partition_rows
    parts: Iterable[pd.DataFrame]
    if what == "visits":
        parts = [_with_months_as_text(visits_made(job).drop(columns=["month", "is_reached"]))]
    elif what in _OF_THE_LEDGER:
        parts = [_with_months_as_text(_OF_THE_LEDGER[what](job.ledger))]
    elif what == "consumption":
        parts = monthly_series_in_parts(dataset, len(dataset.bucket_ranges(partition_rows)))
    else:
        parts = _rows_in_force(dataset, cast(Table, what), partition_rows)
    return sum(len(part) for part in _written(parts, out))


def _orders(ledger: Ledger) -> pd.DataFrame:
    """Each with the visit that answers it. A reserve entry is listed once it has been visited."""
    orders, answers = frames.orders(ledger), frames.visits(ledger).query("is_answer")
    orders = orders[(orders["selected_as"] != "reserve") | orders["state"].isin(VISITED)]
    orders = orders.rename(columns={"note": "order_note"})
    return orders.merge(answers[["order_id", "outcome", "inspected_on"]], "left")[_ORDER_COLUMNS]


_OF_THE_LEDGER = {
    "orders": _orders,
    "reports": frames.reports,
    "cases": frames.cases,
    "payments": frames.payments,
    "changes": frames.events,
}


def _with_months_as_text(rows: pd.DataFrame) -> pd.DataFrame:
    months = rows.filter(["month", "queue"])
    return rows.assign(**months.map(lambda month: str(Month(month)), na_action="ignore"))


def _rows_in_force(dataset: Dataset, table: Table, partition_rows: int) -> Iterator[pd.DataFrame]:
    """With the same columns in every part. Bills come with their credits and cancellations."""
    deliveries = of_table(dataset.deliveries, table)
    if not deliveries:
        raise UsageError(f"No {table} are stored.", f"Ingest them with --{table}.")
    columns = list(dict.fromkeys(name for each in deliveries for name in each.columns))
    parts = math.ceil(sum(each.rows_stored for each in deliveries) / partition_rows)
    for buckets in bucket_ranges(parts):
        if table in ("customers", "network"):
            rows = dataset.in_force(table, buckets)
        elif table == "inspections":
            rows = dataset.inspections(buckets)
        else:
            rows = dataset.rows_as_stored(table, buckets)
            key = {*DECLARATIONS[table].key, "asset_id", "place", "first_minute"} & set(rows)
            latest = rows.groupby(sorted(key), dropna=False)["delivery"].transform("max")
            rows = rows[rows["delivery"] == latest]
        yield rows.reindex(columns=columns)


def monthly_totals(delivery: Delivery, out: Path | None) -> pd.DataFrame:
    """By month, the ids with use and their kWh. `out` gets the whole series."""
    series = monthly_series_in_parts(Dataset([delivery]), delivery.parts, delivery.table)
    by_part = [part.groupby("month")["kwh"].agg(["size", "sum"]) for part in _written(series, out)]
    return pd.concat(by_part).groupby("month").sum()


def first_rows(delivery: Delivery, count: int, out: Path | None) -> pd.DataFrame:
    """Indexed by their line in the file. `out` gets every row."""
    stored = (
        Dataset([delivery]).rows_as_stored(delivery.table, at)
        for at in bucket_ranges(delivery.parts)
    )
    parts = (rows.set_index("line").sort_index()[delivery.columns] for rows in stored)
    return pd.concat([part.head(count) for part in _written(parts, out)]).sort_index().head(count)


def _written(parts: Iterable[pd.DataFrame], out: Path | None) -> Iterator[pd.DataFrame]:
    """The parts, each added to the CSV file as it passes."""
    for number, part in enumerate(parts):
        if out:
            write_csv(part, out, append=number > 0)
        yield part

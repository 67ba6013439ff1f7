"""Stored rows as people ask for them, a part at a time."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from metersift.consumption.bills import ledger_of
from metersift.consumption.monthly import monthly_series
from metersift.pipelines.job import Job
from metersift.store.dataset import Dataset
from metersift.store.deliveries import Delivery
from metersift.store.parts import bucket_ranges
from metersift.store.spreadsheet_text import write_csv
from metersift.tables import DECLARATIONS, Table


def monthly_series_in_parts(
    dataset: Dataset, parts: int, table: Table = "readings"
) -> Iterator[pd.DataFrame]:
    id_column = DECLARATIONS[table].id_column
    for buckets in bucket_ranges(parts):
        rows = dataset.rows(table, buckets).rename(columns={id_column: "customer_id"})
        yield monthly_series(ledger_of(rows)).rename(columns={"customer_id": id_column})


def export_consumption(job: Job, out: Path) -> int:
    """Write the stored monthly series as CSV. Returns its number of rows."""
    dataset = job.dataset
    parts = len(dataset.bucket_ranges(job.settings.compute.partition_rows))
    return sum(len(part) for part in _written(monthly_series_in_parts(dataset, parts), out))


def monthly_totals(delivery: Delivery, out: Path | None) -> pd.DataFrame:
    """By month, the ids with use and their kWh. `out` gets the whole series."""
    series = monthly_series_in_parts(Dataset([delivery]), delivery.parts, delivery.table)
    by_part = [part.groupby("month")["kwh"].agg(["size", "sum"]) for part in _written(series, out)]
    return pd.concat(by_part).groupby("month").sum()


def first_rows(delivery: Delivery, count: int, out: Path | None) -> pd.DataFrame:
    """Indexed by their line in the file. `out` gets every row."""
    stored = (Dataset([delivery]).rows(delivery.table, at) for at in bucket_ranges(delivery.parts))
    parts = (rows.set_index("line").sort_index()[delivery.columns] for rows in stored)
    return pd.concat([part.head(count) for part in _written(parts, out)]).sort_index().head(count)


def _written(parts: Iterable[pd.DataFrame], out: Path | None) -> Iterator[pd.DataFrame]:
    """The parts, each added to the CSV file as it passes."""
    for number, part in enumerate(parts):
        if out:
            write_csv(part, out, append=number > 0)
        yield part

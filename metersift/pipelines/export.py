"""Stored rows as people ask for them, a part at a time."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from metersift.consumption.bills import ledger_of
from metersift.consumption.monthly import monthly_series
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


def rows_in_parts(delivery: Delivery) -> Iterator[pd.DataFrame]:
    """Indexed by their line in the file."""
    for buckets in bucket_ranges(delivery.parts):
        rows = Dataset([delivery]).rows(delivery.table, buckets)
        yield rows.set_index("line").sort_index()[delivery.columns]


def written(parts: Iterable[pd.DataFrame], out: Path | None) -> Iterator[pd.DataFrame]:
    """The parts, each added to the CSV file as it passes."""
    for number, part in enumerate(parts):
        if out:
            write_csv(part, out, append=number > 0)
        yield part

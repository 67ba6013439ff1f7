"""Stored rows as people ask for them, a part at a time."""

from collections.abc import Iterator

import pandas as pd

from metersift.consumption.bills import ledger_of
from metersift.consumption.monthly import monthly_series
from metersift.store.dataset import Dataset
from metersift.store.deliveries import Delivery
from metersift.store.parts import as_frame, bucket_ranges, read_parts


def monthly_series_in_parts(dataset: Dataset, parts: int) -> Iterator[pd.DataFrame]:
    return (monthly_series(ledger_of(dataset.readings(each))) for each in bucket_ranges(parts))


def rows_in_parts(delivery: Delivery) -> Iterator[pd.DataFrame]:
    for buckets in bucket_ranges(delivery.parts):
        for table in read_parts(delivery.folder, delivery.parts, buckets):
            yield as_frame(table).sort_values("line")[delivery.columns]

"""Parquet, streamed. Numbers and dates keep their types; a row's line is its position from 1."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from metersift.sources.formats.grid import (
    BATCH_CELLS,
    TYPED_NUMBER,
    Batch,
    Grid,
    categorical,
    too_large_unpacked,
)
from metersift.sources.headers.finder import HeaderFinder


def open_parquet(path: Path, finder: HeaderFinder) -> Grid:
    file = pq.ParquetFile(path, pre_buffer=False, buffer_size=2**22)
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    if sum(group.total_byte_size for group in groups) > finder.limits.unpacked_gb * 1e9:
        raise too_large_unpacked(finder.limits)
    names = [
        column.name
        for column in file.schema_arrow
        if not column.name.startswith("__index_level_") and not pa.types.is_nested(column.type)
    ]
    return Grid(names, _batches(file, names), "Parquet", file.metadata.num_rows)


def _batches(file: pq.ParquetFile, names: list[str]) -> Iterator[Batch]:
    rows_read = 0
    for rows in file.iter_batches(BATCH_CELLS // max(len(names), 4), columns=names):
        cells = pd.DataFrame(dict(enumerate(map(_column, rows.columns))))
        yield Batch(cells, np.arange(len(rows)) + rows_read + 1)
        rows_read += len(rows)


def _column(values: pa.Array) -> pd.Series:
    if pa.types.is_decimal(values.type):
        return _decimals(values)
    if pa.types.is_floating(values.type):
        return values.to_pandas()
    if pa.types.is_date(values.type) or pa.types.is_timestamp(values.type):
        return values.to_pandas(date_as_object=False)
    if getattr(values.type, "extension_name", "") == "pandas.period":
        return pd.Series(values.type.to_pandas_dtype().__from_arrow__(values).to_timestamp())
    return categorical(values)


def _decimals(values: pa.Array) -> pd.Series:
    """Decimals as text, since they may be ids with more digits than a float holds."""
    texts = values.cast(pa.string())
    whole = pc.replace_substring_regex(texts, r"\.0*$", "")
    return categorical(pc.replace_substring_regex(whole, r"^(-?\d+\.\d+)$", rf"\1{TYPED_NUMBER}"))

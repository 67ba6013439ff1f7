"""A database's rows as one Parquet file, with only a batch in memory."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from metersift.sources.database import BATCH_ROWS, Row


class RowSpool:
    """Drivers name no types, and a column may be empty at first, so they are settled at the end."""

    def __init__(self, folder: Path, columns: dict[int, str]) -> None:
        """`columns` names the positions in a row that are kept."""
        self._folder, self._columns = folder, columns
        self._batch: list[Row] = []
        self._parts: list[Path] = []
        self.count = 0

    def add(self, row: Row) -> None:
        self._batch.append(row)
        self.count += 1
        if len(self._batch) == BATCH_ROWS:
            self._spill()

    def clear(self) -> None:
        self._batch, self._parts, self.count = [], [], 0

    def write(self, target: Path) -> None:
        if self._batch:
            self._spill()
        types_by_part = [pq.read_schema(part).types for part in self._parts]
        types = map(_common_type, zip(*types_by_part, strict=True))
        schema = pa.schema(zip(self._columns.values(), types, strict=True))
        with pq.ParquetWriter(target, schema) as writer:
            for part in self._parts:
                rows = pq.ParquetFile(part).read().rename_columns(schema.names)
                writer.write_table(rows.cast(schema, safe=False))
                part.unlink()

    def _spill(self) -> None:
        values = list(zip(*self._batch, strict=True))
        part = self._folder / f"part-{len(self._parts)}.parquet"
        pq.write_table(pa.table({str(at): _array(values[at]) for at in self._columns}), part)
        self._parts.append(part)
        self._batch = []


def _array(values: Sequence[Any]) -> pa.Array:
    """Numbers and dates keep their types. Anything else is text, as it would be in an export."""
    try:
        array = pa.array(values)
        if _is_plain(array.type):
            return array
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    return pa.array([None if value is None else str(value) for value in values], pa.string())


def _is_plain(kind: pa.DataType) -> bool:
    # Arrow would give a whole column one offset, and move summer's midnights to the day before.
    if pa.types.is_timestamp(kind):
        return kind.tz is None
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    return is_number or kind in (pa.null(), pa.bool_(), pa.string(), pa.date32())


def _common_type(types: Sequence[pa.DataType]) -> pa.DataType:
    schemas = [pa.schema({"column": kind}) for kind in set(types)]
    try:
        common = pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()
    return pa.string() if common == pa.null() else common

"""A delivery's rows on disk, in parts by a hash of the customer's or asset's id.

Any range of hash buckets can be read from every delivery alike, so work is done a few customers
at a time and memory does not grow with the utility.
"""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from metersift.common.arrays import Array
from metersift.common.errors import MetersiftError

BUCKETS = 4096
_ROW_GROUP_ROWS = 32_768
# Years of monthly outcomes are hundreds of small parts, and every partition wants a slice of each.
_SMALL_PART_BYTES, _SMALL_PARTS_KEPT = 200_000, 512


def buckets_of(ids: pd.Index) -> Array:
    """Part of the stored format. Ids that differ only in leading zeros share a bucket."""
    keys = pa.array(ids.str.lstrip("0"), pa.large_string()).cast(pa.large_binary())
    return (np.fromiter(map(zlib.crc32, keys.to_pylist()), np.uint32) % BUCKETS).astype(np.int16)


def bucket_ranges(count: int) -> list[range]:
    edges = np.linspace(0, BUCKETS, min(max(count, 1), BUCKETS) + 1).astype(int).tolist()
    return [range(start, stop) for start, stop in pairwise(edges)]


def as_arrow(rows: pd.DataFrame) -> pa.Table:
    """Plain text and plain dates, which every Parquet reader understands."""
    table = pa.Table.from_pandas(rows, preserve_index=False).replace_schema_metadata()

    def plain(column: pa.Field) -> pa.Field:
        if pa.types.is_timestamp(column.type):
            return column.with_type(pa.date32())
        is_text = pa.types.is_dictionary(column.type) or pa.types.is_large_string(column.type)
        return column.with_type(pa.string()) if is_text else column

    return table.cast(pa.schema(map(plain, table.schema)), safe=False)


def as_frame(table: pa.Table) -> pd.DataFrame:
    return table.to_pandas(date_as_object=False, types_mapper={pa.bool_(): pd.BooleanDtype()}.get)


class Spool:
    """Takes rows in file order, and gives them back one part at a time."""

    def __init__(self, folder: Path, parts: int, id_column: str) -> None:
        self._folder, self._id_column = folder, id_column
        self.ranges = bucket_ranges(parts)
        self._paths = [folder / f"{part}.spool" for part in range(len(self.ranges))]
        self._writers: list[pa.ipc.RecordBatchStreamWriter] = []

    def add(self, rows: pd.DataFrame) -> None:
        ids = rows[self._id_column].cat
        # A row with no id, such as a visit to a place, goes in bucket 0.
        bucket = np.append(buckets_of(ids.categories), np.int16(0))[ids.codes]
        order = np.argsort(bucket, kind="stable")
        table = as_arrow(rows.assign(bucket=bucket).take(order))
        if not self._writers:
            options = pa.ipc.IpcWriteOptions(compression="lz4")
            self._writers = [
                pa.ipc.new_stream(p, table.schema, options=options) for p in self._paths
            ]
        edges = np.searchsorted(bucket[order], [each.start for each in self.ranges] + [BUCKETS])
        for writer, (start, stop) in zip(self._writers, pairwise(edges), strict=True):
            writer.write_table(table.slice(start, stop - start))

    def close(self) -> None:
        for writer in self._writers:
            writer.close()
        if not self._writers:  # With no row to finish, the parts are final as they are: empty.
            schema = pa.schema(
                {self._id_column: pa.string(), "line": pa.int64(), "bucket": pa.int16()}
            )
            for part in range(len(self.ranges)):
                write_part(self._folder, part, schema.empty_table())

    def take(self, part: int) -> pa.Table:
        with pa.OSFile(str(self._paths[part])) as file:
            table = pa.ipc.open_stream(file).read_all()
        self._paths[part].unlink()
        return table.take(np.argsort(table["bucket"].to_numpy(), kind="stable"))


def write_part(folder: Path, part: int, table: pa.Table, name: str = "part") -> None:
    folder.mkdir(exist_ok=True)
    pq.write_table(
        table, _path(folder, part, name), row_group_size=_ROW_GROUP_ROWS, write_page_checksum=True
    )


def read_parts(
    folder: Path,
    parts: int,
    buckets: range,
    columns: list[str] | None = None,
    only: pa.Array | None = None,
    name: str = "part",
) -> Iterator[pa.Table]:
    """`only` narrows the rows to those of some customers, and skips what cannot hold them."""
    wanted = np.arange(buckets.start, buckets.stop)
    if only is not None:
        wanted = np.intersect1d(wanted, buckets_of(pd.Index(only, dtype="str")))
    for part, held in enumerate(bucket_ranges(parts)):
        if held.start < buckets.stop and buckets.start < held.stop:
            with naming_damage(_path(folder, part, name)) as path:
                table = _read_buckets(path, wanted, columns)
            yield table if only is None else table.filter(pc.is_in(table["customer_id"], only))


def _read_buckets(path: Path, wanted: Array, columns: list[str] | None) -> pa.Table:
    """From the first wanted bucket to the last. A part's rows are in order of bucket."""
    if (status := path.stat()).st_size > _SMALL_PART_BYTES:
        table = _row_groups_with(path, wanted, columns)
    else:
        table = _small_part(path, (status.st_ino, status.st_ctime_ns, status.st_size))
        if columns:
            table = table.select([x for x in (*columns, "bucket") if x in table.schema.names])
    if not (len(wanted) and len(table)):
        return table.slice(0, 0)
    first, last = np.searchsorted(table["bucket"].to_numpy(), [wanted[0], wanted[-1] + 1])
    return table.slice(first, last - first)


@lru_cache(_SMALL_PARTS_KEPT)
def _small_part(path: Path, _version: tuple[int, ...]) -> pa.Table:
    """The whole part. An erasure rewrites the file, and so changes its `_version`."""
    with pq.ParquetFile(path, page_checksum_verification=True) as file:
        return file.read(use_threads=False)


def _row_groups_with(path: Path, wanted: Array, columns: list[str] | None) -> pa.Table:
    with pq.ParquetFile(path, page_checksum_verification=True) as file:
        at = file.schema_arrow.get_field_index("bucket")
        spans = (
            file.metadata.row_group(g).column(at).statistics for g in range(file.num_row_groups)
        )
        groups = [
            group
            for group, span in enumerate(spans)
            if span and span.has_min_max and ((wanted >= span.min) & (wanted <= span.max)).any()
        ]
        return file.read_row_groups(groups, columns and [*columns, "bucket"], use_threads=False)


def _path(folder: Path, part: int, name: str) -> Path:
    return folder / f"{name}-{part:04d}.parquet"


@contextmanager
def naming_damage(path: Path) -> Iterator[Path]:
    try:
        yield path
    except (pa.ArrowInvalid, OSError) as error:
        raise MetersiftError(
            f"{path} is damaged or missing ({str(error).splitlines()[0]}).",
            "Restore it from a backup. For a delivery, you can also withdraw it and ingest its "
            "file again.",
        ) from None

"""The rows below a text file's header, each with its line number."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from metersift.common.arrays import Array
from metersift.common.errors import DataRefusedError
from metersift.settings.sources import Limits
from metersift.sources.archives import unpacked
from metersift.sources.grid import (
    BATCH_CELLS,
    Batch,
    batch_of_rows,
    categorical,
    each_spelling,
    respelt,
    too_large_unpacked,
)

_BLOCK_BYTES = 2**20
_LINES_A_BLOCK = 4
_MOST_LINES_A_CELL = 10


@dataclass(frozen=True)
class Dialect:
    encoding: str
    separator: str
    header_line: int
    header_width: int
    usual_width: int


def line_too_long(limits: Limits) -> DataRefusedError:
    return DataRefusedError(
        f"A line is longer than the limit of {limits.line_kb} kB.",
        "Look for a quote that is never closed, or raise limits.line_kb.",
    )


class Body:
    """Arrow takes the rows of the usual width, and hands us the uneven ones."""

    def __init__(self, dialect: Dialect, limits: Limits) -> None:
        self._dialect, self._limits = dialect, limits
        self._uneven: dict[int, list[str]] = {}
        self._rows_read = self._lines_read = dialect.header_line

    def batches(self, path: Path) -> Iterator[Batch]:
        pending: list[pa.RecordBatch] = []
        size = 0
        for block in self._blocks(path):
            size += block.nbytes
            if size > self._limits.unpacked_gb * 1e9:
                raise too_large_unpacked(self._limits)
            pending.append(block)
            if sum(map(len, pending)) * self._dialect.header_width >= BATCH_CELLS:
                yield from self._numbered(pending, is_last=False)
                pending = []
        yield from self._numbered(pending, is_last=True)

    def _blocks(self, path: Path) -> Iterator[pa.RecordBatch]:
        names = [str(at) for at in range(self._dialect.usual_width)]
        reading = arrow_csv.ReadOptions(
            column_names=names,
            skip_rows=self._dialect.header_line,
            # Arrow reads UTF-8 itself, byte order mark and all.
            encoding=self._dialect.encoding.removesuffix("-sig"),
            block_size=max(_BLOCK_BYTES, _LINES_A_BLOCK * 1000 * self._limits.line_kb),
            use_threads=False,
        )
        parsing = arrow_csv.ParseOptions(
            delimiter=self._dialect.separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=self._keep_uneven,
        )
        as_text = arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
        try:
            with unpacked(path) as stream:
                yield from arrow_csv.open_csv(stream, reading, parsing, as_text)
        except pa.ArrowInvalid as error:
            if "straddl" in str(error):
                raise line_too_long(self._limits) from None
            if "UTF8" in str(error):
                raise UnicodeError from None
            has_no_rows = "Empty CSV" in str(error) or "Could not skip" in str(error)
            if not has_no_rows:
                raise

    def _keep_uneven(self, row: arrow_csv.InvalidRow) -> str:
        text = io.StringIO(row.text, newline=None)
        reader = csv.reader(text, delimiter=self._dialect.separator, skipinitialspace=True)
        self._uneven[row.number - 1] = next(reader, [])
        return "skip"

    def _numbered(self, blocks: list[pa.RecordBatch], is_last: bool) -> Iterator[Batch]:
        """Give each row its line in the file, counting skipped rows and line breaks in cells."""
        even_count, width = sum(map(len, blocks)), self._dialect.header_width
        uneven = np.array(sorted(self._uneven), int) - self._rows_read
        if not is_last:
            # Arrow has read ahead, so the last uneven rows may belong to the next batch.
            even_rows_before = uneven - np.arange(len(uneven))
            uneven = uneven[even_rows_before < even_count]
        uneven_rows = [self._uneven.pop(at + self._rows_read) for at in uneven]
        is_even = np.ones(even_count + len(uneven), bool)
        is_even[uneven] = False

        table = pa.Table.from_batches(blocks) if blocks else pa.table({})
        columns = [categorical(column) for column in table.columns]
        breaks = np.zeros(len(is_even), int)
        breaks[is_even] = sum(self._line_breaks(column) for column in columns)
        breaks[uneven] = ["".join(row).count("\n") for row in uneven_rows]
        lines = self._lines_read + np.cumsum(breaks + 1) - breaks
        if (breaks > _MOST_LINES_A_CELL).any():
            raise DataRefusedError(
                f"A quote on line {lines[breaks.argmax()]} is not closed.", "Close or remove it."
            )
        self._rows_read += len(lines)
        self._lines_read += len(lines) + int(breaks.sum())

        if even_count:
            columns += [categorical(pa.nulls(even_count)) for _ in range(width - len(columns))]
            is_overlong = np.any([column.notna() for column in columns[width:]], axis=0)
            cells = pd.DataFrame(dict(enumerate(map(_unquoted, columns[:width]))), copy=False)
            yield Batch(cells, lines[is_even], is_overlong)
        if uneven_rows:
            yield batch_of_rows(uneven_rows, lines[uneven], width)

    def _line_breaks(self, column: pd.Series) -> Array | int:
        spellings = column.cat.categories
        if len(spellings) and spellings.str.len().max() > self._limits.line_kb * 1000:
            raise line_too_long(self._limits)
        if not spellings.str.contains("\n", regex=False).any():
            return 0
        return each_spelling(column, lambda texts: texts.str.count("\n"), 0)


def _unquoted(column: pd.Series) -> pd.Series:
    """Quotes that Arrow left on: after a space, or in the ="007" that keeps zeros in Excel."""
    spellings = column.cat.categories
    if not spellings.str.endswith('"').any():
        return column
    return respelt(column, spellings.str.replace(r'^=?"([^"]*)"$', r"\1", regex=True))

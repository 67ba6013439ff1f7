"""CSV and TSV, plain or compressed, streamed."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from metersift.common.arrays import Array
from metersift.common.errors import DataRefusedError, UsageError
from metersift.settings.sources import Limits, Source, setting
from metersift.sources.grid import (
    BATCH_CELLS,
    HEADER_SEARCH_ROWS,
    Batch,
    Grid,
    HeaderScore,
    batch_of_rows,
    categorical,
    find_header,
)

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_SAMPLE_BYTES = 2**21
_BLOCK_BYTES = 2**21
_USUAL_COMPRESSION = 8
_MOST_LINES_A_CELL = 10


def _only_member(path: Path, mode: str) -> IO[bytes]:
    archive = zipfile.ZipFile(path)
    names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
    names = [name for name in names if not name.endswith("/")]
    if len(names) != 1:
        raise DataRefusedError(f"The archive holds {len(names)} files.", "Unpack it first.")
    return archive.open(names[0])


_UNPACKERS: dict[str, Callable[[Path, str], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def open_delimited(path: Path, source: Source, limits: Limits, score: HeaderScore) -> Grid:
    unpack = _UNPACKERS.get(path.suffix.lower(), open)
    with unpack(path, "rb") as stream:
        sample = stream.read(_SAMPLE_BYTES)
    encoding = source.encoding or _encoding_of(sample)
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(sample).removeprefix("\ufeff")
    except LookupError:
        raise UsageError(f"'{encoding}' is not an encoding.", "Try utf-8 or cp1252.") from None
    lines = list(io.StringIO(text, newline=None))
    if max(map(len, lines), default=0) > limits.line_kb * 1000:
        raise _line_too_long(limits)

    top = {each: _split(lines[: 4 * HEADER_SEARCH_ROWS], each) for each in _SEPARATORS}
    separator = max(top, key=lambda each: find_header([row for row, _ in top[each]], score)[1])
    rows = [row for row, _ in top[separator]]
    at, _ = find_header(rows, score)
    header = rows[at]
    widths = Counter(len(row) for row in rows[at + 1 :] if any(row))
    body = _Body(separator, len(header), max(widths, key=widths.__getitem__, default=1), limits)
    size = path.stat().st_size * (1 if unpack is open else _USUAL_COMPRESSION)
    return Grid(
        header,
        body.batches(lambda: unpack(path, "rb"), encoding, header_line=top[separator][at][1]),
        f"text in {codecs.lookup(encoding).name}, separated by {_SEPARATORS[separator]}, "
        f"header on line {top[separator][at][1]}",
        estimated_rows=size * len(lines) // len(sample),
        titles=[cell for row in rows[:at] for cell in row if cell],
        is_comma_separated=separator == ",",
    )


def _encoding_of(sample: bytes) -> str:
    if len(sample) == _SAMPLE_BYTES:
        sample = sample[: (sample.rfind(b"\n") // 4 * 4) or None].rstrip(bytes(range(128, 256)))
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1)
    if not matches:
        raise DataRefusedError(
            "The file is not text in a usual encoding.",
            f"Give CSV, xlsx or Parquet, or name its encoding: {setting('encoding', 'NAME')}.",
        )
    # Text is not valid UTF-8 by chance, however odd its names look to the library's ranking.
    return max(matches, key=lambda match: "utf_8" in match.could_be_from_charset).encoding


def _split(lines: list[str], separator: str) -> list[tuple[list[str], int]]:
    """Each row's cells, and the line that it ends on."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [([cell.strip() for cell in row], reader.line_num) for row in reader]


def _line_too_long(limits: Limits) -> DataRefusedError:
    return DataRefusedError(
        f"A line is longer than the limit of {limits.line_kb} kB.",
        "Look for a quote that is never closed, or raise limits.line_kb.",
    )


class _Utf8(io.RawIOBase):
    """Decoded text as UTF-8 bytes for Arrow, counted against the limit on unpacked size."""

    def __init__(self, text: IO[str], limits: Limits) -> None:
        self._text, self._limits, self._size = text, limits, 0

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        block = self._text.read(size // 4).encode()
        self._size += len(block)
        if self._size > self._limits.unpacked_gb * 1e9:
            raise DataRefusedError(
                f"The file unpacks to more than the limit of {self._limits.unpacked_gb:g} GB.",
                "Split it, or raise limits.unpacked_gb.",
            )
        return block


class _Body:
    """The rows below the header. Arrow takes those of the usual width, and hands us the rest."""

    def __init__(self, separator: str, width: int, usual_width: int, limits: Limits) -> None:
        self._separator, self._limits = separator, limits
        self._width, self._usual_width = width, usual_width
        self._uneven: dict[int, list[str]] = {}
        self._rows_read = 0
        self._lines_read = 0

    def batches(
        self, opened: Callable[[], Any], encoding: str, header_line: int
    ) -> Iterator[Batch]:
        self._lines_read = header_line
        with io.TextIOWrapper(opened(), encoding) as text:
            list(islice(text, header_line))
            pending: list[pa.RecordBatch] = []
            for block in self._blocks(text):
                pending.append(block)
                if sum(map(len, pending)) * self._width >= BATCH_CELLS:
                    yield from self._numbered(pending, is_last=False)
                    pending = []
            yield from self._numbered(pending, is_last=True)

    def _blocks(self, text: IO[str]) -> Iterator[pa.RecordBatch]:
        names = [str(at) for at in range(self._usual_width)]
        block_size = max(_BLOCK_BYTES, 4000 * self._limits.line_kb)
        try:
            yield from arrow_csv.open_csv(
                _Utf8(text, self._limits),
                arrow_csv.ReadOptions(column_names=names, block_size=block_size, use_threads=False),
                arrow_csv.ParseOptions(
                    delimiter=self._separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=self._keep_uneven,
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid as error:
            if "straddl" in str(error):
                raise _line_too_long(self._limits) from None
            if "Empty CSV" not in str(error):
                raise

    def _keep_uneven(self, row: arrow_csv.InvalidRow) -> str:
        reader = csv.reader(io.StringIO(row.text), delimiter=self._separator, skipinitialspace=True)
        self._uneven[row.number - 1] = next(reader, [])
        return "skip"

    def _numbered(self, blocks: list[pa.RecordBatch], is_last: bool) -> Iterator[Batch]:
        """Give each row its line in the file, counting skipped rows and line breaks in cells."""
        even_count = sum(map(len, blocks))
        uneven = np.array(sorted(self._uneven), int) - self._rows_read
        if not is_last:
            uneven = uneven[uneven - np.arange(len(uneven)) < even_count]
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
            columns += [categorical(pa.nulls(even_count))] * (self._width - len(columns))
            is_overlong = np.any([c.notna() for c in columns[self._width :]], axis=0)
            cells = pd.DataFrame(dict(enumerate(map(_unquoted, columns[: self._width]))))
            yield Batch(cells, lines[is_even], is_overlong)
        if uneven_rows:
            yield batch_of_rows(uneven_rows, lines[uneven], self._width)

    def _line_breaks(self, column: pd.Series) -> Array | int:
        spellings = column.cat.categories
        if len(spellings) and spellings.str.len().max() > self._limits.line_kb * 1000:
            raise _line_too_long(self._limits)
        if not spellings.str.contains("\n", regex=False).any():
            return 0
        return np.append(spellings.str.count("\n"), 0)[column.cat.codes]


def _unquoted(column: pd.Series) -> pd.Series:
    """Quotes that Arrow left on: after a space, or in the ="007" that keeps zeros in Excel."""
    if not column.cat.categories.str.endswith('"').any():
        return column
    bare = column.astype("str").str.replace(r'^=?"([^"]*)"$', r"\1", regex=True)
    return categorical(pa.array(bare))

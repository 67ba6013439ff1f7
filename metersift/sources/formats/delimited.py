"""CSV and TSV, plain or compressed, streamed with each row's line number."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TextIO

import chardet
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from metersift.common.arrays import Array
from metersift.common.errors import DataRefusedError, UsageError
from metersift.settings.sources import Limits, setting
from metersift.sources.formats.archives import is_packed, unpacked
from metersift.sources.formats.grid import (
    BATCH_CELLS,
    Batch,
    Grid,
    as_written,
    batch_of_rows,
    categorical,
    map_texts,
    replace_texts,
    too_large_unpacked,
)
from metersift.sources.headers.finder import SEARCHED_ROWS, HeaderFinder

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_ENCODINGS = ["ascii", "cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_SAMPLE_BYTES = 2**21
_USUAL_COMPRESSION = 8
# Text that would half read as a table, by how it starts.
_OTHER_FORMATS = {
    "NEM12 or NEM13": r'"?100"?,"?NEM1[23]|200,\w{10},.*\s+300,\d{8},',
    "Green Button XML": r"(?s)<.*naesb\.org/espi",
    "XML or HTML": r"(?i)<(\?xml|!doctype|html|table)",
}
_BLOCK_BYTES = 2**20
_LINES_A_BLOCK = 4
_MOST_LINES_A_CELL = 10


def open_delimited(path: Path, finder: HeaderFinder) -> Grid:
    source, limits = finder.source, finder.limits
    with unpacked(path) as stream:
        sample = stream.read(_SAMPLE_BYTES)
    codec = _codec(source.encoding or _encoding_of(sample))
    text = codec.incrementaldecoder().decode(sample).removeprefix("\ufeff")
    _refuse_other_formats(text)
    lines = list(io.StringIO(text, newline=None))
    if max(map(len, lines), default=0) > limits.line_kb * 1000:
        raise _line_too_long(limits)

    top = lines[: 4 * SEARCHED_ROWS]
    headers = {each: finder.find(_split(top, each)[0]) for each in _SEPARATORS}
    separator = max(headers, key=lambda each: headers[each].score)
    header, (rows, line_ends) = headers[separator], _split(top, separator)
    header_line = line_ends[header.last_row]
    if header.last_row == len(rows) - 1:
        _refuse_unclosed_quote(path, codec.name, separator)
    widths = Counter(len(row) for row in rows[header.last_row + 1 :] if any(row))
    usual_width = max(widths, key=widths.__getitem__, default=1)
    dialect = _Dialect(codec.name, separator, header_line, len(header.names), usual_width)
    size = path.stat().st_size * (_USUAL_COMPRESSION if is_packed(path) else 1)
    return Grid(
        header.names,
        _RowReader(dialect, limits).batches(path),
        f"text in {codec.name}, separated by {_SEPARATORS[separator]}, "
        f"header on line {header_line}",
        estimated_rows=size * len(lines) // len(sample),
        titles=header.titles,
        is_comma_separated=separator == ",",
    )


def _encoding_of(sample: bytes) -> str | None:
    found = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS)
    return "utf-8" if found["encoding"] == "ascii" else found["encoding"]


def _codec(encoding: str | None) -> codecs.CodecInfo:
    if encoding is None:
        raise DataRefusedError(
            "The file is not text in a usual encoding.",
            f"Give CSV, xlsx or Parquet, or name its encoding: {setting('encoding', 'NAME')}.",
        )
    try:
        return codecs.lookup(encoding)
    except LookupError:
        raise UsageError(f"'{encoding}' is not an encoding.", "Try utf-8 or cp1252.") from None


def _refuse_other_formats(text: str) -> None:
    for name, start in _OTHER_FORMATS.items():
        if re.match(start, text[:10_000].lstrip()):
            raise DataRefusedError(
                f"It is {name}, which metersift does not read.",
                "Export it as CSV: a row a bill, a row an interval or a row a day.",
            )


def _split(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """Each row's cells, and the line that it ends on."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line_ends = [], []
    # A quote that never closes ends the search for the header, and is named when rows are read.
    with suppress(csv.Error):
        for row in reader:
            rows.append([cell.strip() for cell in row])
            line_ends.append(reader.line_num)
    return rows, line_ends


@dataclass(frozen=True)
class _Dialect:
    encoding: str
    separator: str
    header_line: int
    header_width: int
    usual_width: int


def _line_too_long(limits: Limits) -> DataRefusedError:
    return DataRefusedError(
        f"A line is longer than the limit of {limits.line_kb} kB.",
        "Look for a quote that is never closed, or raise limits.line_kb.",
    )


def _refuse_unclosed_quote(path: Path, encoding: str, separator: str) -> None:
    """Raise for the first row that runs over too many lines, or is still open as the file ends."""
    opened_on = 1

    def watched(text: TextIO) -> Iterator[str]:
        number = 0
        for number, line in enumerate(iter(partial(text.readline, _SAMPLE_BYTES), ""), 1):
            if number - opened_on > _MOST_LINES_A_CELL:
                break
            yield line
        if number >= opened_on:
            raise DataRefusedError(
                f"A quote on line {opened_on} is not closed.", "Close or remove it."
            )

    with io.TextIOWrapper(unpacked(path), encoding, "replace") as text, suppress(csv.Error):
        reader = csv.reader(watched(text), delimiter=separator)
        for _ in reader:
            opened_on = reader.line_num + 1


def ends_with_line_break(path: Path) -> bool | None:
    """None for a file that is not plain text. The other formats show a cut by themselves."""
    if path.suffix.lower() not in (".csv", ".tsv", ".txt", ".dat", ""):
        return None
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 8, 0))
        # UTF-16 pads its characters with zeros, and DOS marks the end of a file.
        return file.read().rstrip(b"\0\x1a").endswith((b"\n", b"\r"))


class _RowReader:
    """Reads the rows below the header. Arrow parses those of the usual width, `csv` the rest."""

    def __init__(self, dialect: _Dialect, limits: Limits) -> None:
        self._dialect, self._limits = dialect, limits
        self._uneven: dict[int, str] = {}
        self._rows_read = self._lines_read = dialect.header_line
        self._bytes_read, self._may_have_open_quote = 0, False

    def batches(self, path: Path) -> Iterator[Batch]:
        """Arrow cannot name an unclosed quote, so the signs of one get a closer look."""
        check = partial(
            _refuse_unclosed_quote, path, self._dialect.encoding, self._dialect.separator
        )
        is_checked = False
        try:
            for batch in self._batches(path):
                if self._may_have_open_quote and not is_checked:
                    is_checked = True
                    check()
                yield batch
        except (DataRefusedError, csv.Error):
            if not is_checked and self._bytes_read <= self._limits.unpacked_gb * 1e9:
                check()
            raise

    def _batches(self, path: Path) -> Iterator[Batch]:
        pending: list[pa.RecordBatch] = []
        for block in self._blocks(path):
            self._bytes_read += block.nbytes
            if self._bytes_read > self._limits.unpacked_gb * 1e9:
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
                raise _line_too_long(self._limits) from None
            if "UTF8" in str(error):
                raise UnicodeError from None
            has_no_rows = "Empty CSV" in str(error) or "Could not skip" in str(error)
            if not has_no_rows:
                raise

    def _keep_uneven(self, row: arrow_csv.InvalidRow) -> str:
        # It is split later: Arrow prints a traceback for whatever is raised here.
        self._uneven[row.number - 1] = row.text
        self._may_have_open_quote |= row.text.count('"') % 2 == 1
        return "skip"

    def _cells(self, row: str) -> list[str]:
        text = io.StringIO(row, newline=None)
        return next(csv.reader(text, delimiter=self._dialect.separator, skipinitialspace=True), [])

    def _numbered(self, blocks: list[pa.RecordBatch], is_last: bool) -> Iterator[Batch]:
        """Give each row its line in the file, counting skipped rows and line breaks in cells."""
        even_count, width = sum(map(len, blocks)), self._dialect.header_width
        uneven = np.array(sorted(self._uneven), int) - self._rows_read
        if not is_last:
            # Arrow has read ahead, so the last uneven rows may belong to the next batch.
            even_rows_before = uneven - np.arange(len(uneven))
            uneven = uneven[even_rows_before < even_count]
        uneven_rows = [self._cells(self._uneven.pop(at + self._rows_read)) for at in uneven]
        is_even = np.ones(even_count + len(uneven), bool)
        is_even[uneven] = False

        table = pa.Table.from_batches(blocks) if blocks else pa.table({})
        columns = [categorical(column) for column in table.columns]
        breaks = np.zeros(len(is_even), int)
        breaks[is_even] = sum(self._line_breaks(column) for column in columns)
        breaks[uneven] = ["".join(row).count("\n") for row in uneven_rows]
        lines = self._lines_read + np.cumsum(breaks + 1) - breaks
        self._may_have_open_quote |= bool(breaks.any())
        self._rows_read += len(lines)
        self._lines_read += len(lines) + int(breaks.sum())

        if even_count:
            columns += [categorical(pa.nulls(even_count)) for _ in range(width - len(columns))]
            is_overlong = np.any([column.notna() for column in columns[width:]], axis=0)
            cells = pd.DataFrame(dict(enumerate(map(_unquoted, columns[:width]))), copy=False)
            overlong = np.flatnonzero(is_overlong)
            beyond = zip(
                *(as_written(each.iloc[overlong]) for each in columns[width:]), strict=True
            )
            surplus = dict(zip(lines[is_even][overlong].tolist(), map(list, beyond), strict=True))
            yield Batch(cells, lines[is_even], is_overlong, surplus=surplus)
        if uneven_rows:
            yield batch_of_rows(uneven_rows, lines[uneven], width)

    def _line_breaks(self, column: pd.Series) -> Array | int:
        texts = column.cat.categories
        if len(texts) and texts.str.len().max() > self._limits.line_kb * 1000:
            raise _line_too_long(self._limits)
        if not texts.str.contains("\n", regex=False).any():
            return 0
        return map_texts(column, lambda texts: texts.str.count("\n"), 0)


def _unquoted(column: pd.Series) -> pd.Series:
    """Quotes that Arrow left on: after a space, or in the ="007" that keeps zeros in Excel."""
    texts = column.cat.categories
    if not texts.str.endswith('"').any():
        return column
    return replace_texts(column, texts.str.replace(r'^=?"([^"]*)"$', r"\1", regex=True))

"""CSV and TSV, plain or compressed, streamed."""

import codecs
import csv
import io
import re
from collections import Counter
from pathlib import Path

import chardet

from metersift.common.errors import DataRefusedError, UsageError
from metersift.settings.sources import Limits, Source, setting
from metersift.sources.archives import is_packed, unpacked
from metersift.sources.delimited_body import Body, Dialect, line_too_long
from metersift.sources.grid import Grid
from metersift.sources.header_rows import SEARCHED_ROWS, HeaderFinder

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


def open_delimited(path: Path, source: Source, limits: Limits, finder: HeaderFinder) -> Grid:
    with unpacked(path) as stream:
        sample = stream.read(_SAMPLE_BYTES)
    codec = _codec(source.encoding or _encoding_of(sample))
    text = codec.incrementaldecoder().decode(sample).removeprefix("\ufeff")
    _refuse_other_formats(text)
    lines = list(io.StringIO(text, newline=None))
    if max(map(len, lines), default=0) > limits.line_kb * 1000:
        raise line_too_long(limits)

    top = lines[: 4 * SEARCHED_ROWS]
    headers = {each: finder.find(_split(top, each)[0]) for each in _SEPARATORS}
    separator = max(headers, key=lambda each: headers[each].merit)
    header, (rows, line_ends) = headers[separator], _split(top, separator)
    header_line = line_ends[header.last_row]
    widths = Counter(len(row) for row in rows[header.last_row + 1 :] if any(row))
    usual_width = max(widths, key=widths.__getitem__, default=1)
    dialect = Dialect(codec.name, separator, header_line, len(header.names), usual_width)
    size = path.stat().st_size * (_USUAL_COMPRESSION if is_packed(path) else 1)
    return Grid(
        header.names,
        Body(dialect, limits).batches(path),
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
    for row in reader:
        rows.append([cell.strip() for cell in row])
        line_ends.append(reader.line_num)
    return rows, line_ends

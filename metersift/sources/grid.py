"""A file as a header and a stream of batches, whatever its format."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from metersift.common.arrays import Array
from metersift.common.errors import DataRefusedError

BATCH_CELLS = 4_000_000
HEADER_SEARCH_ROWS = 60
HeaderScore = Callable[[Sequence[str]], int]


@dataclass(frozen=True)
class Batch:
    """Rows under the header, in columns numbered from 0.

    Text is categorical, so each distinct spelling is parsed once; an empty cell is missing.
    """

    cells: pd.DataFrame
    lines: Array
    is_overlong: Array | bool = False
    sheet: str = ""


@dataclass(frozen=True)
class Grid:
    header: list[str]
    batches: Iterator[Batch]
    description: str
    estimated_rows: int
    titles: list[str] = field(default_factory=list)
    is_comma_separated: bool = False


def find_header(rows: Sequence[Sequence[str]], score: HeaderScore) -> tuple[int, tuple[int, int]]:
    """The first row that names the most known columns, or failing that the first widest."""
    merits = [(score(row), sum(map(bool, row))) for row in rows[:HEADER_SEARCH_ROWS]]
    if not any(width for _, width in merits):
        raise DataRefusedError("The file is empty.", "Export it again.")
    most_known = max(known for known, _ in merits)
    # A title such as 'Account,123' can name one column too, but it is narrower than the table.
    best = max(merit for merit in merits if merit[0] == most_known)
    at = next(i for i, merit in enumerate(merits) if merit == best or merit[0] == most_known > 1)
    return at, merits[at]


def categorical(values: pa.Array | pa.ChunkedArray) -> pd.Series:
    """Text with outer spaces trimmed, accents composed, and empty cells missing."""
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    encoded = pc.dictionary_encode(values.cast(pa.large_string()).fill_null(""))
    spellings = pc.utf8_trim(encoded.dictionary, " \t\r\n\u00a0\u200b\ufeff")
    if not pc.all(pc.string_is_ascii(spellings)).as_py():
        composed = [unicodedata.normalize("NFC", text) for text in spellings.to_pylist()]
        spellings = pa.array(composed, pa.large_string())
    distinct = pc.dictionary_encode(pc.if_else(pc.equal(spellings, ""), None, spellings))
    codes = distinct.indices.fill_null(-1).to_numpy()[encoded.indices.to_numpy()]
    categories = pd.Index(distinct.dictionary.to_pandas(), dtype="str")
    return pd.Series(pd.Categorical.from_codes(codes, categories, validate=False))


def batch_of_rows(
    rows: Sequence[Sequence[str]], lines: Array, width: int, sheet: str = ""
) -> Batch:
    """Rows of any length, padded or cut to the header's width."""
    columns = list(zip_longest(*rows, fillvalue=""))[:width]
    columns += [("",) * len(rows)] * (width - len(columns))
    cells = {at: categorical(pa.array(column, pa.string())) for at, column in enumerate(columns)}
    is_overlong = np.array([any(cell.strip() for cell in row[width:]) for row in rows], bool)
    return Batch(pd.DataFrame(cells), lines, is_overlong, sheet)

"""A file as a header and a stream of batches, whatever its format."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from metersift.common.arrays import Array
from metersift.common.errors import DataRefusedError
from metersift.settings.sources import Limits

BATCH_CELLS = 4_000_000
# A column with more distinct values than this does not hold categories.
MOST_VALUES = 30
# A workbook's true numbers reach us as text with this ending, which no local notation has.
TYPED_NUMBER = "e0"
# By a float's size in bytes.
_EXACT_BELOW = {4: 2.0**24, 8: 1e15}


@dataclass(frozen=True)
class Batch:
    """Rows under the header, in columns numbered from 0.

    Text is categorical, so each distinct text is parsed once; an empty cell is missing.
    """

    cells: pd.DataFrame
    lines: Array
    is_overlong: Array | bool = False
    sheet: str = ""
    # By line, the cells of an overlong row that lie beyond the header.
    surplus: dict[int, list[str]] = field(default_factory=dict)

    def take(self, rows: Array | slice) -> "Batch":
        cells = self.cells.iloc[rows].reset_index(drop=True)
        for at in cells.select_dtypes("category"):
            cells[at] = cells[at].cat.remove_unused_categories()
        is_overlong = np.broadcast_to(self.is_overlong, len(self.lines))
        return replace(self, cells=cells, lines=self.lines[rows], is_overlong=is_overlong[rows])

    def with_column(self, column: pd.Series) -> "Batch":
        cells = self.cells.copy(deep=False)
        cells[len(cells.columns)] = column
        return replace(self, cells=cells)


@dataclass(frozen=True)
class Grid:
    """An opened file. `titles` are the cells above its header; `description` is for people."""

    header: list[str]
    batches: Iterator[Batch]
    description: str
    estimated_rows: int
    titles: list[str] = field(default_factory=list)
    is_comma_separated: bool = False


def too_large_unpacked(limits: Limits) -> DataRefusedError:
    return DataRefusedError(
        f"The file unpacks to more than the limit of {limits.unpacked_gb:g} GB.",
        "Split it, or raise limits.unpacked_gb.",
    )


def categorical(values: pa.Array | pa.ChunkedArray) -> pd.Series:
    """Text with outer spaces trimmed, accents composed, and empty cells missing."""
    if not pa.types.is_string(values.type) and not pa.types.is_integer(values.type):
        values = values.cast(pa.large_string())
    encoded = pc.dictionary_encode(values, null_encoding="encode")
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    written = encoded.dictionary.cast(pa.large_string())
    texts = pc.utf8_trim(written, " \t\r\n\u00a0\u200b\ufeff")
    if pc.all(pc.string_is_ascii(texts)).as_py() is False:
        composed = [unicodedata.normalize("NFC", text or "") for text in texts.to_pylist()]
        texts = pa.array(composed, pa.large_string())
    distinct = pc.dictionary_encode(pc.if_else(pc.equal(texts, ""), None, texts))
    codes = distinct.indices.fill_null(-1).to_numpy()[encoded.indices.to_numpy()]
    categories = pd.Index(distinct.dictionary.to_pandas(), dtype="str")
    return pd.Series(pd.Categorical.from_codes(codes, categories, validate=False))


def replace_texts(column: pd.Series, texts: pd.Index) -> pd.Series:
    """A text column with its distinct texts replaced by these. Any that become alike are merged."""
    distinct = categorical(pa.array(texts, pa.large_string())).cat
    codes = np.append(distinct.codes, -1)[column.cat.codes]
    return pd.Series(pd.Categorical.from_codes(codes, distinct.categories, validate=False))


def map_texts(column: pd.Series, read: Callable[[pd.Index], Array], empty: object) -> Array:
    """Apply `read` once to a text column's distinct texts, and lay the results out by row."""
    values = np.asarray(read(column.cat.categories))
    return np.append(values, np.array([empty], values.dtype)).take(column.cat.codes)


def as_text(column: pd.Series) -> pd.Series:
    """A column as categorical text; a whole number that was stored as 731.0 is '731'."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
    if column.dtype.kind == "M":
        return categorical(pa.array(column.dt.tz_localize(None)).cast(pa.date32(), safe=False))
    codes, values = pd.factorize(column.to_numpy())
    texts = pd.Index([number_text(value) for value in values], dtype="str")
    return replace_texts(pd.Series(pd.Categorical.from_codes(codes, range(len(texts)))), texts)


def number_text(value: float | np.floating) -> str:
    """A number as text. One too long to be exact is written as a spreadsheet shows it: 1.2E+15."""
    if abs(float(value)) >= _EXACT_BELOW[np.asarray(value).itemsize]:
        return f"{value:.14E}"
    return np.format_float_positional(value, trim="-")


def typed_number(value: float) -> str:
    """A true number as text that reads the same in any notation."""
    return number_text(value) + ("" if value.is_integer() else TYPED_NUMBER)


def as_written(column: pd.Series) -> list[str]:
    """The cells as the user sees them, for a message."""
    return list(without_number_mark(column.astype("str").fillna("")))


def without_number_mark(texts: pd.Series | pd.Index) -> pd.Series | pd.Index:
    return texts.str.replace(rf"^(-?\d+\.\d+){TYPED_NUMBER}$", r"\1", regex=True)


def batch_of_rows(
    rows: Sequence[Sequence[str]], lines: Array, width: int, sheet: str = ""
) -> Batch:
    """Rows of any length, padded or cut to the header's width."""
    columns = list(zip_longest(*rows, fillvalue=""))[:width]
    columns += [("",) * len(rows)] * (width - len(columns))
    cells = {at: categorical(pa.array(column, pa.string())) for at, column in enumerate(columns)}
    is_overlong = np.array([any(cell.strip() for cell in row[width:]) for row in rows], bool)
    surplus = {int(lines[at]): list(rows[at][width:]) for at in is_overlong.nonzero()[0].tolist()}
    return Batch(pd.DataFrame(cells), lines, is_overlong, sheet, surplus)


def has_few_values(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return len(column.cat.categories) <= MOST_VALUES
    return column.dtype.kind == "f" and column.nunique() <= MOST_VALUES

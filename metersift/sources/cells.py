"""One batch's cells as typed values, with a verdict on every row that is not kept."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from metersift.common.arrays import Array
from metersift.sources.dates import as_days, parse_date, parse_month, with_day_and_month_swapped
from metersift.sources.grid import Batch, categorical
from metersift.sources.layout import Layout
from metersift.sources.numbers import TYPED_NUMBER, parse_numbers, without_unit
from metersift.sources.words import NO_VALUE, NULL_TEXT, plain


@dataclass(frozen=True)
class Verdict:
    """Why a row is not stored: it is filtered out as not being data, or quarantined as bad."""

    code: str
    reason: str
    is_bad: bool
    column: str = ""


class Verdicts:
    """The first verdict passed on each row."""

    def __init__(self, rows: int) -> None:
        self.kinds: list[Verdict] = []
        self.kind_of_row = np.full(rows, -1, np.int16)

    @property
    def is_kept(self) -> Array:
        return self.kind_of_row < 0

    def filter(self, rows: Array | bool, code: str, reason: str) -> None:
        self._pass(rows, Verdict(code, reason, is_bad=False))

    def quarantine(self, rows: Array | bool, code: str, reason: str) -> None:
        self._pass(rows, Verdict(code, reason, is_bad=True))

    def _pass(self, rows: Array | bool, verdict: Verdict) -> None:
        if np.any(rows) and (open_rows := rows & self.is_kept).any():
            self.kind_of_row[open_rows] = len(self.kinds)
            self.kinds.append(verdict)


@dataclass(frozen=True)
class Spelling:
    """How this file writes its values; None until a cell comes for which it matters."""

    decimal: str | None
    date_order: str | None
    swaps_day_and_month: bool
    unit: str
    path: Path


def as_text(column: pd.Series) -> pd.Series:
    """A column as categorical text; a whole number that was stored as 731.0 is '731'."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
    if column.dtype.kind == "M":
        return categorical(pa.array(column).cast(pa.date32(), safe=False))
    codes, values = pd.factorize(column)
    texts = [np.format_float_positional(value, trim="-") for value in values]
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(texts, dtype="str")))


def each_spelling(column: pd.Series, read: Callable[[pd.Index], Array], empty: object) -> Array:
    """Apply `read` to a text column's distinct spellings, and lay the results out by row."""
    values = np.asarray(read(column.cat.categories))
    return np.append(values, np.array([empty], values.dtype))[column.cat.codes]


def matching(column: pd.Series, test: Callable[[str], object]) -> Array:
    """Rows whose `plain` text passes the test."""
    passes = [bool(test(plain(text))) for text in column.cat.categories]
    return np.array([*passes, bool(test(""))])[column.cat.codes]


class Cells:
    """Reads our columns from a batch. A cell that cannot be read quarantines its row."""

    def __init__(
        self, batch: Batch, layout: Layout, spelling: Spelling, verdicts: Verdicts
    ) -> None:
        self.batch, self.layout, self.spelling, self.verdicts = batch, layout, spelling, verdicts

    def raw(self, ours: str) -> pd.Series:
        if ours in self.layout.columns:
            return self.batch.cells[self.layout.columns[ours][0]]
        fixed = self.layout.fixed[ours]
        if fixed == "@line":
            return categorical(pa.array(self.batch.lines))
        text = self.spelling.path.name.split(".")[0] if fixed == "@file" else fixed[len("@text:") :]
        return categorical(pa.repeat(text, len(self.batch.lines)))

    def text(self, ours: str) -> pd.Series:
        return self.text_of(self.raw(ours))

    def text_of(self, column: pd.Series) -> pd.Series:
        column = as_text(column)
        spellings = column.cat.categories
        if (is_null := spellings.str.fullmatch(NULL_TEXT, case=False)).any():
            column = column.cat.remove_categories(spellings[is_null])
        if not self.batch.sheet:
            return column
        untyped = column.astype("str").str.replace(
            rf"^(-?\d+\.\d+){TYPED_NUMBER}$", r"\1", regex=True
        )
        return categorical(pa.array(untyped))

    def number(self, ours: str) -> Array:
        """Several mapped columns add up; a row is missing only if it is missing in all."""
        positions = self.layout.columns.get(ours, ())
        columns = [self.batch.cells[at] for at in positions] or [self.raw(ours)]
        parts = [self._number(column, ours) for column in columns]
        if len(parts) == 1:
            return parts[0]
        return np.where(np.isnan(parts).all(axis=0), np.nan, np.nansum(parts, axis=0))

    def _number(self, column: pd.Series, ours: str) -> Array:
        if column.dtype.kind == "f":
            return column.to_numpy()
        column = as_text(column)
        decimal, unit = self.spelling.decimal or "point", self.spelling.unit
        values = each_spelling(
            column, lambda texts: parse_numbers(without_unit(texts, unit), decimal), np.nan
        )
        self._reject_unread(column, np.isnan(values), "not_a_number", ours, "is not a number")
        return values

    def date(self, ours: str) -> Array:
        days = self._dated(ours, parse_date, "is not a date")
        return with_day_and_month_swapped(days) if self.spelling.swaps_day_and_month else days

    def month(self, ours: str) -> Array:
        return self._dated(ours, parse_month, "is not a month").astype("datetime64[M]")

    def _dated(self, ours: str, parse: Callable[..., Any], complaint: str) -> Array:
        if (column := self.raw(ours)).dtype.kind == "M":
            return column.to_numpy("datetime64[D]")
        column, order = as_text(column), self.spelling.date_order or "dmy"
        days = each_spelling(
            column, lambda texts: as_days([parse(text, order) for text in texts]), "NaT"
        )
        self._reject_unread(column, np.isnat(days), "not_a_date", ours, complaint)
        return days

    def word(self, ours: str, meanings: Mapping[str, str], hint: str = "") -> pd.Series:
        column = as_text(self.raw(ours))
        choices = sorted(set(meanings.values()))
        position = {word: choices.index(meaning) for word, meaning in meanings.items()}
        codes = np.array([*(position.get(plain(t), -1) for t in column.cat.categories), -1])
        words = pd.Series(pd.Categorical.from_codes(codes[column.cat.codes], choices))
        complaint = f"is not one of {', '.join(choices)}{hint}"
        self._reject_unread(column, words.isna().to_numpy(), "unknown_word", ours, complaint)
        return words

    def _reject_unread(
        self, column: pd.Series, is_unread: Array, code: str, ours: str, complaint: str
    ) -> None:
        rows = np.flatnonzero(is_unread & column.notna().to_numpy() & self.verdicts.is_kept)
        if not len(rows):
            return
        unread = column.iloc[rows].cat.remove_unused_categories()
        is_bad = np.zeros(len(column), bool)
        is_bad[rows] = ~matching(unread, NO_VALUE.__contains__)
        self.verdicts.quarantine(is_bad, code, f"'{self.layout.title(ours)}' {complaint}")

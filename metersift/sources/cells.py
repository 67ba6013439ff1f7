"""One batch's cells as typed values, with a verdict on every row that is not kept."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from metersift.common.arrays import Array
from metersift.sources.dates import (
    as_days,
    parse_date,
    parse_month,
    with_day_and_month_swapped,
    without_times,
)
from metersift.sources.grid import (
    TYPED_NUMBER,
    Batch,
    as_text,
    categorical,
    each_spelling,
    respelt,
)
from metersift.sources.layout import Layout
from metersift.sources.numbers import parse_numbers, without_currency, without_unit
from metersift.sources.rows import Verdicts
from metersift.sources.stamps import in_zone, times_of
from metersift.sources.words import ERROR_TEXT, NO_VALUE, NULL_TEXT, plain

_MOST_WORDS_NAMED = 10
_DateParser = Callable[[str, str], date | None]


@dataclass(frozen=True)
class Spelling:
    """How this file writes its values; None until a cell comes for which it matters."""

    decimal: str | None
    date_order: str | None
    swaps_day_and_month: bool
    unit: str
    path: Path
    timezone: str | None = None


def matching(column: pd.Series, test: Callable[[str], object]) -> Array:
    """Rows whose `plain` text passes the test."""
    passes = [bool(test(plain(text))) for text in column.cat.categories]
    return np.array([*passes, bool(test(""))])[column.cat.codes]


@dataclass(frozen=True)
class Cells:
    """Reads our columns from a batch. A cell that cannot be read quarantines its row."""

    batch: Batch
    layout: Layout
    spelling: Spelling
    verdicts: Verdicts

    def take(self, rows: Array | slice) -> "Cells":
        """Some of the rows, to be read without a verdict on these."""
        return Cells(self.batch.take(rows), self.layout, self.spelling, self.verdicts.take(rows))

    def raw(self, ours: str) -> pd.Series:
        if ours in self.layout.columns:
            return self.batch.cells[self.layout.columns[ours][0]]
        fixed = self.layout.fixed[ours]
        if fixed == "@line":
            return categorical(pa.array(self.batch.lines))
        text = self.spelling.path.name.split(".")[0] if fixed == "@file" else fixed[len("@text:") :]
        return categorical(pa.repeat(text, len(self.batch.lines)))

    def id(self, ours: str) -> pd.Series:
        column, title = as_text(self.raw(ours)), self.layout.title(ours)
        is_error = each_spelling(column, lambda texts: texts.str.fullmatch(ERROR_TEXT), False)
        self.verdicts.quarantine(is_error, "error_cell", f"'{title}' holds an error", title)
        return self.text_of(column)

    def text(self, ours: str) -> pd.Series:
        return self.text_of(self.raw(ours))

    def text_of(self, column: pd.Series) -> pd.Series:
        column = as_text(column)
        spellings = column.cat.categories
        is_null = spellings.str.fullmatch(f"{NULL_TEXT}|{ERROR_TEXT}", case=False)
        if not is_null.any() and not spellings.str.endswith(TYPED_NUMBER).any():
            return column
        untyped = spellings.str.replace(rf"^(-?\d+\.\d+){TYPED_NUMBER}$", r"\1", regex=True)
        return respelt(column, untyped.where(~is_null))

    def number(self, ours: str, is_money: bool = False) -> Array:
        """Several mapped columns add up; a row is missing only if it is missing in all."""
        parts = self.numbers(ours, is_money)
        if len(parts) == 1:
            return parts[0]
        return np.where(np.isnan(parts).all(axis=0), np.nan, np.nansum(parts, axis=0))

    def numbers(self, ours: str, is_money: bool = False) -> list[Array]:
        if ours not in self.layout.columns:
            return [self._number(self.raw(ours), ours, is_money)]
        frame, header = self.batch.cells, self.layout.header
        return [self._number(frame[at], header[at], is_money) for at in self.layout.columns[ours]]

    def _number(self, column: pd.Series, title: str, is_money: bool) -> Array:
        if column.dtype.kind == "f":
            return column.to_numpy(float)

        def parsed(texts: pd.Index) -> Array:
            bare = without_currency(texts) if is_money else without_unit(texts, self.spelling.unit)
            return parse_numbers(bare, self.spelling.decimal or "point")

        column = as_text(column)
        values = each_spelling(column, parsed, np.nan)
        self.reject(column, np.isnan(values), "not_a_number", title, "is not a number")
        return values

    def written_date(self, ours: str) -> Array:
        days = self._dated(ours, parse_date, "is not a date")
        return with_day_and_month_swapped(days) if self.spelling.swaps_day_and_month else days

    def date(self, ours: str) -> Array:
        """The local date. A period's edge that is stamped as a day ends is the next day."""
        days = self.written_date(ours)
        if (times := times_of(self.raw(ours))) is None:
            return days
        days, times = in_zone(days, times, self.spelling.timezone)
        return days + times.ends_the_day.astype("m8[D]") if ours.startswith("period_") else days

    def month(self, ours: str) -> Array:
        if (times := times_of(self.raw(ours))) is None:
            return self._dated(ours, parse_month, "is not a month").astype("datetime64[M]")
        days, times = in_zone(self.written_date(ours), times, self.spelling.timezone)
        return (days + times.is_midnight_further_east.astype("m8[D]")).astype("datetime64[M]")

    def _dated(self, ours: str, parse: _DateParser, complaint: str) -> Array:
        if (column := self.raw(ours)).dtype.kind == "M":
            return column.dt.tz_localize(None).to_numpy("datetime64[D]")
        column, order = without_times(as_text(column)), self.spelling.date_order or "dmy"
        days = each_spelling(
            column, lambda texts: as_days([parse(text, order) for text in texts]), "NaT"
        )
        self.reject(column, np.isnat(days), "not_a_date", self.layout.title(ours), complaint)
        return days

    def word(self, ours: str, meanings: Mapping[str, str], hint: str = "") -> pd.Series:
        column, title = as_text(self.raw(ours)), self.layout.title(ours)
        choices = sorted(set(meanings.values()))
        position = {word: choices.index(meaning) for word, meaning in meanings.items()}
        codes = np.array([*(position.get(plain(t), -1) for t in column.cat.categories), -1])
        words = pd.Series(pd.Categorical.from_codes(codes[column.cat.codes], choices))
        unknown = column[words.isna() & self.verdicts.is_kept].dropna().unique()
        complaint = f"is not one of {', '.join(choices)}{hint}"
        for text in unknown if len(unknown) <= _MOST_WORDS_NAMED else ():
            named = f"holds '{text[:40]}', which {complaint}"
            self.reject(column, (column == text).to_numpy(), "unknown_word", title, named)
        self.reject(column, words.isna().to_numpy(), "unknown_word", title, complaint)
        return words

    def reject(
        self, column: pd.Series, is_unread: Array, code: str, title: str, complaint: str
    ) -> None:
        """Quarantine the rows that were not read, unless their cell only says that it is empty."""
        if not is_unread.any():
            return
        rows = np.flatnonzero(is_unread & column.notna().to_numpy() & self.verdicts.is_kept)
        unread = column.iloc[rows].cat.remove_unused_categories()
        is_bad = np.zeros(len(column), bool)
        is_bad[rows] = ~matching(unread, NO_VALUE.__contains__)
        self.verdicts.quarantine(is_bad, code, f"'{title}' {complaint}", title)

"""One batch's cells as typed values, with a verdict on every row that is not kept."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from metersift.common.arrays import Array
from metersift.findings import Finding, Kind, reading
from metersift.sources.formats.grid import (
    TYPED_NUMBER,
    Batch,
    as_text,
    categorical,
    map_texts,
    replace_texts,
    without_number_mark,
)
from metersift.sources.headers.layout import Layout
from metersift.sources.rows import Verdicts
from metersift.sources.values.dates import (
    as_days,
    parse_date,
    parse_month,
    with_day_and_month_swapped,
    without_times,
)
from metersift.sources.values.numbers import parse_numbers, without_currency, without_unit
from metersift.sources.values.quantities import SCALES, parse_ratios, parse_scaled
from metersift.sources.values.times import in_zone, times_of
from metersift.sources.words import ERROR_TEXT, KW_A_UNIT, KWH_A_UNIT, NO_VALUE, NULL_TEXT, plain

_MOST_WORDS_NAMED = 10
# What programs write for no date: their first day in any time zone, or their last.
_NO_DATES = np.array(
    ["0001-01-01", "1899-12-30", "1900-01-01", "1969-12-31", "1970-01-01", "9999-12-31"], "M8[D]"
)
_NumberParser = Callable[[pd.Index, str], Array]
_DateParser = Callable[[str, str], date | None]


@dataclass(frozen=True)
class Notation:
    """How a file writes its values. Each None lasts until a cell comes for which it matters.

    Attributes:
        own_units: By our column, for those that do not go by the file's `unit` of energy.
        assumed_units: The columns among those whose unit neither the file nor an option names.
    """

    decimal: str | None
    date_order: str | None
    unit: str = "kwh"
    own_units: Mapping[str, str] = field(default_factory=dict)
    assumed_units: frozenset[str] = frozenset()
    interval_hours: float = 0

    @property
    def kwh_a_unit(self) -> dict[str, float]:
        """With the units of power, in a log of the mean power in each interval."""
        powers = KW_A_UNIT if self.unit in KW_A_UNIT else {}
        return KWH_A_UNIT | {unit: kw * self.interval_hours for unit, kw in powers.items()}


def matching(column: pd.Series, test: Callable[[str], object]) -> Array:
    """Rows whose `plain` text passes the test."""
    passes = [bool(test(plain(text))) for text in column.cat.categories]
    return np.array([*passes, bool(test(""))])[column.cat.codes]


def _is_error(column: pd.Series) -> Array:
    return map_texts(column, lambda texts: texts.str.fullmatch(ERROR_TEXT), False)


@dataclass(frozen=True)
class Cells:
    """Reads our columns from a batch. A cell that cannot be read quarantines its row."""

    batch: Batch
    layout: Layout
    notation: Notation
    verdicts: Verdicts
    file_name: str

    def take(self, rows: Array | slice) -> "Cells":
        """Some of the rows, to be read without a verdict on these."""
        return replace(self, batch=self.batch.take(rows), verdicts=self.verdicts.take(rows))

    def raw(self, ours: str) -> pd.Series:
        """One of our columns as the file has it, before it is read as any type."""
        if ours in self.layout.columns:
            return self.batch.cells[self.layout.columns[ours][0]]
        fixed = self.layout.fixed[ours]
        if fixed == "@line":
            return categorical(pa.array(self.batch.lines))
        text = self.file_name.split(".")[0] if fixed == "@file" else fixed[len("@text:") :]
        return categorical(pa.repeat(text, len(self.batch.lines)))

    def is_filled(self, ours: str) -> Array:
        """The rows whose cell holds more than a mark for nothing, such as 'N/A'."""
        column = as_text(self.raw(ours))
        return _is_error(column) | ~matching(column, NO_VALUE.__contains__)

    def reject_errors(self, column: pd.Series, title: str) -> None:
        """A spreadsheet's error, such as #N/A, stands for a value that is lost, not for none."""
        if column.dtype == "category":
            self.verdicts.set_aside(_is_error(column), reading.ERROR_CELL(column=title), title)

    def text(self, ours: str) -> pd.Series:
        column = self.text_of(self.raw(ours), self.layout.title(ours))
        texts = column.cat.categories
        if not self.layout.table.readable[ours].is_code:
            return column
        is_none = texts.isin(("None", "none", "NONE", "nil", "NIL"))
        if not is_none.any() and not texts.str.endswith((".0", ",0", ".00", ",00")).any():
            return column
        whole = texts.str.replace(r"^(\d+)[.,]00?$", r"\1", regex=True)
        return replace_texts(column, whole.where(~is_none))

    def text_of(self, column: pd.Series, title: str) -> pd.Series:
        column = as_text(column)
        self.reject_errors(column, title)
        texts = column.cat.categories
        is_null = texts.str.fullmatch(f"(?:{NULL_TEXT})", case=False)
        if not is_null.any() and not texts.str.endswith(TYPED_NUMBER).any():
            return column
        return replace_texts(column, without_number_mark(texts).where(~is_null))

    def number(self, ours: str, is_money: bool = False) -> Array:
        """Our column as numbers. Several mapped columns add up, and are NaN only if all are."""
        parts = self.numbers(ours, is_money)
        if len(parts) == 1:
            return parts[0]
        return np.where(np.isnan(parts).all(axis=0), np.nan, np.nansum(parts, axis=0))

    def numbers(self, ours: str, is_money: bool = False) -> list[Array]:
        def parsed(texts: pd.Index, decimal: str) -> Array:
            bare = without_currency(texts) if is_money else without_unit(texts, self.notation.unit)
            return parse_numbers(bare, decimal)

        return self._parsed(ours, parsed)

    def ratio(self, ours: str) -> Array:
        """Several columns multiply, and are NaN only if all are."""
        parts = self._parsed(ours, parse_ratios)
        return np.where(np.isnan(parts).all(axis=0), np.nan, np.nanprod(parts, axis=0))

    def in_stored_unit(self, ours: str, quantity: str) -> Array:
        unit = self.notation.own_units[ours]
        if quantity == "money":
            return np.round(self.number(ours, is_money=True) * SCALES[quantity][unit], 6)
        parse = partial(parse_scaled, quantity=quantity, usual_unit=unit)
        return self._parsed(ours, parse, of_typed=SCALES[quantity][unit])[0]

    def _parsed(self, ours: str, parse: _NumberParser, of_typed: float = 1) -> list[Array]:
        """Each of the columns that make up ours. `of_typed` scales those that hold true numbers."""

        def values_of(column: pd.Series, title: str) -> Array:
            if column.dtype.kind == "f":
                return column.to_numpy(float) * of_typed
            column, decimal = as_text(column), self.notation.decimal or "point"
            values = map_texts(column, lambda texts: parse(texts, decimal), np.nan)
            self._reject(column, np.isnan(values), reading.NOT_A_NUMBER(column=title), title)
            return values

        if ours not in self.layout.columns:
            return [values_of(self.raw(ours), ours)]
        frame, header = self.batch.cells, self.layout.header
        return [values_of(frame[at], header[at]) for at in self.layout.columns[ours]]

    def written_date(self, ours: str) -> Array:
        days = self._dated(ours, parse_date, reading.NOT_A_DATE)
        return with_day_and_month_swapped(days) if self.layout.source.swap_day_and_month else days

    def date(self, ours: str) -> Array:
        """The local date. A period's edge that is stamped as a day ends is the next day."""
        days = self.written_date(ours)
        is_an_edge, zone = ours.startswith("period_"), self.layout.source.timezone
        if not is_an_edge and ours != "valid_from":
            days = np.where(np.isin(days, _NO_DATES), np.datetime64("NaT", "D"), days)
        if (times := times_of(self.raw(ours))) is None:
            return days
        days, times = in_zone(days, times, zone)
        if is_an_edge:
            return days + times.ends_the_day.astype("m8[D]")
        is_a_day_early = (times.minutes > 0) & (not zone and times.are_midnights_further_east)
        return days + is_a_day_early.astype("m8[D]")

    def month(self, ours: str) -> Array:
        if (times := times_of(self.raw(ours))) is None:
            return self._dated(ours, parse_month, reading.NOT_A_MONTH).astype("datetime64[M]")
        days, times = in_zone(self.written_date(ours), times, self.layout.source.timezone)
        return (days + times.is_midnight_further_east.astype("m8[D]")).astype("datetime64[M]")

    def _dated(self, ours: str, parse: _DateParser, unread: Kind) -> Array:
        if (column := self.raw(ours)).dtype.kind == "M":
            return column.dt.tz_localize(None).to_numpy("datetime64[D]")
        column, order = without_times(as_text(column)), self.notation.date_order or "dmy"
        days = map_texts(
            column, lambda texts: as_days([parse(text, order) for text in texts]), "NaT"
        )
        title = self.layout.title(ours)
        self._reject(column, np.isnat(days), unread(column=title), title)
        return days

    def word(self, ours: str, meanings: Mapping[str, str], hint: str = "") -> pd.Series:
        """Our column as the meanings of its words. `hint` says how to add a word."""
        column, title = as_text(self.raw(ours)), self.layout.title(ours)
        choices = sorted(set(meanings.values()))
        position = {word: choices.index(meaning) for word, meaning in meanings.items()}
        codes = np.array([*(position.get(plain(t), -1) for t in column.cat.categories), -1])
        words = pd.Series(pd.Categorical.from_codes(codes[column.cat.codes], choices))
        unknown = column[words.isna() & self.verdicts.is_kept].dropna().unique()
        offered = ", ".join(choices) + hint
        for text in unknown if len(unknown) <= _MOST_WORDS_NAMED else ():
            named = reading.UNKNOWN_WORD(column=title, value=text[:40], choices=offered)
            self._reject(column, (column == text).to_numpy(), named, title)
        unnamed = reading.MANY_UNKNOWN_WORDS(column=title, choices=offered)
        self._reject(column, words.isna().to_numpy(), unnamed, title)
        return words

    def _reject(self, column: pd.Series, is_unread: Array, finding: Finding, title: str) -> None:
        """Quarantine the rows that were not read, unless their cell only says that it is empty."""
        if not is_unread.any():
            return
        rows = np.flatnonzero(is_unread & column.notna().to_numpy() & self.verdicts.is_kept)
        unread = column.iloc[rows].cat.remove_unused_categories()
        is_bad = np.zeros(len(column), bool)
        is_bad[rows] = _is_error(unread) | ~matching(unread, NO_VALUE.__contains__)
        self.verdicts.set_aside(is_bad, finding, title)

"""Columns that say what kind a row is: its status, document type, fuel or direction.

Every value of such a column must be understood, or the file is refused.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.findings import reading
from metersift.sources.bills import words as bill_words
from metersift.sources.formats.grid import as_text, has_few_values
from metersift.sources.headers.layout import Layout
from metersift.sources.headers.matching import MONEY
from metersift.sources.problems import Problem, ignore_option, meaning_option, quoted
from metersift.sources.values.cells import Cells
from metersift.sources.values.filters import columns_in
from metersift.sources.words import plain, unit_named


@dataclass(frozen=True)
class RowKinds:
    """Which rows of a batch are of which kind. `is_marked` is whether any column says so."""

    is_marked: bool
    is_export: Array
    is_credit: Array
    is_cancelled: Array
    problems: list[Problem]

    @property
    def is_plain_use(self) -> Array:
        return ~(self.is_export | self.is_credit | self.is_cancelled)


@dataclass
class RowKindColumns:
    """Finds and reads these columns, batch by batch. Once found, a column is always read."""

    _values_seen: dict[int, set[str]] = field(default_factory=dict)
    _is_marked: bool | None = None

    def read(self, cells: Cells) -> RowKinds:
        """Leave out the rows of other fuels, and mark the rest."""
        band = [] if cells.layout.channels else cells.layout.positions("band")
        for at in (*cells.layout.unaccounted, *band):
            if at not in self._values_seen and _says_row_kind(cells, at):
                self._values_seen[at] = set()
        # Every batch must give the same columns, so the first one decides.
        if self._is_marked is None:
            self._is_marked = bool(self._values_seen)

        rows = len(cells.batch.lines)
        marked = {meaning: np.zeros(rows, bool) for meaning in ("export", "credit", "cancelled")}
        problems = []
        for at in self._values_seen:
            problems += self._apply(cells, at, marked)
        # Values are judged last, since another column may have left their rows out.
        for at in self._values_seen:
            problems += [] if at in band else self._unknown_values(cells, at)
        return RowKinds(
            self._is_marked, marked["export"], marked["credit"], marked["cancelled"], problems
        )

    def _apply(self, cells: Cells, at: int, marked: dict[str, Array]) -> list[Problem]:
        title, column = cells.layout.header[at], as_text(cells.batch.cells[at])
        cells.reject_errors(column, title)
        stated, problems = cells.layout.stated_meanings(title), []
        for value, meaning in _meanings(cells.layout, title, column.cat.categories).items():
            if meaning != "skip" and meaning not in marked:
                continue
            rows = (column == value).to_numpy() & cells.verdicts.is_kept
            if meaning == "skip":
                kind = reading.LEFT_OUT if plain(value) in stated else reading.NOT_ELECTRICITY
                finding = kind(column=title, value=value, in_unit=_in_unit(cells, rows))
                cells.verdicts.set_aside(rows, finding, title)
            elif rows.any():
                marked[str(meaning)] |= rows
                problems += self._cannot_mark(cells, title, value, str(meaning))
        return problems

    def _cannot_mark(self, cells: Cells, title: str, value: str, meaning: str) -> list[Problem]:
        if not self._is_marked:
            finding = reading.LATE_ROW_KIND(
                column=title,
                value=value,
                meaning_option=meaning_option(title, value, meaning),
                ignore_option=ignore_option(cells.layout.source, title),
            )
        elif meaning == "credit" and not cells.layout.has("kwh"):
            finding = reading.CREDITS_WITHOUT_KWH(column=title, value=value)
        else:
            return []
        return [Problem(finding, title, "meanings", (value,))]

    def _unknown_values(self, cells: Cells, at: int) -> list[Problem]:
        title, column = cells.layout.header[at], as_text(cells.batch.cells[at])
        if plain(title) in columns_in(cells.layout.source.where):
            return []
        is_kept, seen = cells.verdicts.is_kept, self._values_seen[at]
        is_filled = column.notna().to_numpy()
        seen |= {*column[is_kept & is_filled].unique(), *[""] * bool((is_kept & ~is_filled).any())}
        meanings = _meanings(cells.layout, title, pd.Index(sorted(seen - {""})))
        unknown = tuple(value for value, meaning in meanings.items() if meaning is None)
        # One value throughout tells no rows apart.
        if not unknown or len(seen) == 1:
            return []
        finding = reading.UNKNOWN_ROW_KIND(
            column=title,
            unknown=quoted(unknown),
            values=quoted(sorted(seen)),
            meaning_option=meaning_option(title, unknown[0], "use"),
            ignore_option=ignore_option(cells.layout.source, title),
        )
        return [Problem(finding, title, "meanings", unknown)]


def _in_unit(cells: Cells, rows: Array) -> str:
    if not cells.layout.has("unit") or not rows.any():
        return ""
    unit = unit_named(str(cells.raw("unit")[rows].iloc[0]))
    return f", in {unit}" if unit else ""


def _says_row_kind(cells: Cells, at: int) -> bool:
    """Whether a column says what kind each row is, to judge by its header and its values."""
    title, column = cells.layout.header[at], cells.batch.cells[at]
    words = plain(title)
    if cells.layout.stated_meanings(title):
        return True
    if bill_words.ABOUT_SOMETHING_ELSE.search(words) or MONEY.search(title):
        return False
    if bill_words.CANCELLATION.search(words):
        return True
    if not has_few_values(column):
        return False
    values = as_text(column).cat.categories
    if any(map(bill_words.names_only_a_row_kind, values)):
        return True
    names_a_kind = any(map(bill_words.names_a_row_kind, values))
    if bill_words.DESCRIBES_A_READ.search(words):
        return names_a_kind
    if bill_words.MARKS_ROWS.search(words):
        return True
    may_mark = bool(bill_words.MAY_MARK_ROWS.fullmatch(words))
    if may_mark and (names_a_kind or "skip" in map(bill_words.meaning_of, values)):
        return True
    return (may_mark or names_a_kind) and _changes_within_a_customer(cells, column)


def _changes_within_a_customer(cells: Cells, column: pd.Series) -> bool:
    id_column, is_kept = cells.layout.table.id_column, cells.verdicts.is_kept
    if not cells.layout.has(id_column):
        return False
    return bool((column[is_kept].groupby(cells.raw(id_column)[is_kept]).nunique() > 1).any())


def _meanings(layout: Layout, title: str, values: pd.Index) -> dict[str, str | None]:
    stated = layout.stated_meanings(title)
    return {value: stated.get(plain(value)) or bill_words.meaning_of(value) for value in values}

"""Unread columns that mark what a row is: its status, document type, fuel or direction.

Every value of such a column is understood, or the file is refused with the option that says.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.settings.sources import Source, setting
from metersift.sources import bill_words
from metersift.sources.cells import Cells
from metersift.sources.grid import as_text, each_spelling
from metersift.sources.headers import MONEY
from metersift.sources.layout_problems import or_ignore, unsettled
from metersift.sources.problems import Problem, quoted
from metersift.sources.screening import columns_in
from metersift.sources.words import plain, unit_named

MOST_VALUES = 30


@dataclass(frozen=True)
class Marks:
    """Which rows are what, and whether the file has a column that can say so."""

    is_marked: bool
    is_export: Array
    is_credit: Array
    is_cancelled: Array
    problems: list[Problem]

    @property
    def is_plain_use(self) -> Array:
        return ~(self.is_export | self.is_credit | self.is_cancelled)


def stated_meanings(source: Source, title: str) -> dict[str, str]:
    """What the user says that a column's values mean, by their `plain` form."""
    return {
        plain(value): meaning
        for name, values in source.meanings.items()
        if plain(name) == plain(title)
        for value, meaning in values.items()
    }


def meaning_option(title: str, value: str, meaning: str) -> str:
    name, word = (plain(text).replace(" ", "_") for text in (title, value))
    return setting(f"meanings.{name}.{word}", meaning)


def has_few_values(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return len(column.cat.categories) <= MOST_VALUES
    return column.dtype.kind == "f" and column.nunique() <= MOST_VALUES


@dataclass
class Markers:
    """Follows one file, batch by batch. A column that has marked rows once is always read."""

    source: Source
    id_column: str
    _values_seen: dict[int, set[str]] = field(default_factory=dict)
    _is_marked: bool | None = None

    def read(self, cells: Cells) -> Marks:
        """Leave out the rows of other fuels, and mark the rest."""
        band = [] if cells.layout.channels else cells.layout.positions("band")
        for at in (*unsettled(cells.layout, self.source), *band):
            if at not in self._values_seen and self._marks_rows(cells, at):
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
        return Marks(
            self._is_marked, marked["export"], marked["credit"], marked["cancelled"], problems
        )

    def _marks_rows(self, cells: Cells, at: int) -> bool:
        title, column = cells.layout.header[at], cells.batch.cells[at]
        words = plain(title)
        if stated_meanings(self.source, title):
            return True
        if bill_words.ABOUT_SOMETHING_ELSE.search(words) or MONEY.search(title):
            return False
        if bill_words.CANCELLATION.search(words):
            return True
        if not has_few_values(column):
            return False
        values = as_text(column).cat.categories
        if any(map(bill_words.is_telling_anywhere, values)):
            return True
        is_telling = any(map(bill_words.is_telling, values))
        if bill_words.DESCRIBES_A_READ.search(words):
            return is_telling
        if bill_words.MARKS_ROWS.search(words):
            return True
        may_mark = bool(bill_words.MAY_MARK_ROWS.fullmatch(words))
        if may_mark and (is_telling or "skip" in map(bill_words.meaning_of, values)):
            return True
        return (may_mark or is_telling) and self._changes_within_a_customer(cells, column)

    def _changes_within_a_customer(self, cells: Cells, column: pd.Series) -> bool:
        if not cells.layout.has(self.id_column):
            return False
        is_kept = cells.verdicts.is_kept
        by_customer = column[is_kept].groupby(cells.raw(self.id_column)[is_kept])
        return bool((by_customer.nunique() > 1).any())

    def _meanings(self, title: str, values: pd.Index) -> dict[str, str | None]:
        stated = stated_meanings(self.source, title)
        return {value: stated.get(plain(value)) or bill_words.meaning_of(value) for value in values}

    def _apply(self, cells: Cells, at: int, marked: dict[str, Array]) -> list[Problem]:
        title, column = cells.layout.header[at], as_text(cells.batch.cells[at])
        stated, problems = stated_meanings(self.source, title), []
        for value, meaning in self._meanings(title, column.cat.categories).items():
            if meaning != "skip" and meaning not in marked:
                continue
            rows = (column == value).to_numpy() & cells.verdicts.is_kept
            if meaning == "skip":
                code = "left_out" if plain(value) in stated else "not_electricity"
                reason = f"'{title}' is '{value}'{_in_unit(cells, rows)}"
                cells.verdicts.filter(rows, code, reason, title)
            elif rows.any():
                marked[str(meaning)] |= rows
                problems += self._cannot_mark(cells, title, value, str(meaning))
        return problems

    def _cannot_mark(self, cells: Cells, title: str, value: str, meaning: str) -> list[Problem]:
        if not self._is_marked:
            cause = f"Far down the file, column '{title}' starts to mark rows as '{value}'."
            remedy = f"Confirm it: {meaning_option(title, value, meaning)}. {or_ignore(title)}"
        elif meaning == "credit" and not cells.layout.has("kwh"):
            cause = f"Column '{title}' marks credits ('{value}'), but no column holds their kWh."
            remedy = "Export the kWh too, or leave out the credits and the bills that they cancel."
        else:
            return []
        return [Problem("unread_column", cause, remedy, title, "meanings", (value,))]

    def _unknown_values(self, cells: Cells, at: int) -> list[Problem]:
        title, column = cells.layout.header[at], as_text(cells.batch.cells[at])
        if plain(title) in columns_in(self.source.where):
            return []
        is_kept, seen = cells.verdicts.is_kept, self._values_seen[at]
        is_filled = each_spelling(column, lambda texts: np.ones(len(texts), bool), False)
        seen |= {*column[is_kept & is_filled].unique(), *[""] * bool((is_kept & ~is_filled).any())}
        meanings = self._meanings(title, pd.Index(sorted(seen - {""})))
        unknown = tuple(value for value, meaning in meanings.items() if meaning is None)
        # One value throughout tells no rows apart.
        if not unknown or len(seen) == 1:
            return []
        return [
            Problem(
                "unread_column",
                f"Column '{title}' may say what a row is, and metersift does not know "
                f"{quoted(unknown)} among its values ({quoted(sorted(seen))}).",
                f"Say what each means, as in {meaning_option(title, unknown[0], 'use')}; "
                f"the others are export, credit, cancelled and skip. {or_ignore(title)}",
                title,
                "meanings",
                unknown,
            )
        ]


def _in_unit(cells: Cells, rows: Array) -> str:
    if not cells.layout.has("unit") or not rows.any():
        return ""
    unit = unit_named(str(cells.raw("unit")[rows].iloc[0]))
    return f", in {unit}" if unit else ""

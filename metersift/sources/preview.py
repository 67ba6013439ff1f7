"""A first look at a file: its header and first rows settle how it is read, or show its problems."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from metersift.common.errors import DataRefusedError
from metersift.settings.sources import Limits, Source
from metersift.sources import value_problems
from metersift.sources.cells import Cells, Spelling
from metersift.sources.clock import TIME_COLUMNS, Clock, clock_of, is_a_row_a_day
from metersift.sources.date_order import BILLS, DAYS
from metersift.sources.delimited import open_delimited
from metersift.sources.grid import Batch, Grid, batch_of_rows
from metersift.sources.header_rows import HeaderFinder
from metersift.sources.layout import layout_of
from metersift.sources.layout_problems import layout_problems
from metersift.sources.markers import Markers
from metersift.sources.parquet import open_parquet
from metersift.sources.problems import Problem
from metersift.sources.rivals import Rivals
from metersift.sources.rows import Verdicts
from metersift.sources.screening import screen
from metersift.sources.spans import batch_with_ends, layout_with_ends, span_column
from metersift.sources.spelling import is_units_row, settled, stated_unit
from metersift.sources.workbook import open_workbook
from metersift.tables import DECLARATIONS, Table

_OPENERS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"), open_workbook),
    **dict.fromkeys((".parquet", ".pq"), open_parquet),
}
_HEAD_CELLS = 2_000_000
_GLANCE_ROWS = 20_000
# What a bill says of itself, and a day of intervals cannot.
_OF_A_BILL = ("band", "is_estimated", "meter_status", "reader_remark", "payment_rating", "known_on")


class Preview:
    """Raises only for a file that cannot be opened or a wrong option; the rest is in `problems`.

    Attributes:
        head: The first batches, whose cells line up with `layout.header`.
        batches: All of them, to be read once.
        clock: How a smart meter's intervals are stamped; None for any other file.
    """

    def __init__(
        self, path: Path, table: Table, source: Source, limits: Limits, allow_empty: bool = False
    ) -> None:
        self.source, self.declaration = source, DECLARATIONS[table]
        self.grid = _open_grid(path, HeaderFinder(table, source, limits))
        self.layout = layout_of(self.grid.header, table, source)
        self.head, rest = _head(self.grid, allow_empty), self.grid.batches
        if (at := span_column(self.layout, self.head[0])) is not None:
            self.layout = layout_with_ends(self.layout, at)
            self.head = [batch_with_ends(batch, at) for batch in self.head]
            rest = (batch_with_ends(batch, at) for batch in rest)
        self.batches: Iterator[Batch] = chain(self.head, rest)
        self.clock: Clock | None = None
        self.problems: list[Problem] = []

        self.has_units_row = is_units_row(self.head[0], self.layout, self.declaration)
        self.spelling = Spelling(
            source.decimal,
            source.date_order,
            source.swap_day_and_month,
            "kwh",
            path,
            source.timezone,
        )
        if self.declaration.is_metered:
            self.layout = value_problems.as_the_values_show(self.layout, self.head[0], source)
            self._look_for_intervals()
        unit = stated_unit(self.head[0], self.layout, self.declaration, source, self.grid.titles)
        if isinstance(unit, Problem):
            self.problems.append(unit)
        else:
            self.spelling = replace(self.spelling, unit=unit)
        self.problems += self.settle_spelling(self.head)
        if self.declaration.is_metered:
            self._look_at_bills()
        is_dated_by_its_start = self.clock is not None or self.layout.is_daily
        self.problems[:0] = [
            problem
            for problem in layout_problems(self.layout, table, source)
            if not (
                is_dated_by_its_start and problem.option in ("columns.period_end", "columns.days")
            )
        ]

    def settle_spelling(self, batches: Sequence[Batch]) -> list[Problem]:
        rhythm = DAYS if self.clock or self.layout.is_daily else BILLS
        self.spelling, problems = settled(
            self.spelling,
            batches,
            self.layout,
            self.declaration,
            self.grid.is_comma_separated,
            rhythm if self.declaration.is_metered else None,
        )
        return problems

    def screened(self, batch: Batch, is_first: bool) -> Cells:
        """A batch's cells, with a verdict on the rows that are not data."""
        cells = Cells(batch, self.layout, self.spelling, Verdicts(len(batch.lines)))
        if is_first and self.has_units_row:
            is_units = np.arange(len(batch.lines)) == 0
            cells.verdicts.filter(is_units, "units_row", "the row names the units")
        screen(cells, self.source.where, self.declaration.id_column)
        return cells

    def rivals(self, rows: int) -> Rivals:
        id_column = self.declaration.id_column
        return Rivals(self.layout, self.source, id_column, rows, self.clock is not None)

    def _glance(self, rows: int = _GLANCE_ROWS) -> Cells:
        return self.screened(self.head[0].take(slice(rows)), is_first=True)

    def _look_for_intervals(self) -> None:
        self.clock = clock_of(self._glance(), self.source, self.declaration.id_column)
        self.layout = self.layout.without(
            "timestamp", *(_OF_A_BILL if self.clock else TIME_COLUMNS)
        )

    def _look_at_bills(self) -> None:
        cells, id_column = self._glance(), self.declaration.id_column
        if not self.clock and is_a_row_a_day(self._glance(), id_column):
            self.layout = replace(self.layout, is_daily=True)
        marks = Markers(self.source, id_column).read(cells)
        rivals = self.rivals(0)
        rivals.add(cells, marks.is_plain_use)
        may_have_bands = not (
            self.clock or self.layout.has("band") or "band" in self.source.columns
        )
        if may_have_bands and (at := rivals.band_column()) is not None:
            self.layout = self.layout.with_columns(band=(at,))
            self._look_at_bills()
            return
        self.problems += marks.problems
        named = {problem.column for problem in marks.problems}
        self.problems += [each for each in rivals.judgement()[0] if each.column not in named]
        if not self.clock and not self.layout.is_daily:
            self.problems += value_problems.value_problems(cells, self.source)


def _open_grid(path: Path, finder: HeaderFinder) -> Grid:
    open_grid = _OPENERS.get(path.suffix.lower(), open_delimited)
    grid = open_grid(path, finder.source, finder.limits, finder)
    finder.require_within_limit(grid.header)
    return replace(grid, header=[name.strip() for name in grid.header])


def _head(grid: Grid, allow_empty: bool) -> list[Batch]:
    head: list[Batch] = []
    for batch in grid.batches:
        head.append(batch)
        if sum(each.cells.size for each in head) >= _HEAD_CELLS:
            break
    if not head and not allow_empty:
        raise DataRefusedError("It has a header and no rows.", "Export it again.")
    return head or [batch_of_rows([], np.zeros(0, int), len(grid.header))]

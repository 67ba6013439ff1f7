"""How a file is read, worked out from its header and first rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from metersift.common.errors import DataRefusedError
from metersift.findings import reading
from metersift.settings.sources import Limits, Source
from metersift.sources.bills.column_checks import (
    corrected_by_values,
    is_a_row_a_day,
    value_problems,
)
from metersift.sources.bills.repeated_periods import RepeatedPeriods
from metersift.sources.bills.reshaping import batch_with_ends, layout_with_ends, span_column
from metersift.sources.bills.row_kinds import RowKindColumns
from metersift.sources.doubts import doubts_about, doubts_about_scale
from metersift.sources.formats.delimited import open_delimited
from metersift.sources.formats.grid import Batch, Grid, batch_of_rows
from metersift.sources.formats.parquet import open_parquet
from metersift.sources.formats.workbook import open_workbook
from metersift.sources.headers.channels import MEASURES
from metersift.sources.headers.finder import HeaderFinder
from metersift.sources.headers.layout import layout_of
from metersift.sources.headers.problems import layout_problems
from metersift.sources.headers.wide import intervals_a_day
from metersift.sources.intervals.timestamps import TIME_COLUMNS, Timestamps, find_timestamps
from metersift.sources.problems import Problem
from metersift.sources.row_states import leave_out_void_rows
from metersift.sources.rows import Verdicts
from metersift.sources.values.cells import Cells, Notation
from metersift.sources.values.coordinates import with_unnamed_coordinates
from metersift.sources.values.dates import BILL_SPACING, DAY_SPACING
from metersift.sources.values.filters import filter_rows, without_guards
from metersift.sources.values.money import unclear_scales
from metersift.sources.values.notation import (
    energy_columns,
    is_units_row,
    settle_notation,
    stated_unit,
    with_own_units,
)
from metersift.sources.values.outcomes import with_outcome_left_blank
from metersift.tables import Table

_OPENERS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"), open_workbook),
    **dict.fromkeys((".parquet", ".pq"), open_parquet),
}
_HEAD_CELLS = 2_000_000
_FIRST_ROWS = 20_000
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
# What a bill says of itself, and a day of intervals cannot.
_OF_A_BILL = ("band", "is_estimated", "meter_status", "reader_remark", "payment_rating", "known_on")


class Preview:
    """A file's layout and notation, as far as its first rows show them.

    It raises only for a file that cannot be opened or a wrong option. The rest is in `problems`.

    Attributes:
        head: The first batches, whose cells line up with `layout.header`.
        batches: All of them, to be read once.
        timestamps: How a smart meter's intervals are stamped; None for any other file.
    """

    def __init__(
        self, path: Path, table: Table, source: Source, limits: Limits, allow_empty: bool = False
    ) -> None:
        self.source, self._file_name = source, path.name
        self.grid = _open_grid(path, HeaderFinder(table, source, limits))
        self.layout = layout_of(self.grid.header, table, source)
        rest: Iterator[Batch] = map(without_guards, self.grid.batches)
        self.head = _head(rest, len(self.grid.header), allow_empty)
        if (at := span_column(self.layout, self.head[0])) is not None:
            self.layout = layout_with_ends(self.layout, at)
            self.head = [batch_with_ends(batch, at) for batch in self.head]
            rest = (batch_with_ends(batch, at) for batch in rest)
        self.batches: Iterator[Batch] = chain(self.head, rest)
        self.timestamps: Timestamps | None = None
        self.problems: list[Problem] = []

        self._has_units_row = is_units_row(self.head[0], self.layout)
        self.notation = Notation(source.decimal, source.date_order)
        if self.layout.table.is_metered:
            self.layout = corrected_by_values(self.layout, self.head[0])
            self.timestamps = find_timestamps(self._first_rows())
            unused = _OF_A_BILL if self.timestamps else TIME_COLUMNS
            self.layout = self.layout.without("timestamp", *unused)
        else:
            self.layout = with_unnamed_coordinates(self.layout, self.head[0])
            self.layout = with_outcome_left_blank(self.layout, self.head[0])
        hours = self._interval_hours()
        self.notation = replace(self.notation, interval_hours=hours)
        self.notation = with_own_units(self.notation, self.head[0], self.layout)
        unit = stated_unit(self.head[0], self.layout, self.grid.titles, may_be_power=hours > 0)
        if isinstance(unit, Problem):
            self.problems.append(unit)
        else:
            self.notation = replace(self.notation, unit=unit)
        self.problems += unclear_scales(self.layout, self.grid.titles)
        self.problems += self.settle_notation(self.head)
        if self.layout.table.is_metered:
            self._look_at_bills()
        cells = self._first_rows()
        if self.layout.table.is_of_happenings:
            self.problems += leave_out_void_rows(cells)
        self.problems += doubts_about(cells)
        is_dated_by_its_start = self.timestamps is not None or self.layout.is_daily
        needless = ("columns.period_end", "columns.days") if is_dated_by_its_start else ()
        self.problems[:0] = [p for p in layout_problems(self.layout) if p.option not in needless]
        # A column's header and its values may raise the same doubt.
        self.problems = list(dict.fromkeys(self.problems))

    def settle_notation(self, batches: Sequence[Batch]) -> list[Problem]:
        """Update `notation` from these batches. Returns what they leave in doubt."""
        spacing = DAY_SPACING if self.timestamps or self.layout.is_daily else BILL_SPACING
        self.notation, problems = settle_notation(
            self.notation,
            batches,
            self.layout,
            self.grid.is_comma_separated,
            spacing if self.layout.table.is_metered else None,
        )
        return problems

    def doubts_in(self, cells: Cells) -> list[Problem]:
        """What a batch leaves in doubt that the first rows did not show. It passes no verdict."""
        if cells.batch is self.head[0] and len(cells.batch.lines) <= _FIRST_ROWS:
            return []
        return list(dict.fromkeys(doubts_about_scale(cells.take(slice(None)))))

    def cells_of(self, batch: Batch, is_first: bool) -> Cells:
        """A batch's cells, with a verdict on the rows that are not data."""
        rows = len(batch.lines)
        cells = Cells(batch, self.layout, self.notation, Verdicts(rows), self._file_name)
        if is_first and self._has_units_row:
            cells.verdicts.set_aside(np.arange(rows) == 0, reading.UNITS_ROW())
        filter_rows(cells)
        return cells

    def _interval_hours(self) -> float:
        """Above 0 only for a substation's log, which may give each interval's power."""
        layout = self.layout
        if layout.table.name != "supply" or not layout.has("kwh"):
            return 0
        if layout.is_interval_columns:
            return 24 / intervals_a_day(layout.columns["kwh"])
        if not self.timestamps or not layout.has("asset_id"):
            return 0
        # One factor turns power into energy only if every asset is logged at the same step.
        cells, step = self._first_rows(), self.timestamps.step_minutes
        stamps = pd.DataFrame(
            {"id": cells.raw("asset_id"), "at": self.timestamps.times(cells).minutes}
        )
        gaps = stamps.drop_duplicates().sort_values("at").groupby("id")["at"].agg(_usual_gap)
        return step / 60 if (gaps.dropna() == step).all() else 0

    def _first_rows(self) -> Cells:
        return self.cells_of(self.head[0].take(slice(_FIRST_ROWS)), is_first=True)

    def _look_at_bills(self) -> None:
        cells = self._first_rows()
        if not self.timestamps and is_a_row_a_day(self._first_rows()):
            self.layout = replace(self.layout, is_daily=True)
        kinds = RowKindColumns().read(cells)
        repeats = RepeatedPeriods(self.layout, has_intervals=self.timestamps is not None)
        repeats.add(cells, kinds.is_plain_use)
        is_band_settled = self.layout.has("band") or "band" in self.layout.source.columns
        if not (self.timestamps or is_band_settled) and (at := repeats.band_column()) is not None:
            self.layout = self.layout.with_columns(band=(at,))
            self._look_at_bills()
            return
        self.problems += kinds.problems
        named = {problem.column for problem in kinds.problems}
        self.problems += [each for each in repeats.judgement()[0] if each.column not in named]
        if not self.timestamps and not self.layout.is_daily:
            self.problems += value_problems(cells)


def _usual_gap(minutes: pd.Series) -> float:
    return float(minutes.diff().median())


def _open_grid(path: Path, finder: HeaderFinder) -> Grid:
    if not path.stat().st_size:
        raise DataRefusedError("The file is empty.", "Export it again.")
    open_grid = _OPENERS.get(path.suffix.lower(), open_delimited)
    grid = open_grid(path, finder)
    finder.require_within_limit(grid.header)
    return replace(grid, header=[name.strip() for name in grid.header])


def _head(batches: Iterator[Batch], width: int, allow_empty: bool) -> list[Batch]:
    head: list[Batch] = []
    for batch in batches:
        head.append(batch)
        if sum(each.cells.size for each in head) >= _HEAD_CELLS:
            break
    if not head and not allow_empty:
        raise DataRefusedError("It has a header and no rows.", "Export it again.")
    return head or [batch_of_rows([], np.zeros(0, int), width)]


def summary_of(preview: Preview) -> dict[str, str]:
    """How the file is read, as labels and values to show to a person."""
    layout, notation, timestamps = preview.layout, preview.notation, preview.timestamps
    facts = {"format": preview.grid.description}
    facts |= {ours: layout.title(ours) for ours in (*layout.columns, *layout.fixed)}
    for channel in layout.channels[1:]:
        for ours in filter(channel.columns.__contains__, MEASURES):
            name = channel.band if channel.direction == "import" else f"export {channel.band}"
            titles = (layout.header[at] for at in channel.columns[ours])
            facts[f"{ours}, {name.strip()}"] = " + ".join(titles)
    if layout.months:
        first, last = (layout.header[at] for at in (min(layout.months), max(layout.months)))
        facts["one column a month"] = f"{first} to {last}"
    if timestamps:
        edge = "end" if timestamps.marks_end else "start"
        stamps = f"stamped at their {edge}, summed" if layout.has("kwh") else "one read kept"
        facts["intervals"] = f"{timestamps.step_minutes} minutes, {stamps} by day"
        facts["time zone"] = layout.source.timezone or "as written"
    if layout.is_daily:
        facts["intervals"] = "a row is the day that it names"
    if energy_columns(layout) and not layout.has("unit"):
        facts["unit"] = notation.unit
    facts |= {f"unit of {ours}": unit for ours, unit in notation.own_units.items()}
    if notation.decimal:
        facts["numbers"] = f"decimal {notation.decimal}"
    if notation.date_order:
        facts["dates"] = _ORDER_NAMES[notation.date_order]
    if others := ", ".join(layout.header[at] for at in layout.unused):
        facts["attributes" if layout.table.keeps_attributes else "not used"] = others
    return facts

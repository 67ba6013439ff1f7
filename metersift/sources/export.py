"""An export opened for reading: how it was understood, and its rows in batches."""

import csv
import lzma
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import union_categoricals
from python_calamine import CalamineError

from metersift.common.arrays import Array, numbers
from metersift.common.errors import DataRefusedError, MetersiftError, UsageError
from metersift.common.findings import Finding
from metersift.settings.sources import Limits, Source, setting
from metersift.sources.cells import Cells, Spelling, Verdict, Verdicts
from metersift.sources.dates import date_order
from metersift.sources.delimited import open_delimited
from metersift.sources.grid import Batch, Grid, batch_of_rows
from metersift.sources.layout import Layout, header_score, layout_of, require_columns
from metersift.sources.numbers import decimal_mark, without_unit
from metersift.sources.parquet import open_parquet
from metersift.sources.screening import screen
from metersift.sources.spans import batch_with_ends, layout_with_ends, span_column
from metersift.sources.typed import typed_rows
from metersift.sources.wide import month_by_month
from metersift.sources.words import KWH_A_UNIT, unit_named
from metersift.sources.workbook import open_workbook
from metersift.tables import COLUMNS, DECLARATIONS, Table

_OPENERS = dict.fromkeys(
    (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"), open_workbook
) | dict.fromkeys((".parquet", ".pq"), open_parquet)
_HEAD_CELLS = 2_000_000
_DAMAGE = (
    *(pa.ArrowException, CalamineError, csv.Error, EOFError, OSError),
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError),
)


@dataclass(frozen=True)
class Rows:
    """Typed rows, the cells that they came from, and the verdict on those that do not count."""

    typed: pd.DataFrame
    batch: Batch
    verdicts: Verdicts
    layout: Layout

    @property
    def rows_read(self) -> int:
        return len(self.batch.lines)

    @property
    def kwh(self) -> Array:
        return numbers(self.typed, "kwh")

    def values(self, of: Verdict | str, rows: Array) -> list[str]:
        return [""] * len(rows)


class Export:
    """Opening reads the header and the first rows, which mostly settle how values are spelt."""

    def __init__(
        self,
        path: Path,
        table: Table,
        source: Source,
        limits: Limits,
        allow_empty: bool = False,
        scratch: Path | None = None,
    ) -> None:
        self.findings: list[Finding] = []
        self.path, self.table, self.source = path, table, source
        self._declaration = DECLARATIONS[table]
        with self._naming_the_file():
            self._grid = _open_grid(path, table, source, limits)
            head = _head(self._grid.batches)
            if not head and not allow_empty:
                raise DataRefusedError("It has a header and no rows.", "Export it again.")
            head = head or [batch_of_rows([], np.zeros(0, int), len(self._grid.header))]
            self.layout = layout_of(self._grid.header, table, source)
            rest = self._grid.batches
            if (at := span_column(self.layout, head[0])) is not None:
                self.layout = layout_with_ends(self.layout, at)
                head = [batch_with_ends(batch, at) for batch in head]
                rest = (batch_with_ends(batch, at) for batch in rest)
            self._has_units_row = _is_units_row(head[0], self.layout)
            unit = self._stated_unit(head[0])
            require_columns(self.layout, table)
            self._spelling = Spelling(
                source.decimal, source.date_order, source.swap_day_and_month, unit, path
            )
            self._settle_spelling(head)
            self._batches = chain(head, rest)

    @property
    def estimated_rows(self) -> int:
        return self._grid.estimated_rows * max(len(self.layout.months), 1)

    @property
    def understanding(self) -> dict[str, str]:
        """How the file was read, for people."""
        layout = self.layout
        facts = {"format": self._grid.description}
        facts |= {ours: layout.title(ours) for ours in (*layout.columns, *layout.fixed)}
        if layout.months:
            first, *_, last = (layout.header[at] for at in [*layout.months, max(layout.months)])
            facts["one column a month"] = f"{first} to {last}"
        if _energy_columns(layout) and not layout.has("unit"):
            facts["unit"] = self._spelling.unit
        if decimal := self._spelling.decimal:
            facts["numbers"] = f"decimal {decimal}"
        if order := self._spelling.date_order:
            facts["dates"] = {"dmy": "day", "mdy": "month", "ymd": "year"}[order] + " first"
        if others := ", ".join(layout.header[at] for at in layout.unused):
            facts["attributes" if self._declaration.keeps_attributes else "not used"] = others
        return facts

    def __iter__(self) -> Iterator[Rows]:
        with self._naming_the_file():
            for number, batch in enumerate(self._batches):
                self._settle_spelling([batch])
                cells = Cells(batch, self.layout, self._spelling, Verdicts(len(batch.lines)))
                if number == 0 and self._has_units_row:
                    is_first = np.arange(len(batch.lines)) == 0
                    cells.verdicts.filter(is_first, "units_row", "the row names the units")
                screen(cells, self.source.where, self._declaration)
                for part in month_by_month(cells) if self.layout.months else [cells]:
                    yield Rows(
                        typed_rows(part, self.table, self.source), batch, part.verdicts, part.layout
                    )

    def _stated_unit(self, first: Batch) -> str:
        """The unit given as an option, in the header, in a row under it, or in a title above."""
        if self.source.unit and not unit_named(self.source.unit):
            raise UsageError(f"'{self.source.unit}' is not a unit.", "Use kWh, Wh, MWh or kBtu.")
        columns, positions = self.layout.columns, _energy_columns(self.layout)
        places = [str(first.cells[at].iloc[0]) for at in positions if self._has_units_row]
        places += [self.layout.header[at] for at in positions]
        # One option goes to all the files of an ingest, and a title may be about any column.
        if self._declaration.is_metered:
            titles = [title for title in self._grid.titles if unit_named(title) in KWH_A_UNIT]
            places = [self.source.unit or "", *places, *titles]
        unit = next(filter(None, map(unit_named, places)), "kwh")
        if self.layout.has("unit") and "unit" in columns:
            units = {unit_named(str(text)) for text in first.cells[columns["unit"][0]].unique()}
            if len(units - {None}) == 1 and not units & set(KWH_A_UNIT):
                unit = str((units - {None}).pop())
        if unit not in KWH_A_UNIT:
            raise DataRefusedError(
                f"Its use is in {unit}, which is not a unit of electric energy.",
                "metersift reads electricity in kWh, Wh, MWh or kBtu.",
            )
        return unit

    def _settle_spelling(self, batches: Sequence[Batch]) -> None:
        kinds = COLUMNS[self.table] | {"month": "date", "inspected_on": "date"}
        if self.layout.has("period_end"):
            del kinds["month"]
        numeric, dated = (
            [
                at
                for ours in kinds
                if kinds[ours] == kind
                for at in self.layout.columns.get(ours, ())
            ]
            for kind in ("number", "date")
        )
        decimal, order = self._spelling.decimal, self._spelling.date_order
        if not decimal:
            columns = self._text_columns(batches, [*numeric, *self.layout.months])
            spellings = {
                header: without_unit(column.cat.categories, self._spelling.unit)
                for header, column in columns.items()
            }
            decimal = decimal_mark(spellings, self._grid.is_comma_separated)
        order = order or date_order(
            self._text_columns(batches, dated), self._declaration.is_metered
        )
        self._spelling = replace(self._spelling, decimal=decimal, date_order=order)

    def _text_columns(self, batches: Sequence[Batch], positions: list[int]) -> dict[str, pd.Series]:
        return {
            self.layout.header[at]: pd.Series(union_categoricals([b.cells[at] for b in batches]))
            for at in positions
            if batches[0].cells[at].dtype == "category"
        }

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except MetersiftError as error:
            raise type(error)(f"{self.path.name}: {error.cause}", error.remedy) from None
        except UnicodeError:
            raise DataRefusedError(
                f"{self.path.name} is not in one encoding throughout.",
                f"Save it as UTF-8, or name its encoding: {setting('encoding', 'cp1252')}.",
            ) from None
        except _DAMAGE as error:
            raise DataRefusedError(
                f"{self.path.name} is damaged, or not what its extension says ({error}).",
                "Export it again.",
            ) from None


def _open_grid(path: Path, table: Table, source: Source, limits: Limits) -> Grid:
    def score(row: Sequence[str]) -> int:
        if len(row) > limits.columns:
            raise DataRefusedError(
                f"It has {len(row):,} columns, over the limit of {limits.columns:,}.",
                "Leave some out, or raise limits.columns.",
            )
        return header_score(row, table, source)

    grid = _OPENERS.get(path.suffix.lower(), open_delimited)(path, source, limits, score)
    score(grid.header)
    return replace(grid, header=[name.strip() for name in grid.header])


def _energy_columns(layout: Layout) -> list[int]:
    named = (layout.columns.get(ours) for ours in ("kwh", "register_end", "recovered_kwh"))
    return list(layout.months) or list(next(filter(None, named), ()))


def _is_units_row(first: Batch, layout: Layout) -> bool:
    """A first row with a unit and no digit in it, such as ',,(MWh)'."""
    if not (len(first.lines) and (_energy_columns(layout) or layout.has("unit"))):
        return False
    texts = [str(cell) for cell in first.cells.iloc[0].dropna()]
    return any(map(unit_named, texts)) and not any(
        c.isdigit() for c in "".join(texts).replace("m3", "")
    )


def _head(batches: Iterator[Batch]) -> list[Batch]:
    head: list[Batch] = []
    while sum(batch.cells.size for batch in head) < _HEAD_CELLS and (batch := next(batches, None)):
        head.append(batch)
    return head

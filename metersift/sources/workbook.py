"""Spreadsheets. Sheets that share a header, such as one a zone or a year, are read as one table."""

import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from metersift.common.errors import DataRefusedError, UsageError, did_you_mean
from metersift.settings.sources import Limits, Source
from metersift.sources.grid import (
    HEADER_SEARCH_ROWS,
    Batch,
    Grid,
    HeaderScore,
    batch_of_rows,
    find_header,
)
from metersift.sources.numbers import TYPED_NUMBER
from metersift.sources.words import plain

_MOST_CELLS = 100_000_000


@dataclass(frozen=True)
class _Table:
    sheet: CalamineSheet
    top: list[list[str]]
    header_at: int
    known_columns: int

    @property
    def header(self) -> list[str]:
        return self.top[self.header_at]

    @property
    def names(self) -> list[str]:
        return [plain(name) for name in self.header if name]


def open_workbook(path: Path, source: Source, limits: Limits, score: HeaderScore) -> Grid:
    _refuse_if_huge(path, limits)
    with path.open("rb") as stream:
        workbook = CalamineWorkbook.from_filelike(stream)
    tables = []
    for name in _sheet_names(workbook, source.sheet):
        sheet = workbook.get_sheet_by_name(name)
        if sheet.total_height * sheet.total_width > _MOST_CELLS:
            raise DataRefusedError(f"Sheet '{name}' is too large to read.", "Save it as CSV.")
        if any(map(any, top := _rows(sheet, HEADER_SEARCH_ROWS))):
            at, (known_columns, _) = find_header(top, score)
            tables.append(_Table(sheet, top, at, known_columns))
    if not tables:
        raise DataRefusedError("The workbook is empty.", "Export it again.")
    best = max(tables, key=lambda table: table.known_columns)
    # Another sheet as good as the best one holds data that must not be dropped unnoticed.
    tables = [table for table in tables if table.known_columns >= min(best.known_columns, 3)]
    names = ", ".join(f"'{table.sheet.name}'" for table in tables)
    if any(table.names != best.names for table in tables):
        raise DataRefusedError(
            f"Sheets {names} hold different tables.", "Choose with --sheet NAME."
        )
    return Grid(
        best.header,
        _batches(tables, best.header),
        f"workbook, sheet {names}, header on row {best.header_at + 1}",
        estimated_rows=sum(table.sheet.height for table in tables),
        titles=[cell for row in best.top[: best.header_at] for cell in row if cell],
    )


def _refuse_if_huge(path: Path, limits: Limits) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > limits.workbook_unpacked_gb * 1e9:
            raise DataRefusedError(
                f"The workbook unpacks to more than {limits.workbook_unpacked_gb:g} GB.",
                "Save it as CSV, or raise limits.workbook_unpacked_gb.",
            )


def _sheet_names(workbook: CalamineWorkbook, wanted: str | None) -> list[str]:
    if wanted is None:
        return [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    if names := [name for name in workbook.sheet_names if name.casefold() == wanted.casefold()]:
        return names
    raise UsageError(f"There is no sheet '{wanted}'.", did_you_mean(wanted, workbook.sheet_names))


def _rows(sheet: CalamineSheet, count: int | None = None) -> list[list[str]]:
    return [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False, nrows=count)]


def _text(cell: object) -> str:
    if isinstance(cell, float):
        if cell.is_integer():
            return str(int(cell))
        return np.format_float_positional(cell) + TYPED_NUMBER
    return f"{cell:%Y-%m-%d}" if isinstance(cell, date) else str(cell).strip()


def _batches(tables: list[_Table], header: list[str]) -> Iterator[Batch]:
    for table in tables:
        rows = _rows(table.sheet)[table.header_at + 1 :]
        if table.header != header:
            theirs = iter(at for at, name in enumerate(table.header) if name)
            order = [next(theirs) if name else None for name in header]
            rows = [["" if at is None else row[at] for at in order] for row in rows]
        if rows:
            lines = np.arange(len(rows)) + table.header_at + 2
            yield batch_of_rows(rows, lines, len(header), table.sheet.name)

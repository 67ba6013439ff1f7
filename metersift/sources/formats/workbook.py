"""Spreadsheets. Sheets that hold one table, such as one a zone or a year, are read together."""

import posixpath
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time
from io import BytesIO
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring, iterparse

import numpy as np
from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetVisibleEnum

from metersift.common.errors import DataRefusedError, UsageError, did_you_mean
from metersift.settings.sources import Limits, setting
from metersift.sources.formats.grid import TYPED_NUMBER, Batch, Grid, batch_of_rows, number_text
from metersift.sources.headers.finder import SEARCHED_ROWS, Header, HeaderFinder
from metersift.sources.words import plain
from metersift.tables import DECLARATIONS

_SHEET_COLUMN = "(sheet)"
_MOST_CELLS = 100_000_000
_EXCEL_ROW_LIMITS = (65_536, 1_048_576)
# A column's plain name, and how many columns before it have the same.
_Name = tuple[str, int]
_UNCALCULATED = "#UNCALCULATED!"
_ERROR_OR_FORMULA = re.compile(rb"""t=["']e["']|<(\w+:)?f[ >/]""")


@dataclass(frozen=True)
class _Table:
    sheet: CalamineSheet
    header: Header

    @property
    def positions(self) -> dict[_Name, int]:
        seen: Counter[str] = Counter()
        positions = {}
        for at, name in enumerate(map(plain, self.header.names)):
            positions[name, seen[name]] = at
            seen[name] += 1
        return positions


def open_workbook(path: Path, finder: HeaderFinder) -> Grid:
    tables = _tables_in(_loaded(path, finder.limits), finder)
    best = max(tables, key=lambda table: table.header.known_columns)
    # Another sheet as good as the best one holds data that must not be dropped unnoticed.
    enough = min(best.header.known_columns, 3)
    tables = [table for table in tables if table.header.known_columns >= enough]
    sheets = ", ".join(f"'{table.sheet.name}'" for table in tables)
    if not _is_one_table(tables, finder):
        raise DataRefusedError(
            f"Sheets {sheets} hold different tables.", "Choose with --sheet NAME."
        )
    if not finder.source.allow_full_sheet:
        _refuse_if_cut(tables)

    columns: dict[_Name, str] = {}
    for table in (best, *tables):
        for name, at in table.positions.items():
            columns.setdefault(name, table.header.names[at])
    # A sheet's name, such as 'Gas' or 'Export', may say what its bills mean, as a column would.
    names_sheets = len(tables) > 1 and DECLARATIONS[finder.table].is_metered
    return Grid(
        [*columns.values(), *[_SHEET_COLUMN] * names_sheets],
        _batches(path, tables, list(columns), names_sheets),
        f"workbook, sheet {sheets}, header on row {best.header.last_row + 1}",
        estimated_rows=sum(table.sheet.height for table in tables),
        titles=best.header.titles,
    )


def _loaded(path: Path, limits: Limits) -> CalamineWorkbook:
    if sum(part.file_size for part in _parts(path)) > limits.workbook_unpacked_gb * 1e9:
        raise DataRefusedError(
            f"The workbook unpacks to more than {limits.workbook_unpacked_gb:g} GB.",
            "Save it as CSV, or raise limits.workbook_unpacked_gb.",
        )
    try:
        with path.open("rb") as stream:
            return CalamineWorkbook.from_filelike(stream)
    except PasswordError:
        raise DataRefusedError("The workbook needs a password.", "Save it without one.") from None


def _parts(path: Path) -> list[zipfile.ZipInfo]:
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        return archive.infolist()


def _tables_in(workbook: CalamineWorkbook, finder: HeaderFinder) -> list[_Table]:
    tables = []
    for name in _sheet_names(workbook, finder.source.sheet):
        sheet = workbook.get_sheet_by_name(name)
        if sheet.total_height * sheet.total_width > _MOST_CELLS:
            raise DataRefusedError(f"Sheet '{name}' is too large to read.", "Save it as CSV.")
        if any(map(any, top := _rows(sheet, SEARCHED_ROWS))):
            tables.append(_Table(sheet, finder.find(top)))
    if not tables:
        raise DataRefusedError("The workbook is empty.", "Export it again.")
    return tables


def _sheet_names(workbook: CalamineWorkbook, wanted: str | None) -> list[str]:
    if wanted is None:
        return [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    if names := [name for name in workbook.sheet_names if name.casefold() == wanted.casefold()]:
        return names
    raise UsageError(f"There is no sheet '{wanted}'.", did_you_mean(wanted, workbook.sheet_names))


def _is_one_table(tables: list[_Table], finder: HeaderFinder) -> bool:
    """Whether the sheets share most of their columns, and those alone make the table."""
    names = [{name for name in table.positions if name[0]} for table in tables]
    shared = set.intersection(*names)
    if all(each == shared for each in names):
        return True
    first = tables[0]
    titles = [first.header.names[at] for name, at in first.positions.items() if name in shared]
    return 2 * len(shared) > min(map(len, names)) and finder.is_complete(titles)


def _refuse_if_cut(tables: list[_Table]) -> None:
    for sheet in (table.sheet for table in tables):
        if sheet.end and (rows := sheet.end[0] + 1) in _EXCEL_ROW_LIMITS:
            raise DataRefusedError(
                f"Sheet '{sheet.name}' ends at Excel's limit of {rows:,} rows, so it was "
                "probably cut.",
                f"Export it as CSV. If it is whole: {setting('allow_full_sheet', 'true')}.",
            )


def _rows(sheet: CalamineSheet, count: int | None = None) -> list[list[str]]:
    return [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False, nrows=count)]


def _text(cell: object) -> str:
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return number_text(float(cell)) + ("" if float(cell).is_integer() else TYPED_NUMBER)
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell).strip()


def _rows_with_errors(path: Path, sheet: CalamineSheet) -> list[list[str]]:
    rows = _rows(sheet)
    if any(part.filename == "xl/workbook.xml" for part in _parts(path)):
        with zipfile.ZipFile(path) as archive:
            for row, column, text in _error_cells(archive, sheet.name):
                if row < len(rows) and column < len(rows[row]):
                    rows[row][column] = text
    return rows


def _batches(
    path: Path, tables: list[_Table], columns: list[_Name], names_sheets: bool
) -> Iterator[Batch]:
    for table in tables:
        first_row, sheet = table.header.last_row + 1, table.sheet.name
        order = [table.positions.get(name) for name in columns]
        rows = [
            ["" if at is None else row[at] for at in order] + [sheet] * (names_sheets and any(row))
            for row in _rows_with_errors(path, table.sheet)[first_row:]
        ]
        if rows:
            lines = np.arange(len(rows)) + first_row + 1
            yield batch_of_rows(rows, lines, len(columns) + names_sheets, sheet)


def _error_cells(archive: zipfile.ZipFile, sheet_name: str) -> Iterator[tuple[int, int, str]]:
    """The row, column and text of each error or uncalculated formula. Calamine shows neither."""
    content = archive.read(_part_of(archive, sheet_name))
    if not _ERROR_OR_FORMULA.search(content):
        return
    row = -1
    for _, element in iterparse(BytesIO(content)):
        if not element.tag.endswith("}row"):
            continue
        row, column = int(element.get("r", row + 2)) - 1, -1
        for cell in element:
            column = _column_of(cell.get("r", "")) if cell.get("r") else column + 1
            if text := _error_in(cell):
                yield row, column, text
        element.clear()


def _error_in(cell: Element) -> str | None:
    value = cell.findtext("{*}v")
    if cell.get("t") == "e":
        return value or _UNCALCULATED
    gives_empty_text = cell.get("t") == "str" and value is not None
    if cell.find("{*}f") is not None and not value and not gives_empty_text:
        return _UNCALCULATED
    return None


def _column_of(reference: str) -> int:
    number = 0
    for letter in filter(str.isalpha, reference):
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


def _part_of(archive: zipfile.ZipFile, sheet_name: str) -> str:
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    sheet = next(each for each in sheets if each.get("name") == sheet_name)
    link = next(value for name, value in sheet.items() if name.endswith("}id"))
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.get("Target", "") for each in links if each.get("Id") == link)
    return posixpath.join("xl", target).lstrip("/")

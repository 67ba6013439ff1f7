"""Spreadsheets. Sheets that hold one table, such as one a zone or a year, are read together."""

import zipfile
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from metersift.common.errors import DataRefusedError, UsageError, did_you_mean
from metersift.settings.sources import setting
from metersift.sources.formats.grid import BATCH_CELLS, Batch, Grid, batch_of_rows
from metersift.sources.formats.ods import ods_sheets
from metersift.sources.formats.sheet import FilledRow, Sheet
from metersift.sources.formats.xls import xls_sheets
from metersift.sources.formats.xlsx import xlsx_sheets
from metersift.sources.headers.finder import SEARCHED_ROWS, Header, HeaderFinder
from metersift.sources.headers.layout import layout_of
from metersift.sources.words import plain
from metersift.tables import DECLARATIONS

_SHEET_COLUMN = "(sheet)"
_MOST_CELLS = 100_000_000
_EXCEL_ROW_LIMITS = (65_536, 1_048_576)
# A column's plain name, and how many columns before it have the same.
_Name = tuple[str, int]


@dataclass(frozen=True)
class _Table:
    """`columns` are those of the sheet that hold anything; the header names each."""

    sheet: Sheet
    columns: list[int]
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
    tables = [
        _table_in(sheet, finder)
        for sheet in _sheets(path, finder)
        if min(sheet.rows, default=SEARCHED_ROWS) < SEARCHED_ROWS
    ]
    if not tables:
        raise DataRefusedError("The workbook is empty.", "Export it again.")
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
        _batches(tables, list(columns), names_sheets, finder),
        f"workbook, sheet {sheets}, header on row {best.header.last_row + 1}",
        estimated_rows=sum(len(table.sheet.rows) for table in tables),
        titles=best.header.titles,
    )


def _sheets(path: Path, finder: HeaderFinder) -> Iterator[Sheet]:
    """The sheets to read. The content tells the format, since exports are often misnamed."""
    choose = partial(_sheet_names, finder.source.sheet)
    with path.open("rb") as stream:
        if stream.read(2) != b"PK":
            return xls_sheets(path, choose)
    with zipfile.ZipFile(path) as archive:
        sizes = {part.filename: part.file_size for part in archive.infolist()}
    if sum(sizes.values()) > (limit := finder.limits.workbook_unpacked_gb) * 1e9:
        raise DataRefusedError(
            f"The workbook unpacks to more than {limit:g} GB.",
            "Save it as CSV, or raise limits.workbook_unpacked_gb.",
        )
    if "xl/workbook.xml" in sizes:
        return xlsx_sheets(path, choose)
    if sizes.keys() >= {"content.xml", "META-INF/manifest.xml"}:
        return ods_sheets(path, choose)
    raise DataRefusedError("It is not an xlsx, xls or ods workbook.", "Save it as xlsx or CSV.")


def _sheet_names(wanted: str | None, is_visible: dict[str, bool]) -> list[str]:
    if wanted is None:
        return [name for name in is_visible if is_visible[name]]
    if names := [name for name in is_visible if name.casefold() == wanted.casefold()]:
        return names
    raise UsageError(f"There is no sheet '{wanted}'.", did_you_mean(wanted, is_visible))


def _table_in(sheet: Sheet, finder: HeaderFinder) -> _Table:
    if sum(map(len, sheet.rows.values())) > _MOST_CELLS:
        raise DataRefusedError(f"Sheet '{sheet.name}' is too large to read.", "Save it as CSV.")
    columns = sorted(set().union(*sheet.rows.values()))
    top = range(min(max(sheet.rows) + 1, SEARCHED_ROWS))
    rows = [[sheet.rows.get(row, {}).get(at, "") for at in columns] for row in top]
    return _Table(sheet, columns, finder.find(rows))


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
        if (rows := max(sheet.rows) + 1) in _EXCEL_ROW_LIMITS:
            raise DataRefusedError(
                f"Sheet '{sheet.name}' ends at Excel's limit of {rows:,} rows, so it was "
                "probably cut.",
                f"Export it as CSV. If it is whole: {setting('allow_full_sheet', 'true')}.",
            )


def _batches(
    tables: list[_Table], columns: list[_Name], names_sheets: bool, finder: HeaderFinder
) -> Iterator[Batch]:
    for table in tables:
        rows, sheet, positions = (
            _rows_below_header(table, finder),
            table.sheet.name,
            table.positions,
        )
        order = [table.columns[positions[name]] if name in positions else -1 for name in columns]
        numbers, step = list(rows), BATCH_CELLS // len(columns) + 1
        for first in range(0, len(numbers), step):
            own = numbers[first : first + step]
            cells = [[rows[n].get(at, "") for at in order] + [sheet] * names_sheets for n in own]
            yield batch_of_rows(cells, np.array(own) + 1, len(columns) + names_sheets, sheet)


def _rows_below_header(table: _Table, finder: HeaderFinder) -> dict[int, FilledRow]:
    """The rows, with each merged cell's value in all the cells that it covers."""
    rows = {n: row for n, row in table.sheet.rows.items() if n > table.header.last_row}
    numbers = list(rows)
    fillable = _fillable_columns(table, finder) if table.sheet.merged else []
    for down, across in table.sheet.merged:
        if not (value := rows.get(down.start, {}).get(across.start)):
            continue
        covered = {at: value for at in fillable if at in across}
        for n in numbers[bisect_left(numbers, down.start) : bisect_left(numbers, down.stop)]:
            # A row with nothing beside the merged cell is a note or a heading.
            if any(at not in across for at in rows[n]):
                rows[n] = rows[n] | covered
    return rows


def _fillable_columns(table: _Table, finder: HeaderFinder) -> list[int]:
    """The named columns but for energy and money, which a merged cell holds only once."""
    names = table.header.names
    layout = layout_of(names, finder.table, finder.source)
    amounts = set(layout.months)
    for ours, column in layout.table.columns.items():
        if column.quantity in ("energy", "money"):
            amounts.update(layout.columns.get(ours, ()))
    return [column for at, column in enumerate(table.columns) if names[at] and at not in amounts]

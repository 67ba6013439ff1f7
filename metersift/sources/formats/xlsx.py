"""The sheets of an xlsx workbook. Calamine reads the values, and the XML says what it hides."""

import posixpath
import re
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from python_calamine import CalamineWorkbook, SheetVisibleEnum

from metersift.sources.formats.sheet import (
    UNCALCULATED,
    FilledRow,
    Sheet,
    SheetChoice,
    filled_rows,
)

_ERROR_OR_FORMULA = re.compile(rb"""t=["']e["']|<(\w+:)?f[ >/]""")
_CELL_COLUMN = re.compile(rb"""\br=["']([A-Z]{1,3})\d""")
_CELL_ROW = re.compile(rb"""\br=["'][A-Z]*(\d+)""")
_MERGED = re.compile(rb"""mergeCell ref=["']([A-Z]+)(\d+):([A-Z]+)(\d+)""")
_MOST_GAPS_A_CELL = 10


def xlsx_sheets(path: Path, choose: SheetChoice) -> Iterator[Sheet]:
    with ZipFile(path) as archive, path.open("rb") as stream:
        book = CalamineWorkbook.from_filelike(stream)
        visible = {s.name: s.visible == SheetVisibleEnum.Visible for s in book.sheets_metadata}
        for name in choose(visible):
            xml = archive.read(_part_of(archive, name))
            if _is_mostly_gaps(xml):
                rows = _rows_one_by_one(path, name)
            else:
                rows = filled_rows(book.get_sheet_by_name(name).to_python(skip_empty_area=False))
            for row, column, text in _error_cells(xml):
                rows.setdefault(row, {})[column] = text
            merged = [
                (range(int(top) - 1, int(bottom)), range(_column_of(left), _column_of(right) + 1))
                for left, top, right, bottom in _MERGED.findall(xml)
            ]
            yield Sheet(name, dict(sorted(rows.items())), merged)


def _is_mostly_gaps(xml: bytes) -> bool:
    """Calamine is several times faster, but holds the whole rectangle up to the farthest cell."""
    columns = _CELL_COLUMN.findall(xml)
    width = max(map(_column_of, set(columns)), default=0) + 1
    height = max(map(int, set(_CELL_ROW.findall(xml))), default=0)
    return width * height > _MOST_GAPS_A_CELL * len(columns) + 100_000


def _rows_one_by_one(path: Path, name: str) -> dict[int, FilledRow]:
    from openpyxl import load_workbook

    with path.open("rb") as stream:
        sheet = load_workbook(stream, read_only=True, data_only=True)[name]
        sheet.reset_dimensions()
        return filled_rows(sheet.values)


def _error_cells(xml: bytes) -> Iterator[tuple[int, int, str]]:
    """The row, column and text of each error or uncalculated formula."""
    if not _ERROR_OR_FORMULA.search(xml):
        return
    row = -1
    for _, element in iterparse(BytesIO(xml)):
        if not element.tag.endswith("}row"):
            continue
        row, column = int(element.get("r", row + 2)) - 1, -1
        for cell in element:
            column = _column_of(cell.get("r", "").encode()) if cell.get("r") else column + 1
            if text := _error_in(cell):
                yield row, column, text
        element.clear()


def _error_in(cell: Element) -> str | None:
    value = cell.findtext("{*}v")
    if cell.get("t") == "e":
        return value or UNCALCULATED
    gives_empty_text = cell.get("t") == "str" and value is not None
    if cell.find("{*}f") is not None and not value and not gives_empty_text:
        return UNCALCULATED
    return None


def _column_of(reference: bytes) -> int:
    number = 0
    for letter in reference.rstrip(b"0123456789"):
        number = number * 26 + letter - ord("A") + 1
    return number - 1


def _part_of(archive: ZipFile, sheet_name: str) -> str:
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    sheet = next(each for each in sheets if each.get("name") == sheet_name)
    link = next(value for name, value in sheet.items() if name.endswith("}id"))
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.get("Target", "") for each in links if each.get("Id") == link)
    return posixpath.join("xl", target).lstrip("/")

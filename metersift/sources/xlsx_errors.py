"""An xlsx sheet's error cells and uncalculated formulas, which Calamine gives as empty cells."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from io import BytesIO
from xml.etree.ElementTree import Element, fromstring, iterparse

UNCALCULATED = "#UNCALCULATED!"
_ERROR_OR_FORMULA = re.compile(rb"""t=["']e["']|<(\w+:)?f[ >/]""")


def error_cells(archive: zipfile.ZipFile, sheet_name: str) -> Iterator[tuple[int, int, str]]:
    """The row and column of each, from 0, and its text."""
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
        return value or UNCALCULATED
    gives_empty_text = cell.get("t") == "str" and value is not None
    if cell.find("{*}f") is not None and not value and not gives_empty_text:
        return UNCALCULATED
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

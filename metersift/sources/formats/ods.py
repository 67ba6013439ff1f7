"""The sheets of an OpenDocument spreadsheet. Calamine shows neither its errors nor its merges."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from metersift.common.errors import DataRefusedError
from metersift.sources.formats.sheet import (
    UNCALCULATED,
    FilledRow,
    Sheet,
    SheetChoice,
    needs_password,
    text_of,
)

_TABLE, _OFFICE, _STYLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("table", "office", "style", "text")
)
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_SPACES = (f"{_TEXT}s", f"{_TEXT}tab", f"{_TEXT}line-break")
# A few bytes can repeat a filled cell without end. No spreadsheet is larger than this.
_MOST_ROWS, _MOST_COLUMNS = 2**20, 2**14


def ods_sheets(path: Path, choose: SheetChoice) -> Iterator[Sheet]:
    sheets, visible, hidden_styles = {}, {}, set()
    rows: dict[int, FilledRow] = {}
    merged: list[tuple[range, range]] = []
    top = 0
    with ZipFile(path) as archive:
        if b"encryption-data" in archive.read("META-INF/manifest.xml"):
            raise needs_password()
        for _, element in iterparse(archive.open("content.xml")):
            if element.tag == f"{_TABLE}table-row":
                height = _count(element, "rows-repeated")
                if row := _row(element, top, merged):
                    rows |= dict.fromkeys(_within(_MOST_ROWS, top, height), row)
                top += height
                element.clear()
            elif element.tag == f"{_TABLE}table":
                name = element.get(f"{_TABLE}name", "")
                sheets[name] = Sheet(name, rows, merged)
                visible[name] = element.get(f"{_TABLE}style-name") not in hidden_styles
                rows, merged, top = {}, [], 0
            elif element.tag == f"{_STYLE}style" and element.findall(
                f"*[@{_TABLE}display='false']"
            ):
                hidden_styles.add(element.get(f"{_STYLE}name"))
    return map(sheets.__getitem__, choose(visible))


def _row(element: Element, top: int, merged: list[tuple[range, range]]) -> FilledRow:
    """The row's filled cells. The areas that they span are added to `merged`."""
    row: FilledRow = {}
    left = 0
    for cell in element:
        repeats = _count(cell, "columns-repeated")
        if text := _text(cell):
            columns = _within(_MOST_COLUMNS, left, repeats)
            row |= dict.fromkeys(columns, text)
            height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
            if height * width > 1:
                merged += [(range(top, top + height), range(at, at + width)) for at in columns]
        left += repeats
    return row


def _text(cell: Element) -> str:
    kind = cell.get(f"{_OFFICE}value-type")
    shown = "\n".join(map(_shown, cell.iterfind(f"{_TEXT}p"))).strip()
    is_formula = f"{_TABLE}formula" in cell.attrib
    if cell.get(_CALC_TYPE) == "error" or (is_formula and re.fullmatch(r"#\D.*|Err:\d+", shown)):
        return shown if shown.startswith("#") else "#VALUE!"
    if value := cell.get(f"{_OFFICE}value"):
        return text_of(float(value))
    if value := cell.get(f"{_OFFICE}date-value"):
        return value.removesuffix("T00:00:00").replace("T", " ")
    if value := cell.get(f"{_OFFICE}time-value"):
        return re.sub(r"PT(\d+)H(\d+)M(\d+).*", r"\1:\2:\3", value)
    if is_formula and kind is None and not len(cell):
        return UNCALCULATED
    return cell.get(f"{_OFFICE}{kind}-value", shown).strip()


def _shown(text: Element) -> str:
    """A paragraph's text. Tabs, line breaks and runs of spaces are empty elements in it."""
    inner = (f"{_shown(part)}{part.tail or ''}" for part in text)
    return (text.text or "") + "".join(inner) + " " * (text.tag in _SPACES)


def _count(element: Element, of: str) -> int:
    return int(element.get(f"{_TABLE}number-{of}", 1))


def _within(limit: int, first: int, count: int) -> range:
    if first + count > limit:
        raise DataRefusedError("A sheet is too large to read.", "Save it as CSV.")
    return range(first, first + count)

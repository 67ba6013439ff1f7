"""A spreadsheet's sheet as its filled cells, whichever format it was saved in."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, time

from metersift.common.errors import DataRefusedError
from metersift.sources.formats.grid import typed_number

# Stands for a formula that was saved without its value.
UNCALCULATED = "#UNCALCULATED!"
# By column, counted from 0.
FilledRow = dict[int, str]
# Given the names of the sheets and whether each is visible, the names of those to read.
SheetChoice = Callable[[dict[str, bool]], list[str]]


@dataclass(frozen=True)
class Sheet:
    """`rows` are in order and counted from 0. A merged area is its rows and its columns."""

    name: str
    rows: dict[int, FilledRow]
    merged: list[tuple[range, range]]


def filled_rows(rows: Iterable[Iterable[object]]) -> dict[int, FilledRow]:
    """Rows of values as text, without the empty cells and rows."""
    filled = (
        {at: text for at, cell in enumerate(row) if cell is not None and (text := text_of(cell))}
        for row in rows
    )
    return {number: row for number, row in enumerate(filled) if row}


def text_of(cell: object) -> str:
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return typed_number(float(cell))
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell).strip()


def needs_password() -> DataRefusedError:
    return DataRefusedError("The workbook needs a password.", "Save it without one.")

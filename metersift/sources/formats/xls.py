"""The sheets of a workbook in Excel's old format."""

import struct
from collections.abc import Iterator
from io import StringIO
from pathlib import Path

import xlrd

from metersift.common.errors import DataRefusedError
from metersift.sources.formats.sheet import Sheet, SheetChoice, filled_rows, needs_password

_DAMAGE = (xlrd.XLRDError, xlrd.compdoc.CompDocError, struct.error, LookupError, AssertionError)
# An xlsx with a password is kept in the old format's container, under this name.
_ENCRYPTED_XLSX = "EncryptedPackage".encode("utf-16-le")
_DAYS_TO_THE_YEAR_9000 = 2_590_000


def xls_sheets(path: Path, choose: SheetChoice) -> Iterator[Sheet]:
    content = path.read_bytes()
    try:
        book = xlrd.open_workbook(
            file_contents=content, logfile=StringIO(), formatting_info=True, ragged_rows=True
        )
    except _DAMAGE as error:
        if "encrypted" in str(error) or _ENCRYPTED_XLSX in content:
            raise needs_password() from None
        raise DataRefusedError(
            "It is damaged, or not what its extension says.", "Export it again."
        ) from None
    for name in choose({each.name: not each.visibility for each in book.sheets()}):
        sheet = book.sheet_by_name(name)
        values = ([_value(cell, book.datemode) for cell in row] for row in sheet.get_rows())
        merged = [(range(*area[:2]), range(*area[2:])) for area in sheet.merged_cells]
        yield Sheet(name, filled_rows(values), merged)


def _value(cell: xlrd.sheet.Cell, datemode: int) -> object:
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return xlrd.error_text_from_code.get(cell.value, "#VALUE!")
    if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < _DAYS_TO_THE_YEAR_9000:
        moment = xlrd.xldate_as_datetime(cell.value, datemode)
        return moment.time() if cell.value < 1 else moment
    return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value

"""What xlsx, xls and ods hold beside plain values: errors, merged cells and gaps."""

import io
import multiprocessing
import tracemalloc
import zipfile
from concurrent.futures import ProcessPoolExecutor
from datetime import date, datetime, time
from xml.sax.saxutils import escape

import openpyxl
import pytest
import xlwt

from metersift.common.errors import DataRefusedError
from metersift.settings import default_settings
from metersift.settings.sources import Source
from metersift.sources.formats.grid import as_written
from metersift.sources.formats.workbook import open_workbook
from metersift.sources.headers.finder import HeaderFinder

ERRORS = {"#N/A": 0x2A, "#DIV/0!": 0x07}


def xlsx(cells, merged):
    book = openpyxl.Workbook()
    for (row, column), value in cells.items():
        book.active.cell(row + 1, column + 1, value)
    for top, bottom, left, right in merged:
        book.active.merge_cells(None, top + 1, left + 1, bottom + 1, right + 1)
    book.save(file := io.BytesIO())
    return file.getvalue()


def xls(cells, merged):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet", cell_overwrite_ok=True)
    for area in merged:
        sheet.merge(*area)
    for (row, column), value in cells.items():
        if value in ERRORS:
            sheet.row(row).set_cell_error(column, ERRORS[value])
        elif isinstance(value, date | time):
            sheet.write(row, column, value, xlwt.easyxf(num_format_str="YYYY-MM-DD hh:mm"))
        else:
            sheet.write(row, column, value)
    book.save(file := io.BytesIO())
    return file.getvalue()


def ods_cell(value):
    """Its attributes, as LibreOffice writes them."""
    if value in ERRORS:
        return (
            'table:formula="of:=NA()" o:value-type="string" o:string-value="" c:value-type="error"'
        )
    if isinstance(value, bool):
        return f'o:value-type="boolean" o:boolean-value="{str(value).lower()}"'
    if isinstance(value, time):
        return f'o:value-type="time" o:time-value="{value:PT%HH%MM%SS}"'
    if isinstance(value, date):
        return f'o:value-type="date" o:date-value="{value.isoformat()}"'
    is_text = isinstance(value, str)
    return 'o:value-type="string"' if is_text else f'o:value-type="float" o:value="{value}"'


def ods(cells, merged):
    spans = {
        (top, left): f'table:number-rows-spanned="{bottom - top + 1}" '
        f'table:number-columns-spanned="{right - left + 1}"'
        for top, bottom, left, right in merged
    }
    xml, next_row = "", 0
    for row in sorted({row for row, _ in cells}):
        if gap := row - next_row:
            xml += f'<table:table-row table:number-rows-repeated="{gap}"/>'
        xml, next_row, next_column = f"{xml}<table:table-row>", row + 1, 0
        for column in sorted(column for own, column in cells if own == row):
            if gap := column - next_column:
                xml += f'<table:table-cell table:number-columns-repeated="{gap}"/>'
            value, next_column = cells[row, column], column + 1
            xml += f"<table:table-cell {ods_cell(value)} {spans.get((row, column), '')}>"
            xml += f"<text:p>{escape(str(value))}</text:p></table:table-cell>"
        xml += "</table:table-row>"
    oasis = "urn:oasis:names:tc:opendocument:xmlns"
    content = f"""<o:document-content xmlns:o="{oasis}:office:1.0" xmlns:text="{oasis}:text:1.0"
        xmlns:table="{oasis}:table:1.0"
        xmlns:c="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"><o:body>
        <o:spreadsheet><table:table table:name="Sheet">{xml}</table:table></o:spreadsheet>
        </o:body></o:document-content>"""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", content)
    return file.getvalue()


def lines_in(path):
    """By line, the cells that a workbook gives to the cell readers."""
    grid = open_workbook(path, HeaderFinder("readings", Source(), default_settings().limits))
    return {
        line: row
        for batch in grid.batches
        for line, *row in zip(
            batch.lines, *(as_written(batch.cells[at]) for at in batch.cells), strict=True
        )
    }


@pytest.fixture(params=[xlsx, xls, ods])
def cells_read(request, tmp_path):
    def lines_of(rows, merged=(), stray=(), read=lines_in):
        cells = {(r, c): v for r, row in enumerate(rows) for c, v in enumerate(row) if v != ""}
        path = tmp_path / f"a.{request.param.__name__}"
        path.write_bytes(request.param(cells | dict(stray), merged))
        return read(path)

    lines_of.format = request.param.__name__
    return lines_of


def test_every_kind_of_value_reads_alike_and_an_error_is_its_text(cells_read):
    rows = [
        ["id", "date", "kwh", "multiplier", "time"],
        ["Muñoz & Co", date(2025, 1, 31), 1.5, "#N/A", time(13, 30)],
        [731, datetime(2025, 2, 28, 6, 15), "#DIV/0!", 40, ""],
    ]
    assert cells_read(rows) == {
        2: ["Muñoz & Co", "2025-01-31", "1.5", "#N/A", "13:30:00"],
        3: ["731", "2025-02-28 06:15:00", "#DIV/0!", "40", ""],
    }


def test_a_merged_cell_fills_its_rows_but_its_energy_counts_once(cells_read):
    rows = [
        ["id", "meter", "month", "kwh", "multiplier"],
        ["A", "M1", "2025-01", 100, 40],
        ["", "M2", "", "", ""],
        ["Read on site", "", "", "", ""],
    ]
    merged = [(1, 2, at, at) for at in (0, 2, 3, 4)] + [(3, 3, 0, 4)]
    assert cells_read(rows, merged) == {
        2: ["A", "M1", "2025-01", "100", "40"],
        3: ["A", "M2", "2025-01", "", "40"],
        4: ["Read on site", "", "", "", ""],
    }


def test_a_merged_heading_still_spans_its_columns(cells_read):
    rows = [
        ["id", "month", "Consumption", ""],
        ["", "", "Peak", "Off-peak"],
        ["A", "2025-01", 1, 2],
    ]
    merged = [(0, 1, 0, 0), (0, 1, 1, 1), (0, 0, 2, 3)]
    assert cells_read(rows, merged) == {3: ["A", "2025-01", "1", "2"]}


def lines_and_peak(path):
    tracemalloc.start()
    return lines_in(path), tracemalloc.get_traced_memory()[1]


def measured_apart(path):
    """Tracing memory can crash a process that has other threads, such as a server's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(lines_and_peak, path).result()


def test_a_stray_cell_far_away_costs_one_cell(cells_read):
    far = (65_000, 255) if cells_read.format == "xls" else (1_000_000, 51)
    rows = [["id", "month", "kwh"], ["A", date(2025, 1, 1), 1.5], ["B", date(2025, 1, 1), "#N/A"]]
    lines, peak = cells_read(rows, stray={far: "x"}, read=measured_apart)
    assert lines == {
        2: ["A", "2025-01-01", "1.5", ""],
        3: ["B", "2025-01-01", "#N/A", ""],
        far[0] + 1: ["", "", "", "x"],
    }
    assert peak < 50e6


@pytest.mark.parametrize("written", [xlsx, xls, ods])
@pytest.mark.parametrize("kept", [0.05, 0.3, 0.5])
def test_a_cut_workbook_is_refused(read, written, kept):
    whole = written({(row, 0): f"A{row}" for row in range(500)}, ())
    with pytest.raises(DataRefusedError, match="damaged"):
        read(whole[: int(kept * len(whole))], "customers", name=f"a.{written.__name__}")


def test_a_format_whose_errors_cannot_be_seen_is_refused(read):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("xl/workbook.bin", "")
    with pytest.raises(DataRefusedError, match="Save it as xlsx or CSV"):
        read(file.getvalue(), name="a.xlsb")

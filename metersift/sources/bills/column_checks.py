"""Checks what a header says of a bill's columns against the values in them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from metersift.findings import reading
from metersift.sources.formats.grid import Batch, as_text, has_few_values
from metersift.sources.headers.layout import Layout
from metersift.sources.problems import Problem, column_option
from metersift.sources.values.cells import Cells
from metersift.sources.words import KWH_A_UNIT, plain, unit_named

# Headers that do not say whether their date starts, ends or names a period.
_PLAIN_DATES = ("date", "fecha", "data", "day", "dia", "timestamp", "datetime", "date time")


def corrected_by_values(layout: Layout, first: Batch) -> Layout:
    """The layout with any column of units taken as the unit, and no 'Register' of mere codes."""
    source = layout.source
    if plain(layout.title("register_end")) == "register" and "register_end" not in source.columns:
        column = first.cells[layout.columns["register_end"][0]]
        if layout.has("kwh") and has_few_values(column) and not _holds_reads(column):
            layout = layout.without("register_end")
    if not layout.has("unit") and "unit" not in source.columns and not source.unit:
        columns = [at for at in layout.unaccounted if _holds_units(first.cells[at])]
        is_in_header = unit_named(layout.title("kwh")) and "kwh" in layout.columns
        if len(columns) == 1 and not is_in_header:
            layout = layout.with_columns(unit=(columns[0],))
    return layout


def _holds_reads(column: pd.Series) -> bool:
    return bool(as_text(column).cat.categories.str.fullmatch(r"[\d,. ]*\d{3}[\d,. e]*").any())


def _holds_units(column: pd.Series) -> bool:
    if not has_few_values(column):
        return False
    words = [plain(value) for value in as_text(column).cat.categories]
    return any(word in KWH_A_UNIT for word in words) and all(map(unit_named, words))


def value_problems(cells: Cells) -> Iterator[Problem]:
    if "period_end" not in cells.layout.source.columns and _has_firsts_of_months(cells):
        title = cells.layout.title("period_end")
        finding = reading.READ_DATE_OR_MONTH(
            column=title,
            read_date_option=column_option("period_end", title),
            month_option=column_option("month", title),
        )
        yield Problem(finding, title, "columns.month")
    if "register_start" not in cells.layout.source.columns and _always_opens_at_zero(cells):
        title = cells.layout.title("register_start")
        option = column_option("register_start", title)
        finding = reading.OPENINGS_ALL_ZERO(column=title, column_option=option)
        yield Problem(finding, title, "columns.register_start")


def _has_firsts_of_months(cells: Cells) -> bool:
    """Whether a bare 'date' holds only firsts: 1 March may close February or name March."""
    layout = cells.layout
    is_settled = any(map(layout.has, ("period_start", "register_end", "days")))
    if is_settled or plain(layout.title("period_end")) not in _PLAIN_DATES:
        return False
    days = pd.Series(cells.date("period_end")).dt.day.dropna()
    return bool(len(days) and (days == 1).all())


def _always_opens_at_zero(cells: Cells) -> bool:
    if cells.layout.has("kwh") or not cells.layout.has("register_start"):
        return False
    openings = cells.number("register_start")
    stated = openings[~np.isnan(openings)]
    return len(stated) > 1 and not stated.any()


def is_a_row_a_day(cells: Cells) -> bool:
    """Whether each row is the energy of the one day that it names."""
    layout, id_column = cells.layout, cells.layout.table.id_column
    dates = list(filter(layout.has, ("period_start", "period_end")))
    if len(dates) != 1 or not layout.has("kwh") or layout.has("days"):
        return False
    if dates == ["period_end"] and plain(layout.title("period_end")) not in _PLAIN_DATES:
        return False
    ids = cells.raw(id_column) if layout.has(id_column) else ""
    days = pd.DataFrame({"id": ids, "day": cells.written_date(dates[0])}).drop_duplicates()
    gaps = days.sort_values("day").groupby("id")["day"].diff().dropna()
    return len(gaps) > 1 and gaps.median() == pd.Timedelta(days=1)

"""A batch of cells converted to typed rows, by the table's declaration."""

import numpy as np
import pandas as pd
import pyarrow as pa

from metersift.common.arrays import Array
from metersift.findings import reading
from metersift.sources.formats.grid import as_text, categorical
from metersift.sources.headers.layout import Layout
from metersift.sources.values.cells import Cells, matching
from metersift.sources.values.coordinates import LARGEST_DEGREES, read_degrees
from metersift.sources.values.outcomes import read_outcomes
from metersift.sources.words import CHOICES, FLAGS
from metersift.tables.inspections import FILLED_IN

TypedColumns = dict[str, pd.Series | Array]
_DIRECTIONS = {"use": "import", "export": "export"}


def convert_rows(cells: Cells) -> pd.DataFrame:
    """The batch as typed rows, row for row; `cells.verdicts` says which of them count."""
    table = cells.layout.table
    if "outcome" in table.columns:
        _set_aside_the_unvisited(cells)
    columns = typed_columns(cells)
    if len(table.subjects) > 1:
        columns |= _one_subject_a_row(columns, cells)
    for ours in columns:
        if table.columns[ours].quantity == "energy":
            columns[ours] = columns[ours] * cells.notation.kwh_a_unit[cells.notation.unit]
    if "latitude" in columns and "longitude" in columns:
        is_placed = (columns["latitude"] != 0) | (columns["longitude"] != 0)
        columns |= {ours: np.where(is_placed, columns[ours], np.nan) for ours in LARGEST_DEGREES}
    if table.keeps_attributes:
        for name, at in cells.layout.attributes.items():
            columns[name] = cells.text_of(cells.batch.cells[at], cells.layout.header[at])
    return as_frame(columns, cells)


def _set_aside_the_unvisited(cells: Cells) -> None:
    """Of the rows with no outcome, only those with a date can be stored."""
    is_filled = {ours: cells.is_filled(ours) for ours in FILLED_IN if cells.layout.has(ours)}
    cells.verdicts.set_aside(~np.any(list(is_filled.values()), axis=0), reading.NOT_VISITED())
    if not is_filled["outcome"].all():
        is_undated = np.isnat(cells.take(slice(None)).date("inspected_on"))
        cells.verdicts.set_aside(is_undated & ~is_filled["outcome"], reading.UNFINISHED_ROW())


def _one_subject_a_row(columns: TypedColumns, cells: Cells) -> TypedColumns:
    """The customer, or else the asset, or else the place. There is always a column of customers."""
    table, rows = cells.layout.table, len(cells.batch.lines)
    subjects: TypedColumns = {table.id_column: categorical(pa.nulls(rows, pa.string()))}
    is_named = np.zeros(rows, bool)
    for ours in filter(columns.__contains__, table.subjects):
        subjects[ours] = names = pd.Series(columns[ours]).mask(is_named)
        is_named |= names.notna().to_numpy()
    return subjects


def typed_columns(cells: Cells, but: tuple[str, ...] = ()) -> TypedColumns:
    """Each of the table's columns that the file has, read as its declaration says."""
    names = filter(cells.layout.has, cells.layout.table.columns)
    return {ours: read_column(cells, ours) for ours in names if ours not in but}


def as_frame(columns: TypedColumns, cells: Cells) -> pd.DataFrame:
    # pandas has no days, and its own way from days to seconds is slow.
    for name, values in columns.items():
        if isinstance(values, np.ndarray) and values.dtype.kind == "M":
            columns[name] = values.astype("datetime64[s]")
    return pd.DataFrame({**columns, "line": cells.batch.lines}, copy=False)


def read_column(cells: Cells, ours: str) -> pd.Series | Array:
    """One of the table's columns, as its declaration says."""
    column = cells.layout.table.columns[ours]
    if ours == "outcome":
        return read_outcomes(cells)
    if column.quantity == "degrees":
        return read_degrees(cells, ours)
    if ours == "meter_read":
        return _meter_reads(cells)
    if column.quantity == "ratio":
        return cells.ratio(ours)
    if column.quantity and ours in cells.notation.own_units:
        return cells.in_stored_unit(ours, column.quantity)
    if column.kind == "flag":
        words = cells.word(ours, FLAGS[ours])
        return (words == "true").astype("boolean").mask(words.isna())
    if column.kind == "word":
        own_words, hint = _own_words(ours, cells.layout)
        return cells.word(ours, CHOICES[ours] | own_words, hint)
    if column.kind == "number":
        return cells.number(ours, is_money=column.quantity == "money")
    return cells.date(ours) if column.kind == "date" else cells.text(ours)


def _meter_reads(cells: Cells) -> Array:
    """A word in place of the read, such as 'illegible', does not cost the visit its outcome."""
    column, title = as_text(cells.raw("meter_read")), cells.layout.title("meter_read")
    reads = cells.take(slice(None)).number("meter_read")
    cells.reject_errors(column, title)
    is_garbled = np.isnan(reads) & matching(column, lambda text: any(map(str.isdigit, text)))
    cells.verdicts.set_aside(is_garbled, reading.NOT_A_NUMBER(column=title), title)
    return reads


def _own_words(ours: str, layout: Layout) -> tuple[dict[str, str], str]:
    """The utility's own words for a column's choices, and how to give more of them."""
    if ours == "direction":
        stated = layout.stated_meanings(layout.title(ours)).items()
        words = {word: _DIRECTIONS[each] for word, each in stated if each in _DIRECTIONS}
        return words, " (see --option meanings.COLUMN.WORD=export)"
    return {}, ""

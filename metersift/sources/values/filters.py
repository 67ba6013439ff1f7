"""Leaves out what is not the table's data: blanks, totals, notes, `--where`, cells' guards."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.common.errors import UsageError
from metersift.findings import reading
from metersift.sources.formats.grid import Batch, as_text, map_texts, replace_texts
from metersift.sources.headers.matching import position_of
from metersift.sources.values.cells import Cells, matching
from metersift.sources.words import TOTALS, plain

_CONDITION = re.compile(r"(.+?)(!?=)(.*)")
_GUARDED = r"^'([-+=@\d].*|[A-Z][^']*|[\w/.-]*\d[\w/.-]*)$"
_NOTE = r"^(?:```|#|\*)|\w[ :]+\w"


def filter_rows(cells: Cells) -> None:
    """Pass a verdict on each row that is not data, or that fails a `--where` condition."""
    frame, verdicts = cells.batch.cells, cells.verdicts
    filled = np.sum([frame[at].notna().to_numpy() for at in frame], axis=0)
    verdicts.set_aside(filled == 0, reading.EMPTY_ROW())
    texts = {at: frame[at] for at in frame if isinstance(frame[at].dtype, pd.CategoricalDtype)}
    table, columns = cells.layout.table, cells.layout.columns
    subjects = [columns[ours][0] for ours in table.subjects if ours in columns] or [0]
    id_at = subjects[0]
    is_nameless = frame[subjects].isna().all(axis="columns").to_numpy()
    is_of_places = columns.get("place") == (id_at,)
    for at, column in texts.items():
        # 'Total Petrol Ltd' is a customer if it has an id of its own.
        holds_ids = at == id_at and not is_of_places
        if holds_ids or is_nameless.any():
            is_total = _contains(column, TOTALS) & (is_nameless | holds_ids)
            verdicts.set_aside(is_total, reading.TOTALS_ROW())
    if id_at in texts:
        is_header = (texts[id_at] == cells.layout.header[id_at]).to_numpy()
        verdicts.set_aside(is_header, reading.REPEATED_HEADER())
    if len(frame.columns) > 1 and (is_lone := filled == 1).any():
        is_note = np.any([_contains(column, _NOTE) for column in texts.values()], axis=0)
        verdicts.set_aside(is_lone & is_note, reading.NOTE_ROW())
    verdicts.set_aside(cells.batch.is_overlong, reading.TOO_MANY_CELLS())
    for condition in cells.layout.source.where:
        verdicts.set_aside(~_meets(cells, condition), reading.WHERE(condition=condition))


def without_guards(batch: Batch) -> Batch:
    """Without the apostrophe that keeps a spreadsheet from altering a cell, as in '0731."""
    cells = batch.cells.copy(deep=False)
    for at in cells.select_dtypes("category"):
        if (texts := cells[at].cat.categories).str.startswith("'").any():
            cells[at] = replace_texts(cells[at], texts.str.replace(_GUARDED, r"\1", regex=True))
    return replace(batch, cells=cells)


def columns_in(where: Sequence[str]) -> set[str]:
    """The `plain` names of the columns that these conditions test."""
    return {plain(match[1]) for match in map(_CONDITION.fullmatch, where) if match}


def _contains(column: pd.Series, pattern: str) -> Array:
    return map_texts(column, lambda texts: texts.str.contains(pattern), False)


def _meets(cells: Cells, condition: str) -> Array:
    if not (match := _CONDITION.fullmatch(condition)):
        raise UsageError(f"'{condition}' is not a condition.", "Write --where 'Column=value'.")
    name, operator, values = match.groups()
    at = position_of(name, cells.layout.header)
    column = as_text(cells.batch.cells[at])
    cells.reject_errors(column, cells.layout.header[at])
    is_listed = matching(column, {plain(value) for value in values.split("|")}.__contains__)
    return is_listed if operator == "=" else ~is_listed

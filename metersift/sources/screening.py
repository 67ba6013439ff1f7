"""Rows that are not the table's data: blanks, totals, notes, and `--where`."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.common.errors import UsageError
from metersift.sources.cells import Cells, matching
from metersift.sources.grid import as_text, each_spelling
from metersift.sources.headers import position_of
from metersift.sources.words import TOTALS, plain

_CONDITION = re.compile(r"(.+?)(!?=)(.*)")
_NOTE = r"^(?:```|#|\*)|\w[ :]+\w"


def screen(cells: Cells, where: Sequence[str], id_column: str) -> None:
    frame, verdicts = cells.batch.cells, cells.verdicts
    filled = np.sum([frame[at].notna().to_numpy() for at in frame], axis=0)
    verdicts.filter(filled == 0, "empty_row", "the row is empty")
    texts = {at: frame[at] for at in frame if isinstance(frame[at].dtype, pd.CategoricalDtype)}
    id_at = cells.layout.columns.get(id_column, (0,))[0]
    is_nameless = frame[id_at].isna().to_numpy()
    for at, column in texts.items():
        # 'Total Petrol Ltd' is a customer if it has an id of its own.
        if at == id_at or is_nameless.any():
            is_total = _contains(column, TOTALS) & (is_nameless | (at == id_at))
            verdicts.filter(is_total, "totals_row", "the row is a total")
    if id_at in texts:
        is_header = (texts[id_at] == cells.layout.header[id_at]).to_numpy()
        verdicts.filter(is_header, "repeated_header", "the row repeats the header")
    if len(frame.columns) > 1 and (is_lone := filled == 1).any():
        is_note = np.any([_contains(column, _NOTE) for column in texts.values()], axis=0)
        verdicts.filter(is_lone & is_note, "note_row", "the row is a note")
    verdicts.quarantine(
        cells.batch.is_overlong, "too_many_cells", "the row has more cells than the header"
    )
    for condition in where:
        verdicts.filter(~_meets(cells, condition), "where", f"the row is not {condition}")


def columns_in(where: Sequence[str]) -> set[str]:
    """The `plain` names of the columns that these conditions test."""
    return {plain(match[1]) for match in map(_CONDITION.fullmatch, where) if match}


def _contains(column: pd.Series, pattern: str) -> Array:
    return each_spelling(column, lambda texts: texts.str.contains(pattern), False)


def _meets(cells: Cells, condition: str) -> Array:
    if not (match := _CONDITION.fullmatch(condition)):
        raise UsageError(f"'{condition}' is not a condition.", "Write --where 'Column=value'.")
    name, operator, values = match.groups()
    column = as_text(cells.batch.cells[position_of(name, cells.layout.header)])
    is_listed = matching(column, {plain(value) for value in values.split("|")}.__contains__)
    return is_listed if operator == "=" else ~is_listed

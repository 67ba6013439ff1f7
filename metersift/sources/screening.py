"""Rows that are not the table's data: blanks, totals, notes, other fuels, and `--where`."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.common.errors import UsageError
from metersift.sources.cells import Cells, as_text, each_spelling, matching
from metersift.sources.layout import position_of
from metersift.sources.words import (
    COMMODITY_HEADERS,
    ELECTRICITY,
    NOT_ELECTRICITY,
    TOTALS,
    header_key,
    plain,
    unit_named,
)
from metersift.tables import Declaration

_MOST_COMMODITIES = 20
_NOTE = r"^(```|#|\*)|\w[ :]+\w"


def screen(cells: Cells, where: Sequence[str], declaration: Declaration) -> None:
    frame, verdicts = cells.batch.cells, cells.verdicts
    filled = np.sum([frame[at].notna().to_numpy() for at in frame], axis=0)
    verdicts.filter(filled == 0, "empty_row", "the row is empty")
    texts = {at: frame[at] for at in frame if isinstance(frame[at].dtype, pd.CategoricalDtype)}
    id_at = cells.layout.columns.get(declaration.id_column, (0,))[0]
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
    if declaration.is_metered:
        _keep_electricity(cells, {at: texts[at] for at in cells.layout.unused if at in texts})


def _contains(column: pd.Series, pattern: str) -> Array:
    return each_spelling(column, lambda texts: texts.str.count(pattern) > 0, False)


def _meets(cells: Cells, condition: str) -> Array:
    if not (match := re.fullmatch(r"(.+?)(!?=)(.*)", condition)):
        raise UsageError(f"'{condition}' is not a condition.", "Write --where 'Column=value'.")
    name, operator, values = match.groups()
    column = as_text(cells.batch.cells[position_of(name, cells.layout.header)])
    is_listed = matching(column, {plain(value) for value in values.split("|")}.__contains__)
    return is_listed if operator == "=" else ~is_listed


def _keep_electricity(cells: Cells, unused: dict[int, pd.Series]) -> None:
    """A column that tells electricity from gas or reactive energy is obeyed, whatever its name."""
    for at, column in unused.items():
        title, kinds = cells.layout.header[at], column.cat.categories
        if len(kinds) > _MOST_COMMODITIES:
            continue
        names_electricity = any(ELECTRICITY.search(plain(kind)) for kind in kinds)
        if names_electricity or header_key(title) in COMMODITY_HEADERS:
            for kind in kinds:
                if NOT_ELECTRICITY.search(plain(kind)) and not ELECTRICITY.search(plain(kind)):
                    reason = f"'{title}' is '{kind}'{_unit_of(cells, column == kind)}"
                    cells.verdicts.filter((column == kind).to_numpy(), "not_electricity", reason)


def _unit_of(cells: Cells, rows: pd.Series) -> str:
    if not cells.layout.has("unit") or not rows.any():
        return ""
    unit = unit_named(str(cells.raw("unit")[rows].iloc[0]))
    return f", in {unit}" if unit else ""

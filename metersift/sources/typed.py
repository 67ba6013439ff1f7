"""A batch of cells to rows of one of the tables."""

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.settings.sources import Source
from metersift.sources.cells import Cells
from metersift.sources.markers import stated_meanings
from metersift.sources.words import CHOICES, FLAGS, KWH_A_UNIT, plain
from metersift.tables import Declaration

Typed = dict[str, pd.Series | Array]
_DIRECTIONS = {"use": "import", "export": "export"}


def typed_rows(cells: Cells, declaration: Declaration, source: Source) -> pd.DataFrame:
    """Every row of the batch; `cells.verdicts` says which of them count."""
    if "outcome" in declaration.columns:
        is_blank = cells.raw("outcome").isna().to_numpy()
        cells.verdicts.filter(is_blank, "not_visited", "the outcome is empty")
    columns = typed_columns(cells, declaration, source)
    for ours in columns:
        if declaration.columns[ours].quantity == "energy":
            columns[ours] = columns[ours] * KWH_A_UNIT[cells.spelling.unit]
    if declaration.keeps_attributes:
        ignored = set(map(plain, source.ignore))
        for name, at in cells.layout.attributes.items():
            if plain(cells.layout.header[at]) not in ignored:
                columns[name] = cells.text_of(cells.batch.cells[at])
    return as_frame(columns, cells)


def typed_columns(
    cells: Cells, declaration: Declaration, source: Source, but: tuple[str, ...] = ()
) -> Typed:
    names = [ours for ours in declaration.columns if cells.layout.has(ours) and ours not in but]
    return {ours: _read(cells, ours, declaration, source) for ours in names}


def as_frame(columns: Typed, cells: Cells) -> pd.DataFrame:
    # pandas has no days, and its own way from days to seconds is slow.
    for name, values in columns.items():
        if isinstance(values, np.ndarray) and values.dtype.kind == "M":
            columns[name] = values.astype("datetime64[s]")
    return pd.DataFrame({**columns, "line": cells.batch.lines}, copy=False)


def _read(cells: Cells, ours: str, declaration: Declaration, source: Source) -> pd.Series | Array:
    column = declaration.columns[ours]
    if ours == declaration.id_column:
        return cells.id(ours)
    if column.kind == "flag":
        words = cells.word(ours, FLAGS[ours])
        return (words == "true").astype("boolean").mask(words.isna())
    if column.kind == "word":
        own_words, hint = _own_words(ours, cells.layout.title(ours), source)
        return cells.word(ours, CHOICES[ours] | own_words, hint)
    if column.kind == "number":
        return cells.number(ours, is_money=column.quantity == "money")
    return cells.date(ours) if column.kind == "date" else cells.text(ours)


def _own_words(ours: str, title: str, source: Source) -> tuple[dict[str, str], str]:
    """The utility's own words for a column's choices, and how to give more of them."""
    if ours == "outcome":
        words: dict[str, str] = {plain(word): each for word, each in source.outcomes.items()}
        return words, " (see --option outcomes.WORD=fraud)"
    if ours == "direction":
        stated = stated_meanings(source, title).items()
        words = {word: _DIRECTIONS[each] for word, each in stated if each in _DIRECTIONS}
        return words, " (see --option meanings.COLUMN.WORD=export)"
    return {}, ""

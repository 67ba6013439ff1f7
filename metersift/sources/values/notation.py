"""A file's unit, decimal mark and order of dates, settled by its cells or named as a problem."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
from pandas.api.types import union_categoricals

from metersift.common.errors import UsageError
from metersift.findings import reading
from metersift.sources.formats.grid import Batch
from metersift.sources.headers.layout import Layout
from metersift.sources.problems import Problem, quoted
from metersift.sources.values.cells import Notation
from metersift.sources.values.dates import Spacing, date_order, without_times
from metersift.sources.values.numbers import decimal_mark, without_currency, without_unit
from metersift.sources.words import KWH_A_UNIT, unit_named

_OTHER_UNIT = re.compile(r"(?i)[(\[].*[)\]]|[kmµ°]?(v|a|w|va|m2?|c|%|°)|deg(rees)?|grados|graus")


def energy_columns(layout: Layout) -> list[int]:
    named = map(layout.positions, ("kwh", "register_end", "recovered_kwh"))
    return next(filter(None, named), [])


def is_units_row(first: Batch, layout: Layout) -> bool:
    """A first row with a unit and no number in it, such as ',,(MWh)'."""
    if not len(first.lines):
        return False
    row = first.cells.iloc[0].dropna().astype("str")
    if any(re.search(r"\d", re.sub(r"\b(m|ft)[23]\b", "", text)) for text in row):
        return False
    if (energy_columns(layout) or layout.has("unit")) and any(map(unit_named, row)):
        return True
    id_at = layout.columns.get(layout.table.id_column, (0,))[0]
    has_id = id_at in row and not re.fullmatch(r"-|[(\[].*[)\]]", row[id_at])
    return not has_id and any(unit_named(text) or _OTHER_UNIT.fullmatch(text) for text in row)


def stated_unit(first: Batch, layout: Layout, titles: Sequence[str]) -> str | Problem:
    """The unit given as an option, in a row under the header, in it, or in a title above."""
    source = layout.source
    if source.unit and not unit_named(source.unit):
        raise UsageError(f"'{source.unit}' is not a unit.", "Use kWh, Wh, MWh or kBtu.")
    positions = energy_columns(layout)
    has_units_row = is_units_row(first, layout)
    under = [str(first.cells[at].iloc[0]) for at in positions if has_units_row]
    headers = [layout.header[at] for at in positions]
    places = [under, headers]
    # One option goes to all the files of an ingest, and a title may be about any column.
    if layout.table.is_metered:
        title = [text for text in titles if unit_named(text) in KWH_A_UNIT][:1]
        places = [[source.unit or ""], *places, title]
    named = ({unit for text in texts if (unit := unit_named(text))} for texts in places)
    units = next(filter(None, named), {"kwh"})
    if len(units) > 1:
        return Problem(reading.MIXED_UNITS(columns=quoted(headers)))
    if "unit" in layout.columns:
        written = first.cells[layout.columns["unit"][0]].dropna().unique()
        in_cells = {unit for text in written if (unit := unit_named(str(text)))}
        if len(in_cells) == 1 and in_cells.isdisjoint(KWH_A_UNIT):
            units = in_cells
    if (unit := units.pop()) not in KWH_A_UNIT:
        return Problem(reading.NOT_ENERGY(unit=unit))
    return unit


def settle_notation(
    notation: Notation,
    batches: Sequence[Batch],
    layout: Layout,
    is_comma_separated: bool,
    spacing: Spacing | None,
) -> tuple[Notation, list[Problem]]:
    """The notation with whatever these batches newly decide, and what they leave in doubt."""

    def text_columns(*names: str) -> dict[str, pd.Series]:
        positions = [at for ours in names for at in layout.positions(ours)]
        return {
            layout.header[at]: pd.Series(union_categoricals([b.cells[at] for b in batches]))
            for at in positions
            if batches[0].cells[at].dtype == "category"
        }

    def dates_of(*names: str) -> dict[str, pd.Series]:
        return {title: without_times(column) for title, column in text_columns(*names).items()}

    kinds = {ours: column.kind for ours, column in layout.table.columns.items()}
    decimal: str | Problem | None = notation.decimal
    if not decimal:
        numeric = [ours for ours, kind in kinds.items() if kind == "number"]
        bare = {
            title: without_currency(without_unit(column.cat.categories, notation.unit))
            for title, column in text_columns(*numeric, "kwh_of_bands").items()
        }
        decimal = decimal_mark(bare, is_comma_separated)
    order: str | Problem | None = notation.date_order
    if not order:
        edges = ("period_start", "period_end" if layout.has("period_end") else "month")
        dated = [ours for ours, kind in kinds.items() if kind == "date" and ours not in edges]
        order = date_order(dates_of(*edges), dates_of(*dated, "inspected_on"), spacing)
    if isinstance(decimal, str):
        notation = replace(notation, decimal=decimal)
    if isinstance(order, str):
        notation = replace(notation, date_order=order)
    return notation, [each for each in (decimal, order) if isinstance(each, Problem)]

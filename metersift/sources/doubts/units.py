"""A column that is not read, and may give the unit of a nameplate or of money."""

from collections.abc import Iterator

from metersift.findings import Kind, reading
from metersift.settings.sources import setting
from metersift.sources.doubts.columns import kept_texts
from metersift.sources.formats.grid import has_few_values
from metersift.sources.problems import Problem, ignore_option
from metersift.sources.values.cells import Cells
from metersift.sources.values.money import money_columns, scales_in_column
from metersift.sources.values.quantities import SCALES


def unread_units(cells: Cells) -> Iterator[Problem]:
    """Each such column, unless it names only the unit in which the figures are read anyway."""
    layout, own_units = cells.layout, cells.notation.own_units
    money = money_columns(layout)
    unsettled = {*money, *(() if layout.table.is_metered else own_units)} - {*layout.source.units}
    for at in layout.unaccounted if unsettled else ():
        column = cells.batch.cells[at]
        if column.dtype != "category" or not has_few_values(column):
            continue
        words = set(kept_texts(cells, at).str.lower())
        for ours in sorted(unsettled):
            if ours in money:
                kind, units = reading.UNREAD_SCALES, scales_in_column(layout.header[at], words)
            else:
                is_of_units = words <= SCALES[str(layout.table.columns[ours].quantity)].keys()
                kind, units = reading.UNREAD_UNITS, words if is_of_units else set()
            if others := sorted(units - {own_units.get(ours, "")}):
                yield _problem(kind, cells, layout.header[at], ours, others[0])


def _problem(kind: Kind, cells: Cells, name: str, ours: str, unit: str) -> Problem:
    finding = kind(
        column=name,
        figures=cells.layout.title(ours),
        option=setting(f"units.{ours}", unit),
        ignore_option=ignore_option(cells.layout.source, name),
    )
    return Problem(finding, name, f"units.{ours}")

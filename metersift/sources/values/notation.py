"""A file's unit, decimal mark and order of dates, settled by its cells or named as a problem."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
from pandas.api.types import union_categoricals

from metersift.common.errors import UsageError
from metersift.findings import reading
from metersift.sources.formats.grid import Batch
from metersift.sources.headers.assets import has_unknown_remark
from metersift.sources.headers.layout import Layout
from metersift.sources.problems import Problem, quoted
from metersift.sources.values.cells import Notation
from metersift.sources.values.dates import Spacing, date_order, without_times
from metersift.sources.values.money import money_columns, scale_named
from metersift.sources.values.numbers import decimal_mark, without_currency, without_unit
from metersift.sources.values.quantities import SCALES, split_units
from metersift.sources.words import KW_A_UNIT, KWH_A_UNIT, plain, unit_named, with_plain_units

_OTHER_UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|[kmµ°]?(v|a|w|va|m2?|c|%|°)|deg(rees)?|grados|graus|[-$€£]"
)

_USUAL_UNITS = {"rated_kva": "kva", "no_load_loss_w": "w", "load_loss_w": "w"}
_WITH_OWN_UNITS = (*_USUAL_UNITS, "unmetered_kwh")
# In a header of energy, these change its figures in a way that `unit_named` does not know.
_UNKNOWN_SCALE = re.compile(
    r"(?i)(?:\bx|[×*]) ?10|10\^|[(\[](?:10{2,}\b|w[)\]]|a[)\]])|'000|\b(?:crores?|lakhs?|miles"
    r"|millones|milhares|milhoes|(?:thousand|[mb]illion)s?\b(?! (?:watt|btu)))"
)
_SCALE_IN_A_TITLE = re.compile(r"(?i)\b(?:in|en|em) (?:crores?|la(?:kh|c)|thousand|mil[elh]|'000)")
# In a title, a bare MU is as likely a name.
_BARE_MU = re.compile(r"(?i)(?<!in )(?<!\()\bMUs?\b")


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
    scaled = [at for ours in _WITH_OWN_UNITS for at in layout.positions(ours) if at in row]
    if any(unit_named(row[at]) or _OTHER_UNIT.fullmatch(row[at]) for at in scaled):
        return True
    money = [at for ours in money_columns(layout) for at in layout.positions(ours) if at in row]
    if any(scale_named(row[at]) for at in money):
        return True
    id_at = layout.columns.get(layout.table.id_column, (0,))[0]
    has_id = id_at in row and not re.fullmatch(r"-|[(\[].*[)\]]", row[id_at])
    return not has_id and any(unit_named(text) or _OTHER_UNIT.fullmatch(text) for text in row)


def with_own_units(notation: Notation, first: Batch, layout: Layout) -> Notation:
    """For a nameplate, unmetered use or money: the unit in an option, or in or under the header."""
    found, options = {}, {str(ours): unit for ours, unit in layout.source.units.items()}
    for ours in (*filter(layout.has, _WITH_OWN_UNITS), *money_columns(layout)):
        quantity = str(layout.table.columns[ours].quantity)
        scales, labels = SCALES[quantity], _labels(first, layout, ours)
        if plain(stated := options.get(ours, "")) not in ("", *scales):
            raise UsageError(f"'{stated}' is not a unit of {ours}.", f"Use {', '.join(scales)}.")
        # The last word of a header is its unit: 'rated_kva (MVA)'.
        words = (word for text in labels for word in with_plain_units(text).split()[::-1])
        named = next(filter(scales.__contains__, words), None)
        if unit := plain(stated) or (
            scale_named(" ".join(labels)) if quantity == "money" else named
        ):
            found[ours] = unit
    assumed = {o: unit for o, unit in _USUAL_UNITS.items() if layout.has(o) and o not in found}
    return replace(notation, own_units=found | assumed, assumed_units=frozenset(assumed))


def _labels(first: Batch, layout: Layout, ours: str) -> list[str]:
    """What a row of units says under one of our columns, and then its header."""
    positions = layout.positions(ours) if is_units_row(first, layout) else []
    return [*(str(first.cells[at].iloc[0]) for at in positions), layout.title(ours)]


def stated_unit(
    first: Batch, layout: Layout, titles: Sequence[str], may_be_power: bool
) -> str | Problem:
    """The unit given as an option, in a row under the header, in it, or in a title above."""
    source, allowed = layout.source, KWH_A_UNIT | (KW_A_UNIT if may_be_power else {})
    if source.unit and not unit_named(source.unit):
        raise UsageError(f"'{source.unit}' is not a unit.", "Use kWh, Wh, MWh, GWh or kBtu.")
    positions = energy_columns(layout)
    has_units_row = is_units_row(first, layout)
    under = [str(first.cells[at].iloc[0]) for at in positions if has_units_row]
    headers = [layout.header[at] for at in positions]
    places = [under, headers]
    # One option goes to all the files of an ingest, and a title may be about any column.
    if layout.table.is_metered:
        titles = [_BARE_MU.sub("", text) for text in titles]
        title = [text for text in titles if unit_named(text) in allowed][:1]
        for text in [] if source.unit else [*under, *headers]:
            is_scaled = _UNKNOWN_SCALE.search(text) and with_plain_units(text) == plain(text)
            if is_scaled or (layout.table.name == "supply" and has_unknown_remark(text)):
                return Problem(reading.UNKNOWN_SCALE(column=text), text, "unit")
        if not any(map(unit_named, [source.unit or "", *under, *headers, *title])):
            for text in filter(_SCALE_IN_A_TITLE.search, titles if not layout.has("unit") else ()):
                return Problem(reading.UNKNOWN_SCALE(column=text), text, "unit")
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
    if (unit := units.pop()) not in allowed:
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
        for ours in notation.own_units:
            for title in text_columns(ours):
                bare[title] = split_units(bare[title], str(layout.table.columns[ours].quantity))[0]
        # Degrees have no thousands, so any mark in them is the decimal one.
        for title in text_columns("latitude", "longitude"):
            bare[title] = bare[title].str.replace(r"^(-?\d+[.,]\d{3})$", r"\g<1>0", regex=True)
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

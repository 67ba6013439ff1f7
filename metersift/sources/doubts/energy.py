"""A second energy, or a ratio, that may be missing from the kWh as read."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.findings import reading
from metersift.sources.doubts.columns import either, holds_figures, kept_texts
from metersift.sources.formats.grid import as_text, map_texts
from metersift.sources.headers.assets import NOT_SUPPLIED, may_be_supply, ratio_columns
from metersift.sources.headers.channels import ChannelHeader, channel_headers
from metersift.sources.headers.matching import MONEY, recognised
from metersift.sources.headers.problems import MULTIPLIER, may_be_a_measure, unread_column
from metersift.sources.problems import Problem, column_option
from metersift.sources.values.cells import Cells
from metersift.sources.values.conversion import read_column
from metersift.sources.values.quantities import parse_ratios
from metersift.sources.words import KW_A_UNIT, any_of, plain, unit_named

_NO_RATIO = any_of(
    r"""id, no, n, number, numero, nro, serial, serie, code, codigo, cod, phases?,
    fases?, kv, voltage, tension, tensao, digits, year, days, dias, customers, consumers, clientes,
    lat\w*, lon\w*, rating, capacity, pf, power factor, zone, zona, route, ruta, cycle, row, line"""
)
_A_FRACTION = r"\d+ ?[/:] ?(?:1|5|1[012]\d)"


def doubts_about_energy(cells: Cells) -> Iterator[Problem]:
    if cells.layout.table.name == "supply":
        yield from _second_energies(cells)
    yield from doubts_about_ratios(cells)


def doubts_about_ratios(cells: Cells) -> Iterator[Problem]:
    yield from _ratios_beside_a_multiplier(cells)
    if cells.layout.table.name == "supply":
        yield from _unread_ratios(cells)
        yield from _energy_not_multiplied(cells)
        yield from _multiplier_without_registers(cells)


def _second_energies(cells: Cells) -> Iterator[Problem]:
    """By its header, or because it exceeds the energy read as supply exceeds what is billed."""
    layout, title = cells.layout, cells.layout.title("kwh")
    if "kwh" not in layout.columns or "kwh" in layout.source.columns:
        return
    kwh = read_column(cells.take(slice(None)), "kwh")
    is_power = cells.notation.unit in KW_A_UNIT  # Amperes may be a little more than kW.
    parts = [at for at, each in channel_headers(layout.header).items() if not _is_whole(each)]
    for at in sorted(set(layout.unaccounted) - {*parts, *layout.ambiguous.get("kwh", ())}):
        name, times = layout.header[at], (_ratios(cells, at) / kwh).dropna()
        is_named = unit_named(name) or any(x.search(plain(name)) for x in (_NO_RATIO, NOT_SUPPLIED))
        is_unnamed = may_be_a_measure(name) and not is_named
        is_larger = is_unnamed and not is_power and times.between(1, 3, "right").mean() > 0.8
        if is_larger or (may_be_supply(name) and holds_figures(cells, at)):
            yield either("kwh", title, name)


def _is_whole(channel: ChannelHeader) -> bool:
    return (channel.ours, channel.direction, channel.band) == ("kwh", "import", "")


def _ratios(cells: Cells, at: int) -> pd.Series:
    column, decimal = as_text(cells.batch.cells[at]), cells.notation.decimal or "point"
    return pd.Series(map_texts(column, lambda texts: parse_ratios(texts, decimal), np.nan))


def _ratios_beside_a_multiplier(cells: Cells) -> Iterator[Problem]:
    """They are harmless only if the multiplier is their product."""
    layout = cells.layout
    if layout.has("kwh") or not layout.has("multiplier") or "multiplier" in layout.source.columns:
        return
    if positions := ratio_columns(layout.free):
        product = np.prod([_ratios(cells, at) for at in positions], axis=0)
        if (np.abs(read_column(cells, "multiplier") / product - 1) > 0.01).any():
            names = [layout.title("multiplier"), *(layout.header[at] for at in positions)]
            finding = reading.UNREAD_RATIO(
                column=names[1],
                multiplier=names[0],
                option_with_them=column_option("multiplier", "*".join(names)),
                option_without_them=column_option("multiplier", names[0]),
            )
            yield Problem(finding, names[1], "columns.multiplier", ("*".join(names), names[0]))


def _unread_ratios(cells: Cells) -> Iterator[Problem]:
    """Beside registers, any figure that stays the same for each asset may multiply them."""
    layout = cells.layout
    if layout.missing or "multiplier" in layout.source.columns:
        return
    if layout.has("kwh") and (layout.has("multiplier") or not _is_bare_difference(cells).any()):
        return
    # Beside a whole multiplier, a ward's or a reader's number is likelier than a second one.
    is_whole = layout.has("multiplier") and not ratio_columns(layout.title("multiplier").split("*"))
    for at in sorted(set(layout.unaccounted) - set(ratio_columns(layout.free))):
        name = layout.header[at]
        words = re.sub("power factor|factor de potencia|fator de potencia", "pf", plain(name))
        is_named = (
            MULTIPLIER.search(words) or kept_texts(cells, at).str.fullmatch(_A_FRACTION).any()
        )
        is_other = not is_named and (is_whole or _NO_RATIO.search(words))
        if is_other or unit_named(name) or MONEY.search(name):
            continue
        ratios = _ratios(cells, at)[cells.verdicts.is_kept].dropna()
        is_steady = ratios.groupby(cells.raw("asset_id")).nunique().le(1).mean() > 0.5
        if is_steady and (ratios > 0).all() and (ratios != 1).any():
            yield unread_column(layout, name, "multiplier")


def _is_bare_difference(cells: Cells) -> Array:
    """The rows whose energy is just what the register moved."""
    needed = ("kwh", "register_start", "register_end")
    if not all(map(cells.layout.has, needed)):
        return np.zeros(len(cells.batch.lines), bool)
    kwh, opening, closing = (read_column(cells, ours) for ours in needed)
    return np.asarray(np.isclose(kwh, closing - opening) & (kwh > 0))


def _energy_not_multiplied(cells: Cells) -> Iterator[Problem]:
    layout = cells.layout
    if layout.has("kwh") and layout.has("multiplier") and "kwh" not in layout.source.columns:
        is_multiplied = (read_column(cells, "multiplier") > 1) & (read_column(cells, "kwh") > 0)
        is_bare = _is_bare_difference(cells)[is_multiplied]
        if 2 * is_bare.sum() > len(is_bare):
            title = layout.title("kwh")
            finding = reading.NOT_MULTIPLIED(column=title, option=column_option("kwh", title))
            yield Problem(finding, title, "columns.kwh")


def _multiplier_without_registers(cells: Cells) -> Iterator[Problem]:
    """The bills would show a large one to be missing, but not a small one."""
    layout = cells.layout
    if not layout.has("kwh") or layout.has("register_end") or not layout.is_open("kwh_times"):
        return
    positions = layout.columns.get("multiplier", ())
    if layout.is_open("multiplier"):  # A file with a column a month leaves it unread.
        named = recognised(layout.free, "supply").get("multiplier", [])[:1]
        positions = tuple(named) or ratio_columns(layout.free)
    ratios = (_ratios(cells, at)[cells.verdicts.is_kept] for at in positions)
    if any(((each > 0) & (each != 1)).any() for each in ratios):
        title = "*".join(layout.header[at] for at in positions)
        option = column_option("kwh_times", title)
        finding = reading.MAYBE_NOT_MULTIPLIED(column=title, option=option)
        yield Problem(finding, title, "columns.kwh_times", (title,))

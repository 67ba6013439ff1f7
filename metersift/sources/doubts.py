"""What the values in a file's first rows leave in doubt, in supply and the tables with no bills.

Each check takes those rows, and yields the problems that keep the file from being read.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from metersift.findings import reading
from metersift.settings.sources import setting
from metersift.sources.formats.grid import as_text, has_few_values, map_texts
from metersift.sources.headers.assets import LEVELS, level_named, ratio_columns
from metersift.sources.headers.matching import MONEY
from metersift.sources.headers.problems import unread_column
from metersift.sources.problems import Problem, column_option, ignore_option
from metersift.sources.values.cells import Cells, matching
from metersift.sources.values.conversion import read_column
from metersift.sources.values.coordinates import LARGEST_DEGREES
from metersift.sources.values.outcomes import outcome_words
from metersift.sources.values.quantities import parse_ratios
from metersift.sources.values.times import times_of
from metersift.sources.words import FLAGS, any_of, plain, unit_named

_NO_RATIO = any_of(
    r"""id, no, n, number, numero, nro, serial, serie, code, codigo, cod, meter, medidor, phases?,
    fases?, kv, voltage, tension, tensao, digits, year, days, dias, customers, consumers, clientes,
    lat\w*, lon\w*, rating, capacity, pf, power factor, zone, zona, route, ruta, cycle, row, line"""
)
_A_LOSS = any_of(
    r"""fraud\w*, theft, tamper\w*, bypass\w*, illegal, irregular\w*, anomal\w*, hurto, robo, furto,
    manipula\w*, fault\w*, defect\w*, falla, defeito"""
)
_ANOTHER_TIME = any_of(
    r"previous\w*, prior, past, history, anterior, previo, suspect\w*, sospech\w*"
)
# No distribution transformer is smaller, or loses a share of its rating outside these.
_LEAST_KVA, _LOSS_SHARES = 3, (1e-4, 0.1)


def doubts_about(cells: Cells) -> Iterator[Problem]:
    layout = cells.layout
    if layout.table.name == "readings":
        yield from _ratios_beside_a_multiplier(cells)
    elif layout.table.name == "supply":
        yield from _ratios_beside_a_multiplier(cells)
        yield from _unread_ratios(cells)
        yield from _energy_not_multiplied(cells)
    elif not layout.missing:
        yield from _second_outcomes(cells) if layout.has("outcome") else ()
        yield from _assets_of_another_level(cells) if layout.table.name == "network" else ()
        yield from _nameplates(cells)
        yield from _coordinates(cells)
        yield from _days_in_no_zone(cells)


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
    if layout.has("kwh") or layout.missing or "multiplier" in layout.source.columns:
        return
    for at in set(layout.unaccounted) - set(ratio_columns(layout.free)):
        name = layout.header[at]
        if _NO_RATIO.search(plain(name)) or unit_named(name) or MONEY.search(name):
            continue
        ratios = _ratios(cells, at)[cells.verdicts.is_kept].dropna()
        is_steady = ratios.groupby(cells.raw("asset_id")).nunique().le(1).mean() > 0.5
        if is_steady and (ratios > 0).all() and (ratios != 1).any():
            yield unread_column(layout, name, "multiplier")


def _energy_not_multiplied(cells: Cells) -> Iterator[Problem]:
    layout = cells.layout
    needed = ("kwh", "register_start", "register_end", "multiplier")
    if all(map(layout.has, needed)) and "kwh" not in layout.source.columns:
        kwh, opening, closing, multiplier = (read_column(cells, ours) for ours in needed)
        is_bare = np.isclose(kwh, closing - opening)[(multiplier > 1) & (kwh > 0)]
        if 2 * is_bare.sum() > len(is_bare):
            title = layout.title("kwh")
            finding = reading.NOT_MULTIPLIED(column=title, option=column_option("kwh", title))
            yield Problem(finding, title, "columns.kwh")


def _second_outcomes(cells: Cells) -> Iterator[Problem]:
    """Another column that reports a loss on a visit that would be stored as clean."""
    layout = cells.layout
    if "outcome" in layout.source.columns or layout.has("sheet_code"):  # We made that sheet.
        return
    is_clean = np.asarray(read_column(cells, "outcome") == "clean") & cells.verdicts.is_kept
    for at in (*layout.unaccounted, *layout.positions("finding")):
        name, column = layout.header[at], cells.batch.cells[at]
        if column.isna().all() or not has_few_values(column) or _ANOTHER_TIME.search(plain(name)):
            continue
        column = as_text(column)
        words = outcome_words(column.cat.categories, layout.source)
        losses = {word for word, each in words.items() if each in ("fraud", "fault")}
        losses -= FLAGS["is_fraud"].keys()
        if _A_LOSS.search(plain(name)):
            losses |= {word for word, each in FLAGS["is_fraud"].items() if each == "true"}
        elif (
            at in layout.unaccounted and matching(column.dropna(), words.__contains__).mean() < 0.5
        ):
            continue  # Among names, 'Falla' is a name.
        if len(lines := cells.batch.lines[is_clean & matching(column, losses.__contains__)]):
            finding = reading.SECOND_OUTCOME(
                column=name,
                line=lines[0],
                outcome=layout.title("outcome"),
                other_option=column_option("outcome", name),
                own_option=column_option("outcome", layout.title("outcome")),
            )
            yield Problem(finding, name, "columns.outcome", (name, layout.title("outcome")))


def _assets_of_another_level(cells: Cells) -> Iterator[Problem]:
    """A column headed 'Feeder' does not hold the ids of transformers."""
    layout, title = cells.layout, cells.layout.title("asset_id")
    if (level := level_named(title)) is None or "asset_id" in layout.source.columns:
        return
    kinds = set(pd.Series(read_column(cells, "kind")).dropna())
    if kinds and list(LEVELS)[level] not in kinds:
        finding = reading.ASSETS_OF_ANOTHER_KIND(column=title, kind=min(kinds))
        yield Problem(finding, title, "columns.asset_id", tuple(filter(None, layout.header)))


def _nameplates(cells: Cells) -> Iterator[Problem]:
    """Figures that are a thousand times off, because the file does not say their unit."""
    layout = cells.layout
    names = filter(layout.has, ("rated_kva", "no_load_loss_w", "load_loss_w"))
    plates = pd.DataFrame({ours: read_column(cells, ours) for ours in names})
    if plates.empty:
        return
    plates = plates[np.asarray(read_column(cells, "kind") == "transformer")].where(plates > 0)
    kva = plates.get("rated_kva", pd.Series(np.nan, plates.index))
    least, most = _LOSS_SHARES
    shares = plates.drop(columns="rated_kva", errors="ignore").div(kva * 1000, axis=0).median()
    likelier = {
        ours: "kW" for ours in shares.index if shares[ours] < least or plates[ours].max() < 10
    }
    if kva.median() < _LEAST_KVA or (shares > most).any():
        likelier["rated_kva"] = "MVA"
    elif kva.median() > 5000 and (shares < least).any():
        likelier = {"rated_kva": "VA"}
    for ours in sorted(likelier.keys() - layout.source.units.keys()):
        title, option = layout.title(ours), setting(f"units.{ours}", likelier[ours])
        finding = reading.IMPLAUSIBLE_NAMEPLATE(column=title, ours=ours, option=option)
        yield Problem(finding, title, f"units.{ours}")


def _coordinates(cells: Cells) -> Iterator[Problem]:
    for ours in filter(cells.layout.has, LARGEST_DEGREES):
        degrees = pd.Series(read_column(cells, ours)).dropna().abs()
        # A placeholder is one value, however many rows have it.
        unfit = as_text(cells.raw(ours))[degrees.index[degrees > LARGEST_DEGREES[ours]]]
        if unfit.nunique() > max(1, len(degrees) - len(unfit)):
            title = cells.layout.title(ours)
            option = ignore_option(cells.layout.source, title)
            finding = reading.NOT_DEGREES(column=title, value=unfit.iloc[0], ignore_option=option)
            yield Problem(finding, title, "ignore")
            return


def _days_in_no_zone(cells: Cells) -> Iterator[Problem]:
    layout = cells.layout
    for ours, column in layout.table.columns.items():
        if column.kind == "date" and layout.has(ours) and not layout.source.timezone:
            times = times_of(cells.raw(ours))
            if times and times.may_be_midnight_or_noon:
                title = layout.title(ours)
                yield Problem(reading.DAY_IN_NO_ZONE(column=title), title, "timezone")
                return

"""An asset's level and nameplate, and the coordinates of an asset or a customer."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.findings import reading
from metersift.settings.sources import setting
from metersift.sources.doubts.columns import kept_texts
from metersift.sources.formats.grid import as_text
from metersift.sources.headers.assets import LEVELS, level_named
from metersift.sources.headers.matching import recognised
from metersift.sources.problems import Problem, ignore_option
from metersift.sources.values.cells import Cells, matching
from metersift.sources.values.conversion import read_column
from metersift.sources.values.coordinates import LARGEST_DEGREES, hemisphere_columns
from metersift.sources.words import NO_VALUE, plain

# No distribution transformer is smaller, or loses a share of its rating outside these.
_LEAST_KVA, _LOSS_SHARES = 3, (1e-4, 0.1)
# A smaller figure may be in MVA. No feeder has so few kVA, and few transformers have under 15.
_MOST_MVA, _LEAST_USUAL_KVA = 100, 15


def doubts_about_records(cells: Cells) -> Iterator[Problem]:
    if cells.layout.table.name == "network":
        yield from _assets_of_another_level(cells)
        yield from list(_nameplates(cells)) or odd_ratings(cells)
    yield from _coordinates(cells)
    yield from _unread_hemispheres(cells)


def _assets_of_another_level(cells: Cells) -> Iterator[Problem]:
    """A column headed 'Feeder' does not hold the ids of transformers."""
    layout, title = cells.layout, cells.layout.title("asset_id")
    if (level := level_named(title)) is None or "asset_id" in layout.source.columns:
        return
    kinds = set(pd.Series(read_column(cells, "kind")).dropna())
    others = kinds - {list(LEVELS)[level]}
    is_shared = cells.raw("asset_id").duplicated().any() and not layout.has("valid_from")
    has_other_ids = "asset_id" in recognised(layout.free, "network")
    if others and (others == kinds or is_shared or has_other_ids):
        finding = reading.ASSETS_OF_ANOTHER_KIND(column=title, kind=min(others))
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


def odd_ratings(cells: Cells) -> Iterator[Problem]:
    """A bare figure that is taken for kVA, and is too small for its asset or for its losses."""
    layout, title = cells.layout, cells.layout.title("rated_kva")
    if cells.notation.own_units.get("rated_kva") != "kva" or "rated_kva" in layout.source.units:
        return
    kva, written = read_column(cells, "rated_kva"), as_text(cells.raw("rated_kva"))
    is_transformer = np.asarray(read_column(cells, "kind") == "transformer")
    # Where every figure is that small, a header that says kVA is believed.
    least_of_others = min(_MOST_MVA, pd.Series(kva).max())
    is_small = kva < np.where(is_transformer, _LEAST_KVA, least_of_others)
    has_losses = np.zeros(len(kva), bool)
    for ours in filter(layout.has, ("no_load_loss_w", "load_loss_w")):
        watts = read_column(cells, ours)
        is_small |= watts > kva * 1000 * _LOSS_SHARES[1]
        has_losses |= watts > 0
    if "rated_kva" in cells.notation.assumed_units:
        is_small |= _may_be_in_mva(cells, kva) & ~has_losses
    is_small &= kva > 0
    has_unit = matching(written, lambda text: text.endswith("va"))
    if (is_odd := is_small & ~has_unit & cells.verdicts.is_kept).any():
        line, value = cells.batch.lines[is_odd][0], f"{kva[is_odd][0]:g}"
        option = setting("units.rated_kva", "kVA")
        finding = reading.ODD_RATING(column=title, line=line, value=value, option=option)
        yield Problem(finding, title, "units.rated_kva")


def _may_be_in_mva(cells: Cells, kva: Array) -> Array:
    """Poles have 25 kVA and stations 25 MVA: such a figure is doubted unless it fits a pole."""
    parents = read_column(cells, "parent_id") if cells.layout.has("parent_id") else []
    feeds_others = pd.Series(read_column(cells, "asset_id")).isin(parents).to_numpy()
    is_among_kva = (kva >= _MOST_MVA).any()
    return np.asarray(kva < np.where(feeds_others | ~is_among_kva, _MOST_MVA, _LEAST_USUAL_KVA))


def _unread_hemispheres(cells: Cells) -> Iterator[Problem]:
    layout = cells.layout
    for at in hemisphere_columns(layout) if all(map(layout.has, LARGEST_DEGREES)) else ():
        if set(map(plain, kept_texts(cells, at))) - NO_VALUE:
            name = layout.header[at]
            option = ignore_option(layout.source, name)
            finding = reading.UNREAD_HEMISPHERE(column=name, ignore_option=option)
            yield Problem(finding, name, "ignore")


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

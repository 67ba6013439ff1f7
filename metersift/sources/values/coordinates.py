"""Latitudes and longitudes as GPS and GIS tools write them."""

import re

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.sources.formats.grid import Batch, as_text, map_texts
from metersift.sources.headers.layout import Layout
from metersift.sources.values.numbers import parse_numbers
from metersift.sources.words import NO_VALUE, any_of, plain

LARGEST_DEGREES = {"latitude": 90, "longitude": 180}
_SIGNS = {"latitude": {"n": 1, "s": -1}, "longitude": {"e": 1, "l": 1, "w": -1, "o": -1}}
_SAYS_NEGATIVE = {
    "latitude": any_of(r"(?<!\bn )s, south, sur, sul"),
    "longitude": any_of(r"(?<!\be )[wo], west, oeste"),
}
_AXIS = re.compile(r"(?:(?:point|gps|geo|coord\w*) ?)?([xy])(?: ?coord\w*)?")
_PART = r"(\d+(?:[.,]\d+)?)"
_APART = r"""[\s°º˚:'’′´"”″]"""
_DEGREES = re.compile(
    rf"(?i)([a-z])?\s*([-−+])?{_PART}(?:{_APART}+{_PART})?(?:{_APART}+{_PART})?{_APART}*([a-z])?"
)
_DECIMAL = r"-?\d{1,3}[.,]\d+"
# Forms add a height and a precision.
_PAIR = re.compile(
    rf"(?i)(?P<wkt>(?:srid=\d+;)?point ?z? ?)?[(\[]?(?P<first>{_DECIMAL}|[\d{_APART[1:-1]}.,]+[ns])"
    rf"[,; ]+(?P<second>{_DECIMAL}|[\d{_APART[1:-1]}.,]+[ewol])(?:[,; ]+-?[\d.]+)*[)\]]?"
)


def with_unnamed_coordinates(layout: Layout, first: Batch) -> Layout:
    """A column that holds both, or an X and a Y that hold degrees."""
    if not (layout.is_open("latitude") and layout.is_open("longitude")):
        return layout
    axes = {}
    for at in layout.unaccounted:
        column, name = first.cells[at], layout.header[at]
        if _holds_pairs(column):
            return layout.with_columns(latitude=(at,), longitude=(at,))
        if axis := _AXIS.fullmatch(plain(name)):
            ours = "longitude" if axis[1] == "x" else "latitude"
            degrees = pd.Series(degrees_of(column, ours, name)).abs()
            if degrees.median() <= LARGEST_DEGREES[ours] and (degrees % 1 > 0).any():
                axes[ours] = (at,)
    return layout.with_columns(**axes) if len(axes) == 2 else layout


def _holds_pairs(column: pd.Series) -> bool:
    """Whether most of a column's first texts give both coordinates."""
    texts = column.cat.categories[:100] if column.dtype == "category" else ()
    return 2 * sum(bool(_PAIR.fullmatch(text)) for text in texts) > len(texts)


def degrees_of(column: pd.Series, ours: str, header: str) -> Array:
    """A column as `latitude` or `longitude`: NaN where empty, and infinite where unreadable."""

    def parsed(texts: pd.Index) -> Array:
        values = np.array(parse_numbers(texts.str.replace(",", ".", regex=False), "point"))
        others = np.flatnonzero(np.isnan(values))
        values[others] = [_degrees(_own_half(text, ours, header), ours) for text in texts[others]]
        return values

    is_typed = column.dtype.kind == "f"
    values = column.to_numpy(float) if is_typed else map_texts(as_text(column), parsed, np.nan)
    return -np.abs(values) if _SAYS_NEGATIVE[ours].search(plain(header)) else values


def _own_half(text: str, ours: str, header: str) -> str:
    if not (pair := _PAIR.fullmatch(text)):
        return text
    is_longitude_first = bool(pair["wkt"] or re.search(r"(lon|lng).*lat|\bx ?y\b", plain(header)))
    return pair["first" if is_longitude_first == (ours == "longitude") else "second"]


def _degrees(text: str, ours: str) -> float:
    if not (match := _DEGREES.fullmatch(text)):
        return np.nan if plain(text) in NO_VALUE else np.inf
    before, sign, *parts, after = match.groups()
    whole, minutes, seconds = (float((part or "0").replace(",", ".")) for part in parts)
    hemisphere = (before or after or "").lower()
    if (
        max(minutes, seconds) >= 60
        or (minutes and whole % 1)
        or hemisphere not in ("", *_SIGNS[ours])
    ):
        return np.inf
    is_negative = sign in ("-", "−") or _SIGNS[ours].get(hemisphere) == -1
    return (whole + minutes / 60 + seconds / 3600) * (-1 if is_negative else 1)

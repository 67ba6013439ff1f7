"""Latitudes and longitudes as GPS and GIS tools write them."""

import re

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.sources.formats.grid import Batch, as_text, map_texts
from metersift.sources.headers.layout import Layout
from metersift.sources.values.cells import Cells, matching
from metersift.sources.values.numbers import parse_numbers
from metersift.sources.words import NO_VALUE, any_of, header_words, plain

LARGEST_DEGREES = {"latitude": 90, "longitude": 180}
_SIGNS = {"latitude": {"n": 1, "s": -1}, "longitude": {"e": 1, "l": 1, "w": -1, "o": -1}}
_SAYS_NEGATIVE = {
    "latitude": any_of(r"(?<!\bn )s, south, sur, sul"),
    "longitude": any_of(r"(?<!\be )[wo], west, oeste"),
}
_AXIS = re.compile(r"(?:(?:point|gps|geo|coord\w*) ?)?(x|y|easting|northing)(?: ?coord\w*)?")
_A_POSITION = re.compile(r"gps|geo|coord|loca|posi|ubica|point|punto|ponto|lat|wkt|shape|\bx ?y\b")
_HEMISPHERE = re.compile(r"(?i)\b(north|norte|south|su[rl]|[el]?este|east|west|oeste)\b")
_OF_HEMISPHERES = re.compile(
    r"\bhemis(?:ph|f)|^(?:n ?s|e ?w|hemi?)$|^l(?:at|on)\w* (?:ref|dir|hem)"
)
_A_SIDE = re.compile(r"(north|south|east|west)(?:ern)?|(norte|su[rl]|[lo]?este)")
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
    """The layout with the coordinates and hemispheres that only their values make known."""
    if layout.is_open("latitude") and layout.is_open("longitude"):
        layout = _with_pairs_or_axes(layout, first)
    return _with_named_hemispheres(_with_hemispheres(layout, first), first)


def _with_pairs_or_axes(layout: Layout, first: Batch) -> Layout:
    """A column that holds both, or an X and a Y that hold degrees."""
    axes = {}
    for at in layout.unaccounted:
        column, name = first.cells[at], layout.header[at]
        if _holds_pairs(column, name):
            return layout.with_columns(latitude=(at,), longitude=(at,))
        if axis := _AXIS.fullmatch(plain(name)):
            ours = "longitude" if axis[1] in ("x", "easting") else "latitude"
            degrees = pd.Series(degrees_of(column, ours, name)).abs()
            if degrees.median() <= LARGEST_DEGREES[ours] and (degrees % 1 > 0).any():
                axes[ours] = (at,)
    return layout.with_columns(**axes) if len(axes) == 2 else layout


def _with_hemispheres(layout: Layout, first: Batch) -> Layout:
    """Each coordinate with the next column, if those hold N or S, and E or W."""
    found = {}
    for ours, signs in _SIGNS.items():
        if ours in layout.columns and (at := layout.columns[ours][0]) + 1 in layout.unaccounted:
            letters = set(map(plain, as_text(first.cells[at + 1]).cat.categories))
            if letters and letters <= signs.keys():
                found[ours] = (at, at + 1)
    return layout.with_columns(**found) if len(found) == 2 else layout


def hemisphere_columns(layout: Layout) -> list[int]:
    """The unread columns whose headers say that they hold hemispheres."""
    return [at for at, name in enumerate(layout.free) if _OF_HEMISPHERES.search(header_words(name))]


def _with_named_hemispheres(layout: Layout, first: Batch) -> Layout:
    """Each coordinate with any such column that names its sides, and holds nothing else."""
    for at in hemisphere_columns(layout):
        texts = set(map(plain, as_text(first.cells[at]).cat.categories)) - NO_VALUE
        letters = {letter for text in texts for letter in _sides(text)}
        if letters <= {*_SIGNS["latitude"], *_SIGNS["longitude"]}:
            for ours in _SIGNS.keys() & layout.columns.keys():
                if letters & _SIGNS[ours].keys():
                    layout = layout.with_columns(**{ours: (*layout.columns[ours], at)})
    return layout


def _sides(words: str) -> set[str]:
    """'sw' and 'south west' as s and w."""
    letters = _A_SIDE.sub(lambda side: side[0][0], words).replace(" ", "")
    return set() if words in NO_VALUE else set(letters) if len(letters) <= 2 else {letters}


def _holds_pairs(column: pd.Series, header: str) -> bool:
    """Whether most of a column's first texts give both coordinates. '12.5, 30.2' may be a size."""
    texts = column.cat.categories[:100] if column.dtype == "category" else ()
    pairs = [text for text in texts if _PAIR.fullmatch(text)]
    is_precise = any(re.search(r"[.,]\d{3}|[-NSns]", text) for text in pairs)
    return 2 * len(pairs) > len(texts) and bool(is_precise or _A_POSITION.search(plain(header)))


def read_degrees(cells: Cells, ours: str) -> Array:
    cells.reject_errors(cells.raw(ours), cells.layout.title(ours))
    degrees = degrees_of(cells.raw(ours), ours, cells.layout.title(ours).partition(" + ")[0])
    for at in cells.layout.columns.get(ours, ())[1:]:
        hemispheres = as_text(cells.batch.cells[at])
        is_negative = matching(hemispheres, lambda text: -1 in map(_SIGNS[ours].get, _sides(text)))
        degrees = np.where(is_negative, -np.abs(degrees), degrees)
    return degrees


def degrees_of(column: pd.Series, ours: str, header: str) -> Array:
    """A column as `latitude` or `longitude`: NaN where empty, and infinite where unreadable."""

    def parsed(texts: pd.Index) -> Array:
        values = np.array(parse_numbers(texts.str.replace(",", ".", regex=False), "point"))
        others = np.flatnonzero(np.isnan(values))
        values[others] = [_degrees(_own_half(text, ours, header), ours) for text in texts[others]]
        return values

    is_typed = column.dtype.kind == "f"
    values = column.to_numpy(float) if is_typed else map_texts(as_text(column), parsed, np.nan)
    return -np.abs(values) if _SAYS_NEGATIVE[ours].search(header_words(header)) else values


def _own_half(text: str, ours: str, header: str) -> str:
    if not (pair := _PAIR.fullmatch(text)):
        return text
    says_so = re.search(r"(lon|lng).*lat|\bx ?y\b|geom|geojson", plain(header))
    is_longitude_first = bool(pair["wkt"] or (says_so and not pair["first"][-1].isalpha()))
    return pair["first" if is_longitude_first == (ours == "longitude") else "second"]


def _degrees(text: str, ours: str) -> float:
    short = _HEMISPHERE.sub(lambda word: word[0][0], text)
    short = re.sub(r"(?<=\d)(?:[dm-](?= ?\d)|s(?= ?[A-Z]))", " ", short)
    if not (match := _DEGREES.fullmatch(short)):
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

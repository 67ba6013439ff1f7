"""Where things go on a chart or a map. The macros in parts.html draw them as inline SVG."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from metersift.common.arrays import Array
from metersift.language import Language

_KM_A_DEGREE = 111.195
_MOST_X_LABELS = 5
_MAP_MARGIN = 26
_SMALLEST_MAP_KM = 0.2


@dataclass(frozen=True)
class Line:
    """A missing value leaves a gap. `style` is a colour in style.css, and may add 'dashed'."""

    name: str
    values: ArrayLike
    style: str = "teal"


@dataclass(frozen=True)
class Tick:
    """`at` is a percentage of the plot, from its left or its top."""

    at: float
    label: str


@dataclass(frozen=True)
class LineChart:
    paths: list[tuple[Line, str]]
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    marks: list[Tick]


def line_chart(
    labels: Sequence[str],
    lines: Sequence[Line],
    y_label: Callable[[float], str],
    marks: Mapping[float, str] | None = None,
    least_step: float = 1,
) -> LineChart:
    """Lines over evenly spaced labels, on an axis that takes in zero.

    `marks` are upright lines, by position among the labels. `least_step` is the smallest
    difference that `y_label` can show.
    """
    values = np.array([line.values for line in lines], float)
    lowest, highest = np.nanmin(values, initial=0), np.nanmax(values, initial=least_step)
    step = max(_round_below((highest - lowest) / 2), least_step)
    levels = step * np.arange(math.floor(lowest / step), math.ceil(highest / step) + 1)

    def across(position: float) -> float:
        return round(100 * position / max(len(labels) - 1, 1), 2)

    def down(value: Array) -> Array:
        return np.round(100 * (levels[-1] - value) / (levels[-1] - levels[0]), 2)

    positions = range(len(labels))
    xs = [across(position) for position in positions]
    labelled = positions[:: -max(math.ceil(len(labels) / _MOST_X_LABELS), 1)]
    return LineChart(
        paths=[(line, _path(xs, ys)) for line, ys in zip(lines, down(values), strict=True)],
        x_ticks=[Tick(xs[position], labels[position]) for position in labelled],
        y_ticks=[Tick(y, y_label(level)) for y, level in zip(down(levels), levels, strict=True)],
        marks=[Tick(across(position), label) for position, label in (marks or {}).items()],
    )


def _path(xs: Sequence[float], ys: Array) -> str:
    steps, is_drawing = [], False
    for x, y in zip(xs, ys, strict=True):
        if not math.isnan(y):
            # 'h0' makes a point between two gaps show as a dot.
            steps.append(f"L{x:g} {y:g}" if is_drawing else f"M{x:g} {y:g}h0")
        is_drawing = not math.isnan(y)
    return "".join(steps)


def _round_below(value: float) -> float:
    """The largest of 1, 2 or 5 times a power of ten that is no more than the value."""
    power = 10.0 ** math.floor(math.log10(value))
    return max((digit for digit in (2, 5) if digit * power <= value), default=1) * power


@dataclass(frozen=True)
class MapFrame:
    """A map with north up and one scale both ways. It has no streets, so it needs no network."""

    latitude: float
    longitude: float
    units_a_km: float
    width: int
    height: int

    @classmethod
    def around(
        cls, latitude: ArrayLike, longitude: ArrayLike, width: int = 480, height: int = 340
    ) -> "MapFrame":
        """The closest view of these points, of which there must be one. It skips missing ones."""
        south, north = np.nanpercentile(np.asarray(latitude, float), [0, 100])
        west, east = np.nanpercentile(np.asarray(longitude, float), [0, 100])
        middle = (south + north) / 2
        wide_km = max((east - west) * _km_a_degree_east(middle), _SMALLEST_MAP_KM)
        tall_km = max((north - south) * _KM_A_DEGREE, _SMALLEST_MAP_KM)
        units_a_km = min((width - 2 * _MAP_MARGIN) / wide_km, (height - 2 * _MAP_MARGIN) / tall_km)
        return cls(middle, (west + east) / 2, units_a_km, width, height)

    def place(self, latitude: ArrayLike, longitude: ArrayLike) -> tuple[Array, Array]:
        """The points' x and y in the SVG."""
        east_km = (np.asarray(longitude, float) - self.longitude) * _km_a_degree_east(self.latitude)
        north_km = (np.asarray(latitude, float) - self.latitude) * _KM_A_DEGREE
        x = self.width / 2 + east_km * self.units_a_km
        y = self.height / 2 - north_km * self.units_a_km
        return x.round(1), y.round(1)

    @property
    def _scale_km(self) -> float:
        return _round_below(self.width / 4 / self.units_a_km)

    @property
    def scale_length(self) -> float:
        return round(self._scale_km * self.units_a_km, 1)

    def scale_label(self, language: Language) -> str:
        km = self._scale_km
        return f"{language.number(km)} km" if km >= 1 else f"{language.number(1000 * km)} m"


def _km_a_degree_east(latitude: float) -> float:
    return _KM_A_DEGREE * math.cos(math.radians(latitude))

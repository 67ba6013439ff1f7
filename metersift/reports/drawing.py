"""Where things go on every line chart and map. The macros in parts.html draw them as SVG."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metersift.common.arrays import Array
from metersift.common.geography import km_from
from metersift.language import Language

# Labels, each after its place: a percentage of the plot, from the left or from the top.
Ticks = list[tuple[float, str]]

_MOST_X_LABELS = 5
_MAP_MARGIN = 26
_SMALLEST_MAP_KM = 0.2
_SPREADING_ROUNDS = 60


@dataclass(frozen=True)
class Line:
    """A missing value leaves a gap. `style` is a colour in style.css, and may add 'dashed'."""

    name: str
    values: ArrayLike
    style: str = "teal"


@dataclass(frozen=True)
class Axis:
    """A chart's upright axis: round levels from `bottom` to `top` times `step`."""

    bottom: int
    top: int
    step: float

    @classmethod
    def around(cls, values: ArrayLike, least_step: float = 1) -> "Axis":
        """The axis that takes in zero and every value, with levels at least `least_step` apart."""
        values = np.asarray(values, float)
        lowest, highest = np.nanmin(values, initial=0), np.nanmax(values, initial=least_step)
        step = max(round_below((highest - lowest) / 2), least_step)
        return cls(math.floor(lowest / step), math.ceil(highest / step), step)

    def ticks(self, label: Callable[[float], str]) -> Ticks:
        levels = self.step * np.arange(self.bottom, self.top + 1)
        return list(zip((100 * self._down(levels)).round(2), map(label, levels), strict=True))

    def path(self, values: ArrayLike) -> str:
        """The values' line as an SVG path: x is a value's position, and y runs down to 1000."""
        steps, is_drawing = [], False
        for x, y in enumerate((1000 * self._down(np.asarray(values, float))).tolist()):
            if not math.isnan(y):
                # 'h0' makes a point between two gaps show as a dot.
                steps.append(f"L{x} {round(y)}" if is_drawing else f"M{x} {round(y)}h0")
            is_drawing = not math.isnan(y)
        return "".join(steps)

    def _down(self, value: Array) -> Array:
        return (self.top - value / self.step) / (self.top - self.bottom)


@dataclass(frozen=True)
class LineChart:
    """What the macro `line_chart` draws. The paths' x runs from 0 to `width`."""

    paths: list[tuple[Line, str]]
    width: int
    x_ticks: Ticks
    y_ticks: Ticks
    marks: Ticks


def line_chart(
    xs: Sequence[Any],
    x_label: Callable[[Any], str],
    lines: Sequence[Line],
    y_label: Callable[[float], str],
    marks: Mapping[float, str] | None = None,
    least_step: float = 1,
    labelled: Sequence[int] | None = None,
) -> LineChart:
    """A chart of lines that each have a value for each of the evenly spaced `xs`.

    `marks` are upright lines, by position among the `xs`. `least_step` is the smallest difference
    that `y_label` can show. Unless `labelled` gives their positions, a few of the `xs` get a
    label, counted back from the last.
    """
    axis = Axis.around(np.array([line.values for line in lines], float), least_step)
    width = max(len(xs) - 1, 1)
    every = max(math.ceil(len(xs) / _MOST_X_LABELS), 1)
    labelled = labelled or range(len(xs))[::-every]
    return LineChart(
        paths=[(line, axis.path(line.values)) for line in lines],
        width=width,
        x_ticks=[(round(100 * at / width, 2), x_label(xs[at])) for at in labelled],
        y_ticks=axis.ticks(y_label),
        marks=[(round(100 * at / width, 2), label) for at, label in (marks or {}).items()],
    )


def round_below(value: float) -> float:
    """The largest of 1, 2 or 5 times a power of ten that is no more than the value."""
    power = 10.0 ** math.floor(math.log10(value))
    return max((digit for digit in (2, 5) if digit * power <= value), default=1) * power


@dataclass(frozen=True)
class MapFrame:
    """A map with north up and one scale both ways. It has no streets, so it needs no network."""

    middle: tuple[float, float]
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
        middle = (south + north) / 2, (west + east) / 2
        size_km = np.maximum(2 * km_from(middle, [north], [east])[0], _SMALLEST_MAP_KM)
        room = np.array([width, height]) - 2 * _MAP_MARGIN
        return cls(middle, float(min(room / size_km)), width, height)

    def place(self, latitude: ArrayLike, longitude: ArrayLike) -> tuple[Array, Array]:
        """The points' x and y in the SVG."""
        east, north = self.units_a_km * km_from(self.middle, latitude, longitude).T
        x, y = self.width / 2 + east, self.height / 2 - north
        return x.round(1).reshape(np.shape(latitude)), y.round(1).reshape(np.shape(latitude))

    @property
    def _scale_km(self) -> float:
        return round_below(self.width / 4 / self.units_a_km)

    @property
    def scale_length(self) -> float:
        return round(self._scale_km * self.units_a_km, 1)

    def scale_label(self, language: Language) -> str:
        km = self._scale_km
        return f"{language.number(km)} km" if km >= 1 else f"{language.number(1000 * km)} m"


def spread_out(x: Array, y: Array, gap: float, frame: MapFrame) -> tuple[Array, Array]:
    """Places on the map near these, about `gap` apart at least, so that none hides another."""
    # Each place is a complex number.
    # Points that coincide start a little way apart, each in a direction of its own.
    places = x + 1j * y + 0.1 * np.exp(2.4j * np.arange(len(x)))
    for _ in range(_SPREADING_ROUNDS):
        apart = places[:, None] - places
        overlap = np.maximum(gap - abs(apart), 0)
        np.fill_diagonal(overlap, 0)
        push = (np.exp(1j * np.angle(apart)) * overlap).sum(axis=1)
        if abs(push).max() < 0.5:
            break
        places += push / np.maximum(np.count_nonzero(overlap, axis=1), 2)
        places.real = places.real.clip(gap / 2, frame.width - gap / 2)
        places.imag = places.imag.clip(gap / 2, frame.height - gap / 2)
    return places.real.round(1), places.imag.round(1)

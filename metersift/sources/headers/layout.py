"""Which of a file's columns is which of ours."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from metersift.common.errors import UsageError, did_you_mean
from metersift.settings.sources import Source
from metersift.sources.headers.assets import (
    LEVELS,
    NOT_SUPPLIED,
    level_named,
    ratio_columns,
    supply_columns,
)
from metersift.sources.headers.channels import (
    MEASURES,
    Channel,
    Columns,
    channel_headers,
    channels_of,
)
from metersift.sources.headers.matching import position_of, recognised
from metersift.sources.headers.wide import interval_columns, month_columns
from metersift.sources.words import HEADERS, KWH_A_UNIT, any_of, header_words, plain, unit_named
from metersift.tables import BOOKKEEPING, DECLARATIONS, Declaration, Table

# What dates a row in a file that names no end of period and no month, best first.
_FALLBACK_DATES = {
    "period_start": ("start_time",),
    "period_end": ("end_time", "timestamp", "known_on"),
}

# How several columns make one of ours.
_OPERATORS = {"kwh": "+", "multiplier": "*", "kwh_times": "*"}
_COORDINATES = {
    "latitude": any_of("latitude, latitud, lat"),
    "longitude": any_of("longitude, longitud(?! de| k?m), lon, lng, long(?=$| dd| de[cg]| wgs)"),
}


@dataclass(frozen=True)
class Layout:
    """Where a table's columns are in a file, by position, under a source's options.

    Attributes:
        fixed: Our columns that are '@file', '@line' or '@text:…'.
        ambiguous: For a column of ours, the headers that fit it equally well. The first is taken.
        months: With a column a month, each one's date, or its months after `month_origin`.
        channels: With columns for export or for bands' registers, each channel's own.
        is_daily: A row is the energy of the day that it names.
        is_interval_columns: The `kwh` columns are the intervals of that day.
    """

    table: Declaration
    source: Source
    header: tuple[str, ...]
    columns: Columns
    fixed: dict[str, str] = field(default_factory=dict)
    ambiguous: Columns = field(default_factory=dict)
    months: dict[int, date | int] = field(default_factory=dict)
    month_origin: str | None = None
    channels: tuple[Channel, ...] = ()
    is_daily: bool = False
    is_interval_columns: bool = False

    def has(self, ours: str) -> bool:
        """Whether the file gives this column of ours, in a column, as fixed or by its shape."""
        is_implied = bool(self.months) and ours in ("month", "kwh")
        return ours in self.columns or ours in self.fixed or is_implied

    def title(self, ours: str) -> str:
        """What the file calls one of our columns, for a message."""
        names = [self.header[at] for at in self.columns.get(ours, ())]
        if len(names) > 8:
            return f"{names[0]} + … + {names[-1]}"
        return _OPERATORS.get(ours, "+").center(3).join(names) or self.fixed.get(ours, ours)

    def positions(self, ours: str) -> list[int]:
        """Where one of our columns is, in every channel and month."""
        found = [self.columns, *(channel.columns for channel in self.channels)]
        positions = [at for columns in found for at in columns.get(ours, ())]
        return list(dict.fromkeys([*positions, *(self.months if ours == "kwh" else ())]))

    def stated_meanings(self, title: str) -> dict[str, str]:
        """What the source says that a column's values mean, by their `plain` form."""
        return {
            plain(value): meaning
            for name, values in self.source.meanings.items()
            if plain(name) == plain(title)
            for value, meaning in values.items()
        }

    def with_columns(self, **columns: tuple[int, ...]) -> "Layout":
        return replace(self, columns=self.columns | columns)

    def without(self, *ours: str) -> "Layout":
        return replace(self, columns={k: at for k, at in self.columns.items() if k not in ours})

    @property
    def unused(self) -> list[int]:
        ours = {*self.columns, *MEASURES, "kwh_of_bands"}
        used = {at for name in ours for at in self.positions(name)}
        return [at for at, name in enumerate(self.header) if name and at not in used]

    @property
    def unaccounted(self) -> list[int]:
        """The unused columns that the source does not name as ignored."""
        ignored = set(map(plain, self.source.ignore))
        return [at for at in self.unused if plain(self.header[at]) not in ignored]

    @property
    def free(self) -> list[str]:
        """The header with only the unaccounted columns' names left in it."""
        unaccounted = set(self.unaccounted)
        return [name if at in unaccounted else "" for at, name in enumerate(self.header)]

    def is_open(self, ours: str) -> bool:
        """Whether the table has this column, and neither the file nor the source has settled it."""
        is_settled = self.has(ours) or ours in self.source.columns
        return ours in self.table.readable and not is_settled

    @property
    def missing(self) -> list[tuple[str, ...]]:
        """The table's required groups of which the file has no column."""
        return [group for group in self.table.required if not any(map(self.has, group))]

    @property
    def attributes(self) -> dict[str, int]:
        """The other columns of a customers file, under names that are safe everywhere."""
        names = {plain(self.header[at]).replace(" ", "_"): at for at in self.unaccounted}
        taken = {*BOOKKEEPING, *HEADERS["customers"]}
        return {f"{n}_2" if n in taken else n: at for n, at in names.items() if n}


def layout_of(header: Sequence[str], table: Table, source: Source) -> Layout:
    """Match headers to our columns; the source's own mapping comes first."""
    layout = _as_mapped(header, table, source)
    free = layout.free
    if not layout.table.is_metered:
        return _with_coordinates(_with_levels(_with_recognised(layout, free)))
    if table == "supply":
        free = ["" if _is_billed_energy(name) else name for name in free]
    qualified = channel_headers(free)
    unqualified = ["" if at in qualified else name for at, name in enumerate(free)]
    layout = _with_levels(_with_recognised(layout, unqualified))
    if layout.is_open("multiplier") and (ratios := ratio_columns(layout.free)):
        layout = layout.with_columns(multiplier=ratios)
    if wide := _with_a_column_a_month(layout, free):
        return wide
    layout = _with_fallback_dates(layout.without("inspected_on"))
    if any(ours in source.columns for ours in MEASURES):
        return layout
    if (sets := interval_columns(free)) and layout.has("period_end"):
        layout = layout.without(*MEASURES).with_columns(kwh=sets[0])
        ambiguous = {"kwh": tuple(each[0] for each in sets)} if len(sets) > 1 else {}
        return replace(layout, ambiguous=ambiguous, is_daily=True, is_interval_columns=True)
    if layout.has("direction"):
        qualified = {at: each for at, each in qualified.items() if each.direction == "import"}
    measures = {ours: at for ours, at in layout.columns.items() if ours in MEASURES}
    if channels := channels_of(qualified, measures):
        layout = layout.without(*MEASURES).with_columns(**channels[0].columns)
    if table == "supply" and ("kwh", "register_end") in layout.missing:
        layout = _with_one_of(layout, "kwh", supply_columns(layout.free))
    return replace(layout, channels=tuple(channels)) if len(channels) > 1 else layout


def _as_mapped(header: Sequence[str], table: Table, source: Source) -> Layout:
    columns, fixed = {}, {}
    for ours, theirs in source.columns.items():
        if not any(ours in names for names in HEADERS.values()):
            raise UsageError(f"'{ours}' is not our column.", did_you_mean(ours, HEADERS[table]))
        if ours not in HEADERS[table]:
            continue
        if theirs in ("@file", "@line") or theirs.startswith("@text:"):
            fixed[ours] = theirs
        elif theirs:
            is_several = ours in _OPERATORS and theirs not in header
            parts = theirs.split(_OPERATORS[ours]) if is_several else [theirs]
            columns[ours] = tuple(position_of(part, header) for part in parts)
    return Layout(DECLARATIONS[table], source, tuple(header), columns, fixed)


def _with_recognised(layout: Layout, free: list[str]) -> Layout:
    offered = recognised(free, layout.table.name)
    found = {ours: at for ours, at in offered.items() if ours not in layout.source.columns}
    if "kwh" in found:
        found["kwh"] = _likeliest_energy(found["kwh"], free)
    for ours in ("finding", "is_fraud"):  # Alone, either is the outcome.
        if ours in found and found[ours] == found.get("outcome"):
            del found[ours]
    ambiguous = {ours: tuple(positions) for ours, positions in found.items() if len(positions) > 1}
    firsts = {ours: (positions[0],) for ours, positions in found.items()}
    return replace(layout.with_columns(**firsts), ambiguous=ambiguous)


def _with_one_of(layout: Layout, ours: str, positions: Sequence[int]) -> Layout:
    if not positions or ours in layout.source.columns:
        return layout
    ambiguous = {ours: tuple(positions)} if len(positions) > 1 else {}
    others = {name: each for name, each in layout.ambiguous.items() if name != ours}
    return replace(layout.with_columns(**{ours: (positions[0],)}), ambiguous=others | ambiguous)


def _with_coordinates(layout: Layout) -> Layout:
    """Those that are one word of a longer header, such as '_location_latitude'."""
    found = {
        ours: [at for at, name in enumerate(layout.free) if words.search(header_words(name))]
        for ours, words in _COORDINATES.items()
        if layout.is_open(ours)
    }
    # Alone, 'longitud' is the length of a line.
    for ours, positions in found.items() if all(found.values()) else ():
        layout = _with_one_of(layout, ours, positions)
    return layout


def _with_levels(layout: Layout) -> Layout:
    """With a column for each level of the grid, a row is of the lowest, and fed from the next."""
    if layout.table.id_column != "asset_id" or "asset_id" in layout.fixed:
        return layout

    def at_level(level: int) -> list[int]:
        return [at for at, name in enumerate(layout.free) if level_named(name) == level]

    title = layout.title("asset_id")
    if not (layout.has("asset_id") and plain(title).startswith("asset")):
        own = level_named(title)
        lower = range(len(LEVELS) - 1, 0 if own is None else own, -1)
        is_replaced = own is not None or not layout.has("asset_id")
        candidates = next(filter(None, map(at_level, lower if is_replaced else lower[:1])), [])
        layout = _with_one_of(layout, "asset_id", candidates)
    level = level_named(layout.title("asset_id"))
    if level and layout.is_open("parent_id"):
        layout = _with_one_of(layout, "parent_id", at_level(level - 1))
    if level == len(LEVELS) - 1 and layout.is_open("kind"):
        layout = replace(layout, fixed=layout.fixed | {"kind": "@text:transformer"})
    return layout


def _is_billed_energy(name: str) -> bool:
    return bool(NOT_SUPPLIED.search(plain(name))) and "kwh" in recognised([name], "supply")


def _likeliest_energy(positions: list[int], header: Sequence[str]) -> list[int]:
    """Those in a unit of electricity; else one in another unit, to be refused by its name."""
    units = {at: unit for at in positions if (unit := unit_named(header[at]))}
    electric = [at for at, unit in units.items() if unit in KWH_A_UNIT]
    return electric or list(units)[-1:] or positions


def _with_a_column_a_month(layout: Layout, free: list[str]) -> Layout | None:
    months, origin = month_columns(free)
    is_long = layout.has("kwh") and any(map(layout.has, ("period_end", "month", "known_on")))
    if is_long or not months or not (origin is None or layout.has(origin)):
        return None
    kept = (layout.table.id_column, "meter_id", "unit", "direction", "band", "kwh_times", origin)
    layout = layout.without(*(ours for ours in layout.columns if ours not in kept))
    return replace(layout, months=months, month_origin=origin)


def _with_fallback_dates(layout: Layout) -> Layout:
    if layout.has("period_end") or layout.has("month"):
        return layout
    for ours, others in _FALLBACK_DATES.items():
        if ours == "period_end" and not layout.has("period_start"):
            others = (*others, "time")
        # Beside a date of its own, a start time is only the time of day.
        other = next((name for name in others if name in layout.columns), None)
        is_dated_apart = ours == "period_start" and layout.has("timestamp")
        if other and layout.is_open(ours) and not is_dated_apart:
            layout = layout.with_columns(**{ours: layout.columns[other]}).without(other)
    return layout

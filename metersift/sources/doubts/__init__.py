"""What the values in a file leave in doubt.

Each check takes some rows, and yields the problems that keep the file from being read.
"""

from collections.abc import Iterator

from metersift.findings import reading
from metersift.sources.doubts.columns import holds_figures
from metersift.sources.doubts.energy import doubts_about_energy, doubts_about_ratios
from metersift.sources.doubts.happenings import doubts_about_happenings
from metersift.sources.doubts.records import doubts_about_records, odd_ratings
from metersift.sources.doubts.units import unread_units
from metersift.sources.headers.assets import level_named
from metersift.sources.headers.problems import unread_column
from metersift.sources.problems import Problem
from metersift.sources.values.cells import Cells
from metersift.sources.values.times import times_of
from metersift.sources.words import any_of, plain


def doubts_about(cells: Cells) -> Iterator[Problem]:
    """All the checks, for a file's first rows."""
    table = cells.layout.table
    yield from _unread_by_their_words(cells)
    if table.is_metered:
        yield from doubts_about_energy(cells)
    elif not cells.layout.missing:
        yield from (doubts_about_happenings if table.is_of_happenings else doubts_about_records)(
            cells
        )
        yield from unread_units(cells)
        yield from _days_in_no_zone(cells)


def doubts_about_scale(cells: Cells) -> Iterator[Problem]:
    """For every batch: a unit, a rating or a multiplier may first differ on a file's last line."""
    yield from unread_units(cells)
    if cells.layout.table.is_metered:
        yield from doubts_about_ratios(cells)
    elif cells.layout.table.name == "network":
        yield from odd_ratings(cells)


def _unread_by_their_words(cells: Cells) -> Iterator[Problem]:
    """Unread columns that may hold one that the file lacks."""
    layout = cells.layout
    for at in layout.unaccounted:
        name = layout.header[at]
        if layout.is_open("parent_id") and level_named(name) in (0, 1):
            yield unread_column(layout, name, "parent_id")
        for ours, column in layout.table.columns.items():
            is_told = column.telltales and any_of(column.telltales).search(plain(name))
            if is_told and layout.is_open(ours) and holds_figures(cells, at):
                yield unread_column(layout, name, ours)


def _days_in_no_zone(cells: Cells) -> Iterator[Problem]:
    layout = cells.layout
    for ours, column in layout.table.columns.items():
        if column.kind == "date" and layout.has(ours) and not layout.source.timezone:
            times = times_of(cells.raw(ours))
            if times and times.may_be_midnight_or_noon:
                title = layout.title(ours)
                yield Problem(reading.DAY_IN_NO_ZONE(column=title), title, "timezone")
                return

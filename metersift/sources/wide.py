"""A column a month, or columns for each channel of a meter, turned into rows."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from metersift.sources.cells import Cells
from metersift.sources.dates import january_of
from metersift.sources.layout import Layout


def in_long_form(cells: Cells) -> Iterator[Cells]:
    """The same batch once for each month or channel, laid out as if it had only that one."""
    if cells.layout.months:
        return _month_by_month(cells)
    if cells.layout.channels:
        return _channel_by_channel(cells)
    return iter([cells])


def _month_by_month(cells: Cells) -> Iterator[Cells]:
    layout = cells.layout
    origin = np.array([], "datetime64[M]")
    if layout.month_origin == "year":
        origin = january_of(cells.number("year"))
    elif layout.month_origin:
        origin = cells.date(layout.month_origin).astype("datetime64[M]")
    fixed = {ours: text for ours, text in layout.fixed.items() if ours != "year"}
    shared = replace(layout.without(layout.month_origin or ""), fixed=fixed, months={})
    for at, when in layout.months.items():
        if isinstance(when, date):
            months = np.full(len(cells.batch.lines), when, "M8[M]")
        else:
            months = origin + np.timedelta64(when, "M")
        long_layout = shared.with_columns(kwh=(at,), month=(len(layout.header),))
        yield _with_a_column(cells, long_layout, pd.Series(months.astype("M8[s]")))


def _channel_by_channel(cells: Cells) -> Iterator[Cells]:
    layout, channels = cells.layout, cells.layout.channels
    # All channels give the same columns: an empty one stands in for what a channel lacks.
    empty = pd.Series(np.full(len(cells.batch.lines), np.nan))
    lacking = {ours: (len(layout.header),) for channel in channels for ours in channel.columns}
    has_bands = any(channel.band for channel in channels)
    has_export = any(channel.direction == "export" for channel in channels)
    for channel in channels:
        fixed = {"band": f"@text:{channel.band}"} if has_bands else {}
        fixed |= {"direction": f"@text:{channel.direction}"} if has_export else {}
        own = layout.without(*fixed).with_columns(**lacking | channel.columns)
        yield _with_a_column(cells, replace(own, fixed=layout.fixed | fixed, channels=()), empty)
        if layout.has("unmetered_kwh"):
            lacking["unmetered_kwh"] = (len(layout.header),)


def _with_a_column(cells: Cells, layout: Layout, column: pd.Series) -> Cells:
    layout = replace(layout, header=(*layout.header, ""))
    verdicts = cells.verdicts.take(slice(None))
    return Cells(cells.batch.with_column(column), layout, cells.spelling, verdicts)

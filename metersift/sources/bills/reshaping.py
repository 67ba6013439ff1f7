"""Other shapes of file brought to one row a bill, with its start and its end in two columns."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa

from metersift.sources.formats.grid import Batch, as_text, categorical
from metersift.sources.headers.layout import Layout
from metersift.sources.values.cells import Cells
from metersift.sources.values.dates import january_of, parse_date

_SPAN = re.compile(r"(?i)(?:from |del? |desde )?(.+?)(?: (?:-|to|al?|at[eé]|hasta) | ?– ?)(.+)")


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
    batch, verdicts = cells.batch.with_column(column), cells.verdicts.take(slice(None))
    return replace(cells, batch=batch, layout=layout, verdicts=verdicts)


def _is_span(text: str) -> bool:
    ends = match.groups() if (match := _SPAN.fullmatch(text)) else ("",)
    return all(parse_date(end, "dmy") or parse_date(end, "mdy") for end in ends)


def span_column(layout: Layout, first: Batch) -> int | None:
    """The position of the month's column, if it holds spans such as '15/01/25 - 14/02/25'."""
    if "month" not in layout.columns or layout.has("period_end"):
        return None
    at = layout.columns["month"][0]
    return at if any(map(_is_span, as_text(first.cells[at]).cat.categories)) else None


def layout_with_ends(layout: Layout, at: int) -> Layout:
    width, title = len(layout.header), layout.header[at]
    return replace(
        layout,
        header=(*layout.header, f"{title}, from", f"{title}, to"),
        columns=layout.columns | {"period_start": (width,), "period_end": (width + 1,)},
    )


def batch_with_ends(batch: Batch, at: int) -> Batch:
    """The batch with a span's start and end as two more columns, empty where a cell is no span."""
    ends = batch.cells[at].str.extract(_SPAN)
    start, end = (categorical(pa.array(ends[side], pa.string())) for side in ends)
    return batch.with_column(start).with_column(end)

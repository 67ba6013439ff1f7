"""A period written in one cell, such as '15/01/2025 - 14/02/2025', as two columns."""

import re
from dataclasses import replace

import pandas as pd
import pyarrow as pa

from metersift.sources.dates import parse_date
from metersift.sources.grid import Batch, as_text, categorical
from metersift.sources.layout import Layout

_SPAN = re.compile(r"(?i)(?:from |del? |desde )?(.+?)(?: (?:-|to|al?|at[eé]|hasta) | ?– ?)(.+)")


def _is_span(text: str) -> bool:
    ends = match.groups() if (match := _SPAN.fullmatch(text)) else ("",)
    return all(parse_date(end, "dmy") or parse_date(end, "mdy") for end in ends)


def span_column(layout: Layout, first: Batch) -> int | None:
    """The column taken for the month, if it holds spans."""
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
    """A cell that is no span has no end, so its row is quarantined like any other without one."""
    ends = batch.cells[at].str.extract(_SPAN)
    width = len(batch.cells.columns)
    added = {width + side: categorical(pa.array(ends[side], pa.string())) for side in ends}
    return replace(batch, cells=pd.concat([batch.cells, pd.DataFrame(added)], axis=1))

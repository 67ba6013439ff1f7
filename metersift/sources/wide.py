"""One column a month, turned into one row a month."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from metersift.sources.cells import Cells, Verdicts
from metersift.sources.typed import january_of


def month_by_month(cells: Cells) -> Iterator[Cells]:
    """The same batch once for each month's column, laid out as if it had `month` and `kwh`."""
    layout, frame = cells.layout, cells.batch.cells
    origin = np.array([], "datetime64[M]")
    if layout.month_origin == "year":
        origin = january_of(cells.number("year"))
    elif layout.month_origin:
        origin = cells.date(layout.month_origin).astype("datetime64[M]")
    shared = {ours: at for ours, at in layout.columns.items() if ours != layout.month_origin}
    month_at = len(frame.columns)
    for at, when in layout.months.items():
        if isinstance(when, date):
            months = np.full(len(frame), when, "M8[M]")
        else:
            months = origin + np.timedelta64(when, "M")
        dated = pd.concat([frame, pd.Series(months.astype("M8[s]"), name=month_at)], axis=1)
        long_layout = replace(
            layout,
            header=(*layout.header, "month"),
            columns={**shared, "kwh": (at,), "month": (month_at,)},
            fixed={ours: text for ours, text in layout.fixed.items() if ours != "year"},
            months={},
        )
        verdicts = Verdicts(len(frame))
        verdicts.kinds += cells.verdicts.kinds
        verdicts.kind_of_row[:] = cells.verdicts.kind_of_row
        yield Cells(replace(cells.batch, cells=dated), long_layout, cells.spelling, verdicts)

"""Where the values of a file of bills say more, or other, than its header."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from metersift.settings.sources import Source
from metersift.sources.cells import Cells
from metersift.sources.clock import PLAIN_DATES
from metersift.sources.grid import Batch, as_text
from metersift.sources.layout import Layout
from metersift.sources.layout_problems import column_option, unsettled
from metersift.sources.markers import has_few_values
from metersift.sources.problems import Problem
from metersift.sources.words import KWH_A_UNIT, plain, unit_named


def as_the_values_show(layout: Layout, first: Batch, source: Source) -> Layout:
    """A column of units is the unit, whatever its name. A 'Register' of codes is not a read."""
    if plain(layout.title("register_end")) == "register" and "register_end" not in source.columns:
        column = first.cells[layout.columns["register_end"][0]]
        if layout.has("kwh") and has_few_values(column) and not _holds_reads(column):
            layout = layout.without("register_end")
    if not layout.has("unit") and "unit" not in source.columns and not source.unit:
        columns = [at for at in unsettled(layout, source) if _holds_units(first.cells[at])]
        is_in_header = unit_named(layout.title("kwh")) and "kwh" in layout.columns
        if len(columns) == 1 and not is_in_header:
            layout = layout.with_columns(unit=(columns[0],))
    return layout


def _holds_reads(column: pd.Series) -> bool:
    return bool(as_text(column).cat.categories.str.fullmatch(r"[\d,. ]*\d{3}[\d,. e]*").any())


def _holds_units(column: pd.Series) -> bool:
    if not has_few_values(column):
        return False
    words = [plain(value) for value in as_text(column).cat.categories]
    return any(word in KWH_A_UNIT for word in words) and all(map(unit_named, words))


def value_problems(cells: Cells, source: Source) -> Iterator[Problem]:
    if "period_end" not in source.columns and _has_firsts_of_months(cells):
        title = cells.layout.title("period_end")
        yield Problem(
            "read_date_or_month",
            f"Column '{title}' holds firsts of months, which may be read dates or name the month.",
            f"Say which: {column_option('period_end', title)} or {column_option('month', title)}.",
            column=title,
            option="columns.month",
        )
    if "register_start" not in source.columns and _always_opens_at_zero(cells):
        title = cells.layout.title("register_start")
        yield Problem(
            "openings_all_zero",
            f"Column '{title}' is always 0, so each bill would be its meter's whole read.",
            "If each read goes on from the last: --column register_start=. If each does start "
            f"from 0: {column_option('register_start', title)}.",
            column=title,
            option="columns.register_start",
        )


def _has_firsts_of_months(cells: Cells) -> bool:
    """1 March, under a heading that says only 'date', may close February or name March."""
    layout = cells.layout
    is_settled = any(map(layout.has, ("period_start", "register_end", "days")))
    if is_settled or plain(layout.title("period_end")) not in PLAIN_DATES:
        return False
    days = pd.Series(cells.date("period_end")).dt.day.dropna()
    return bool(len(days) and (days == 1).all())


def _always_opens_at_zero(cells: Cells) -> bool:
    if cells.layout.has("kwh") or not cells.layout.has("register_start"):
        return False
    openings = cells.number("register_start")
    stated = openings[~np.isnan(openings)]
    return len(stated) > 1 and not stated.any()

"""Whether a file writes the day or the month first."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from metersift.settings.sources import setting
from metersift.sources.dates import as_days, parse_date, parse_month
from metersift.sources.problems import Problem

# The least and most days from one of a file's dates to the next.
Rhythm = tuple[int, int]
BILLS: Rhythm = (15, 400)
DAYS: Rhythm = (1, 1)
_UNTIL_ISSUED: Rhythm = (0, 75)
_YEAR_LAST = re.compile(r"(\d{1,2})[-/. ](\d{1,2})[-/. ](\d{4}|\d\d)")
_ORDERS = f"{setting('date_order', 'dmy')} or {setting('date_order', 'mdy')}"


def date_order(
    periods: Mapping[str, pd.Series], others: Mapping[str, pd.Series], rhythm: Rhythm | None
) -> str | Problem | None:
    """'dmy' or 'mdy' for a file's date columns (categorical text), or None if it cannot matter."""
    found = {
        (header, text): (int(match[1]), int(match[2]))
        for header, cells in {**periods, **others}.items()
        for text in cells.cat.categories
        if (match := _YEAR_LAST.fullmatch(text))
    }
    day_first = [cell for cell, (first, second) in found.items() if first > 12 >= second]
    month_first = [cell for cell, (first, second) in found.items() if second > 12 >= first]
    fewer, more = sorted((day_first, month_first), key=len)
    # One odd date is a slip of the hand, and only a bad row.
    if len({text for _, text in fewer}) > max(1, len(more) / 10):
        return Problem(
            "mixed_date_orders",
            f"It has dates in both orders, such as {more[0][1]} and {fewer[0][1]}.",
            "Export it again with one kind of date, at best YYYY-MM-DD.",
            column=fewer[0][0],
        )
    if len(more) > len(fewer):
        return "dmy" if more is day_first else "mdy"
    doubtful = [cell for cell, (first, second) in found.items() if first != second]
    if not doubtful:
        return None
    if rhythm and periods:
        timed = dict(periods)
        if doubtful[0][0] in others:
            # The periods are clear, and a bill is issued soon after its own.
            timed = dict([timed.popitem(), (doubtful[0][0], others[doubtful[0][0]])])
            rhythm = _UNTIL_ISSUED
        fits = [order for order in ("dmy", "mdy") if _keeps_rhythm(timed, order, rhythm)]
        if len(fits) == 1:
            return fits[0]
    header, text = doubtful[0]
    return Problem(
        "date_order",
        f"In column '{header}', {text} could have the day or the month first.",
        f"Say which: {_ORDERS}.",
        column=header,
        option="date_order",
        values=("dmy", "mdy"),
    )


def _keeps_rhythm(columns: Mapping[str, pd.Series], order: str, rhythm: Rhythm) -> bool:
    """Bills run for weeks or months. Read the wrong way round, they run for days, or backwards."""
    dates = []
    for cells in columns.values():
        days = [parse_date(text, order) or parse_month(text) for text in cells.cat.categories]
        dates.append(as_days([*days, None])[cells.cat.codes])
    has_both_ends = len(dates) > 1 and rhythm != DAYS
    gaps = dates[1] - dates[0] if has_both_ends else np.diff(np.unique(dates[0]))
    lengths = gaps[~np.isnat(gaps)].astype(int)
    least, most = rhythm
    return bool(len(lengths) and np.mean((lengths >= least) & (lengths <= most)) >= 0.9)

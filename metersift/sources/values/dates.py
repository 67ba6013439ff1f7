"""Dates and months as they are written, and whether a file puts the day or the month first."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.findings import reading
from metersift.sources.formats.grid import replace_texts
from metersift.sources.problems import Problem
from metersift.sources.words import MONTH_NUMBERS, plain

_TIME = re.compile(r",?[ T]\d{1,2}:\d\d.*$")
_SERIAL = re.compile(r"([1-7]\d{4})([.,]\d+(e0)?)?")
_SERIAL_WITH_TIME = r"([1-7]\d{4})[.,](\d+)(?:e0)?"
# Seconds or milliseconds since 1970, from 2001 to 2033.
_UNIX_TIME = r"(1\d{9})(?:\d{3})?(?:\.\d+(?:e0)?)?"
_SPREADSHEET_EPOCH = date(1899, 12, 30)
# The least and most days from one of a file's dates to the next.
Spacing = tuple[int, int]
BILL_SPACING: Spacing = (15, 400)
DAY_SPACING: Spacing = (1, 1)
_UNTIL_ISSUED: Spacing = (0, 75)
_YEAR_LAST = re.compile(r"(\d{1,2})[-/. ](\d{1,2})[-/. ](\d{4}|\d\d)")


def _year(text: str) -> int:
    if len(text) != 2:
        return int(text)
    return int(text) + (2000 if 2000 + int(text) <= date.today().year + 1 else 1900)


def _parts(text: str) -> tuple[list[str], list[int], list[str]]:
    """A cell's runs of digits, its month names as numbers, and its other words."""
    tokens = re.findall(r"\d+|[a-z]+", plain(text))
    filler = ("de", "del", "of", "st", "nd", "rd", "th", "o")
    words = [token for token in tokens if token.isalpha() and token not in filler]
    months = [MONTH_NUMBERS[word] for word in words if word in MONTH_NUMBERS]
    return [t for t in tokens if t.isdigit()], months, [w for w in words if w not in MONTH_NUMBERS]


@lru_cache(maxsize=2**16)
def parse_date(text: str, order: str) -> date | None:
    text = _TIME.sub("", text)
    if serial := _SERIAL.fullmatch(text):
        return _SPREADSHEET_EPOCH + timedelta(int(serial[1]))
    digits, months, other_words = _parts(re.sub(r"^(\d{4})(\d\d)(\d\d)(\.0)?$", r"\1-\2-\3", text))
    if other_words or len(digits) + len(months) != 3 or len(months) > 1:
        return None
    if len(digits[0]) == 4:
        order = "ymd"
    elif months and order != "ymd":
        order = "dmy"
    if months:
        digits.insert(1, str(months[0]))
    year, month, day = (digits[order.index(field)] for field in "ymd")
    with suppress(ValueError, OverflowError):
        if len(year) in (2, 4):
            return date(_year(year), int(month), int(day))
    return None


def parse_month(text: str, order: str = "dmy") -> date | None:
    """The first day of the month in '2025-03', '03/2025', '202503', 'mar-25' or a full date."""
    if day := parse_date(text, order):
        return day.replace(day=1)
    digits, months, other_words = _parts(re.sub(r"^(\d{4})(\d\d)(\.0)?$", r"\1-\2", text))
    if set(other_words) - {"m"} or len(digits) + len(months) != 2 or not digits:
        return None
    year, month = sorted(digits, key=len, reverse=True) + [str(month) for month in months]
    with suppress(ValueError, OverflowError):
        if len(year) == 4 or (months and len(year) == 2):
            return date(_year(year), int(month), 1)
    return None


def month_number(text: str) -> float:
    """1 to 12 from '3', '03' or 'marzo'; NaN otherwise."""
    digits, months, other_words = _parts(text.removesuffix(".0"))
    found = [*map(int, digits), *months]
    return found[0] if len(found) == 1 and not other_words and 1 <= found[0] <= 12 else np.nan


def as_days(days: list[date | None]) -> Array:
    return np.array(days, "datetime64[D]")


def january_of(year: Array) -> Array:
    return ((np.where(year < 100, year + 2000, year) - 1970) * 12).astype("datetime64[M]")


def with_clock_times(texts: pd.Index) -> pd.Index:
    """A spreadsheet's 45671.5, which is noon, as '45671 12:00', and Unix times as stamps in UTC."""

    def written_out(serial: re.Match[str]) -> str:
        minutes = round(float(f"0.{serial[2]}") * 24 * 60)
        return f"{serial[1]} {minutes // 60}:{minutes % 60:02d}"

    def in_utc(seconds: re.Match[str]) -> str:
        return datetime.fromtimestamp(int(seconds[1]), UTC).isoformat()

    if texts.str.fullmatch(_UNIX_TIME).any():
        texts = texts.str.replace(f"^{_UNIX_TIME}$", in_utc, regex=True)
    if not texts.str.fullmatch(_SERIAL_WITH_TIME).any():
        return texts
    return texts.str.replace(f"^{_SERIAL_WITH_TIME}$", written_out, regex=True)


def without_times(column: pd.Series) -> pd.Series:
    """A text column's dates alone, of which there are far fewer to parse than stamps."""
    texts = with_clock_times(column.cat.categories)
    if not texts.str.contains(":", regex=False).any():
        return column
    return replace_texts(column, texts.str.replace(_TIME.pattern, "", regex=True))


def with_day_and_month_swapped(days: Array) -> Array:
    """Undo an export that read day-first dates month-first wherever it could: days 1 to 12."""
    months = days.astype("datetime64[M]")
    years = days.astype("datetime64[Y]")
    day, month = days - months, months - years
    swapped = years + day.view("timedelta64[M]") + month.view("timedelta64[D]")
    return np.where(day < np.timedelta64(12, "D"), swapped, days)


def date_order(
    periods: Mapping[str, pd.Series], others: Mapping[str, pd.Series], spacing: Spacing | None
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
        return Problem(reading.MIXED_DATE_ORDERS(one=more[0][1], another=fewer[0][1]), fewer[0][0])
    if len(more) > len(fewer):
        return "dmy" if more is day_first else "mdy"
    doubtful = [cell for cell, (first, second) in found.items() if first != second]
    if not doubtful:
        return None
    if spacing and periods:
        timed = dict(periods)
        if doubtful[0][0] in others:
            # The periods are clear, and a bill is issued soon after its own.
            timed = dict([timed.popitem(), (doubtful[0][0], others[doubtful[0][0]])])
            spacing = _UNTIL_ISSUED
        fits = [order for order in ("dmy", "mdy") if _has_spacing(timed, order, spacing)]
        if len(fits) == 1:
            return fits[0]
    header, text = doubtful[0]
    finding = reading.DATE_ORDER(column=header, value=text)
    return Problem(finding, header, "date_order", ("dmy", "mdy"))


def _has_spacing(columns: Mapping[str, pd.Series], order: str, spacing: Spacing) -> bool:
    """Whether the dates, read in this order, lie as far apart as `spacing` says."""
    dates = []
    for cells in columns.values():
        days = [parse_date(text, order) or parse_month(text) for text in cells.cat.categories]
        dates.append(as_days([*days, None])[cells.cat.codes])
    has_both_ends = len(dates) > 1 and spacing != DAY_SPACING
    gaps = dates[1] - dates[0] if has_both_ends else np.diff(np.unique(dates[0]))
    lengths = gaps[~np.isnat(gaps)].astype(int)
    least, most = spacing
    return bool(len(lengths) and np.mean((lengths >= least) & (lengths <= most)) >= 0.9)

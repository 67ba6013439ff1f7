"""Dates and months as they are written. An order of day and month is never guessed."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, timedelta

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.common.errors import DataRefusedError
from metersift.settings.sources import setting
from metersift.sources.words import MONTH_NUMBERS, plain

_TIME = re.compile(r"[ T]\d{1,2}:\d\d.*$")
_SERIAL = re.compile(r"([1-7]\d{4})([.,]\d+(e0)?)?")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/. ](\d{1,2})[-/. ](\d{4}|\d\d)")
_SPREADSHEET_EPOCH = date(1899, 12, 30)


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


def date_order(columns: Mapping[str, pd.Series], is_monthly: bool) -> str | None:
    """'dmy' or 'mdy' for a file's date columns (categorical text), or None if it cannot matter."""
    found = {
        (header, text): (int(match[1]), int(match[2]))
        for header, cells in columns.items()
        for text in cells.cat.categories
        if (match := _YEAR_LAST.fullmatch(_TIME.sub("", text)))
    }
    votes = sum((first > 12) - (second > 12) for first, second in found.values())
    doubtful = [cell for cell, (first, second) in found.items() if first != second]
    if votes:
        return "dmy" if votes > 0 else "mdy"
    if not doubtful:
        return None
    if is_monthly:
        fits = [order for order in ("dmy", "mdy") if _is_billing_rhythm(columns, order)]
        if len(fits) == 1:
            return fits[0]
    header, text = doubtful[0]
    raise DataRefusedError(
        f"In column '{header}', {text} could have the day or the month first.",
        f"Say which: {setting('date_order', 'dmy')} or {setting('date_order', 'mdy')}.",
    )


def _is_billing_rhythm(columns: Mapping[str, pd.Series], order: str) -> bool:
    """Bills run for weeks or months. Read the wrong way round, they run for days, or backwards."""
    dates = [
        as_days([*(parse_date(text, order) for text in cells.cat.categories), None])[
            cells.cat.codes
        ]
        for cells in columns.values()
    ]
    gaps = dates[1] - dates[0] if len(dates) > 1 else np.diff(np.unique(dates[0]))
    days = gaps[~np.isnat(gaps)].astype(int)
    return bool(len(days) and np.mean((days >= 15) & (days <= 400)) >= 0.9)


def with_day_and_month_swapped(days: Array) -> Array:
    """Undo an export that read day-first dates month-first wherever it could: days 1 to 12."""
    months = days.astype("datetime64[M]")
    years = days.astype("datetime64[Y]")
    day, month = days - months, months - years
    swapped = years + day.view("timedelta64[M]") + month.view("timedelta64[D]")
    return np.where(day < np.timedelta64(12, "D"), swapped, days)

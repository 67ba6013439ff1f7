"""Dates and months as they are written."""

import re
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.sources.grid import respelt
from metersift.sources.words import MONTH_NUMBERS, plain

_TIME = re.compile(r",?[ T]\d{1,2}:\d\d.*$")
_SERIAL = re.compile(r"([1-7]\d{4})([.,]\d+(e0)?)?")
_SERIAL_WITH_TIME = r"([1-7]\d{4})[.,](\d+)(?:e0)?"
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


def with_clock_times(spellings: pd.Index) -> pd.Index:
    """A spreadsheet's 45671.5, which is noon, as '45671 12:00'."""

    def written_out(serial: re.Match[str]) -> str:
        minutes = round(float(f"0.{serial[2]}") * 24 * 60)
        return f"{serial[1]} {minutes // 60}:{minutes % 60:02d}"

    if not spellings.str.fullmatch(_SERIAL_WITH_TIME).any():
        return spellings
    return spellings.str.replace(f"^{_SERIAL_WITH_TIME}$", written_out, regex=True)


def without_times(column: pd.Series) -> pd.Series:
    """A text column's dates alone, of which there are far fewer to parse than stamps."""
    spellings = with_clock_times(column.cat.categories)
    if not spellings.str.contains(":", regex=False).any():
        return column
    return respelt(column, spellings.str.replace(_TIME.pattern, "", regex=True))


def with_day_and_month_swapped(days: Array) -> Array:
    """Undo an export that read day-first dates month-first wherever it could: days 1 to 12."""
    months = days.astype("datetime64[M]")
    years = days.astype("datetime64[Y]")
    day, month = days - months, months - years
    swapped = years + day.view("timedelta64[M]") + month.view("timedelta64[D]")
    return np.where(day < np.timedelta64(12, "D"), swapped, days)

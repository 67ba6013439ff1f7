"""Headers that are times: a column a month, or a column for each interval of a day."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta

from metersift.sources.values.dates import month_number, parse_date, parse_month
from metersift.sources.words import plain

_MONTHS_BEFORE = re.compile(
    r"(?:mes |month )?(\d+) (?:months? |mes |meses )?(?:anterior|anteriores|antes|atras|before|ago)"
    r"|(?:m|t|lag) ?(\d+)"
)
_ENERGY_WORDS = re.compile(r"\b(consumo|consumption|usage|energy|energia|[km]?wh|kbtu)\b")
_NEXT_MIDNIGHT_IN_UTC = re.compile(r"T(1[3-9]|2[0-3]):[03]0:00(\.0+)?(Z|\+00:?00)$")
_CLOCK_TIME = re.compile(r"(?i)\d{1,2}[:h]\d\d(:\d\d)?( ?[ap]m)?")
_SMALL_NUMBER = re.compile(r"(?<!\d)\d{1,4}(?!\d)")
# Intervals in a day, and in a day with the hour that a clock change repeats.
_INTERVALS_A_DAY = {24: 24, 25: 24, 48: 48, 50: 48, 96: 96, 100: 96, 144: 144, 288: 288}


def month_columns(header: Sequence[str]) -> tuple[dict[int, date | int], str | None]:
    """The month of each column that is headed by one, and our column that they count from.

    A month is a date, or a number of months after that column: 'March' is 2 after `year`.
    """
    names = [_ENERGY_WORDS.sub("", plain(name)).strip() for name in header]
    readings = [
        [_month_headed(name, words, order) for name, words in zip(header, names, strict=True)]
        for order in ("dmy", "mdy")
    ]
    best = max(readings, key=lambda months: (-months.count(None), len(set(months))))
    if months := {at: day for at, day in enumerate(best) if day and day.year >= 1970}:
        return dict(months), None
    if before := {at: m for at, name in enumerate(names) if (m := _MONTHS_BEFORE.fullmatch(name))}:
        return {at: -int(match[1] or match[2]) for at, match in before.items()}, "inspected_on"
    named = {at: month_number(name) for at, name in enumerate(names) if name.isalpha()}
    return {at: int(number) - 1 for at, number in named.items() if number > 0}, "year"


def _month_headed(name: str, words: str, order: str) -> date | None:
    if _NEXT_MIDNIGHT_IN_UTC.search(name) and (day := parse_date(name, order)):
        return (day + timedelta(1)).replace(day=1)
    if _CLOCK_TIME.match(name):
        return None
    return parse_month(name if ":" in name else words, order) or parse_month(words, order)


def interval_columns(header: Sequence[str]) -> list[tuple[int, ...]]:
    """Each set of columns that are alike but for a time or number, and that makes up a day."""
    alike = defaultdict(list)
    for at, name in enumerate(header):
        shape = _SMALL_NUMBER.sub("#", _CLOCK_TIME.sub("#", name))
        if "#" in shape and shape.count("#") <= 2 and not parse_month(name):
            alike[shape].append(at)
    return [tuple(columns) for columns in alike.values() if len(columns) in _INTERVALS_A_DAY]


def intervals_a_day(columns: Sequence[int]) -> int:
    return _INTERVALS_A_DAY[len(columns)]

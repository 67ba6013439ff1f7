"""Words, numbers and dates in the reader's language.

A message is written in English where it is used, as `language.say("{n} visits", n=...)`. Its
translations are in catalogues/LANGUAGE/TOPIC.po, a file for each part of the product.
"""

import math
from dataclasses import dataclass
from datetime import date
from functools import cache
from importlib.resources import files
from io import BytesIO
from typing import Any

from babel import Locale
from babel.dates import format_date, format_skeleton
from babel.messages.catalog import Catalog
from babel.messages.pofile import read_po
from babel.numbers import format_decimal, format_percent

from metersift.common.months import Month

_MISSING = "–"
_LOCALES = {"en": "en_GB", "es": "es", "pt": "pt_BR"}


def message(text: str) -> str:
    """Marks text in a constant for the catalogues. `Language.say` translates it later."""
    return text


@dataclass(frozen=True)
class Language:
    """One of en, es and pt."""

    code: str = "en"

    @property
    def locale(self) -> Locale:
        return _locale(self.code)

    def say(self, text: str, /, **values: object) -> str:
        """The English text in this language, with the values in place of its `{names}`."""
        return self.translate(text).format(**values)

    def translate(self, text: str) -> str:
        """The text in this language, with its placeholders left in. Unknown text is kept."""
        return str(_translations(self.code).get(text, text))

    def say_count(self, one: str, several: str, count: int, /, **values: object) -> str:
        """The singular or the plural, with the count in place of `{count}`."""
        one, several = _translations(self.code).get((one, several), (one, several))
        return (one if count == 1 else several).format(count=self.number(count), **values)

    def number(self, value: float | None, decimals: int = 0) -> str:
        if value is None or math.isnan(value):
            return _MISSING
        # Adding zero turns the -0.0 of a rounded small negative into 0.0.
        rounded = round(float(value), decimals) + 0.0
        return format_decimal(rounded, _pattern(decimals), self.locale)

    def exact(self, value: float) -> str:
        """A number with all the decimals that it has, as for a price from the settings."""
        return format_decimal(value, locale=self.locale, decimal_quantization=False)

    def percent(self, share: float | None, decimals: int = 0) -> str:
        if share is None or math.isnan(share):
            return _MISSING
        rounded = round(float(share), decimals + 2) + 0.0
        return format_percent(rounded, f"{_pattern(decimals)}\N{NO-BREAK SPACE}%", self.locale)

    def month(self, month: int) -> str:
        """As in 'June 2025'."""
        return format_skeleton("yMMMM", Month(month).first_day, locale=self.locale)

    def short_month(self, month: int) -> str:
        """As in 'Jun 25', for an axis."""
        return format_date(Month(month).first_day, "LLL yy", self.locale)

    def day(self, day: date) -> str:
        return format_date(day, "medium", self.locale)


def _pattern(decimals: int) -> str:
    return "#,##0" + ("." + "0" * decimals if decimals else "")


@cache
def _locale(code: str) -> Locale:
    return Locale.parse(_LOCALES[code])


def catalogues(code: str) -> list[Catalog]:
    """The language's catalogues. English has none: it is the language of the source."""
    folder = files("metersift.language") / "catalogues" / code
    paths = sorted(folder.iterdir(), key=lambda path: path.name) if folder.is_dir() else []
    return [read_po(BytesIO(path.read_bytes())) for path in paths]


@cache
def _translations(code: str) -> dict[Any, Any]:
    """Each message's translation, or for a singular and its plural, the pair of them."""
    entries = (entry for catalogue in catalogues(code) for entry in catalogue)
    return {entry.id: entry.string for entry in entries if entry.id and entry.string}

"""Words, numbers and dates in the reader's language.

A message is written in English where it is used, as `language.say("{n} visits", n=...)`. Its
translations are in catalogues/LANGUAGE/TOPIC.po, a file for each part of the product.
"""

import math
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cache
from importlib.resources import files
from io import BytesIO
from typing import Any

from babel import Locale, localedata
from babel.dates import format_date, format_skeleton
from babel.messages.catalog import Catalog
from babel.messages.pofile import read_po
from babel.numbers import format_decimal, format_percent

from metersift.common.months import Month

_MISSING = "–"
# Whose numbers and dates a language takes where no country is named. Spanish has both 9.781 and
# 9,781 for a thousand times the other, so it takes Costa Rica's 9 781, which reads only one way.
_LOCALES = {"en": "en_GB", "es": "es_CR", "pt": "pt_BR"}


def message(text: str) -> str:
    """Marks text in a constant for the catalogues. `Language.say` translates it later."""
    return text


def checked_code(written: str) -> str:
    """'es_MX' or 'es-mx' as the tag 'es-MX'. Raises ValueError for one that we do not speak."""
    base, _, country = written.replace("-", "_").partition("_")
    base, country = base.lower(), country.upper()
    if base not in _LOCALES or (country and not localedata.exists(f"{base}_{country}")):
        raise ValueError(f"must be {', '.join(_LOCALES)}, or one with its country, such as es_MX")
    return f"{base}-{country}" if country else base


@dataclass(frozen=True)
class Language:
    """`code` is en, es or pt, alone or with the country whose numbers and dates to use: es-MX."""

    code: str = "en"

    @property
    def base(self) -> str:
        """The code without its country."""
        return self.code[:2]

    @property
    def locale(self) -> Locale:
        return _locale(self.code)

    def say(self, text: str, /, **values: object) -> str:
        """The English text in this language, with the values in place of its `{names}`."""
        return self.translate(text).format(**values)

    def translate(self, text: str) -> str:
        """The text in this language, with its placeholders left in. Unknown text is kept."""
        return str(_translations(self.base).get(text, text))

    def say_count(self, one: str, several: str, count: int, /, **values: object) -> str:
        """The singular or the plural, with the count in place of `{count}`."""
        one, several = _translations(self.base).get((one, several), (one, several))
        return (one if count == 1 else several).format(count=self.number(count), **values)

    def number(self, value: float | None, decimals: int = 0) -> str:
        if value is None or math.isnan(value):
            return _MISSING
        # Adding zero turns the -0.0 of a rounded small negative into 0.0.
        rounded = round(float(value), decimals) + 0.0
        return format_decimal(rounded, self._pattern(decimals), self.locale)

    def exact(self, value: float) -> str:
        """A number with all the decimals that it has, as for a price from the settings."""
        return self.number(value, decimals_of(value))

    def percent(self, share: float | None, decimals: int = 0) -> str:
        if share is None or math.isnan(share):
            return _MISSING
        rounded = round(float(share), decimals + 2) + 0.0
        pattern = f"{self._pattern(decimals)}\N{NO-BREAK SPACE}%"
        return format_percent(rounded, pattern, self.locale)

    def month(self, month: int) -> str:
        """As in 'June 2025'."""
        return format_skeleton("yMMMM", Month(month).first_day, locale=self.locale)

    def short_month(self, month: int) -> str:
        """As in 'Jun 25', for an axis."""
        return format_date(Month(month).first_day, "LLL yy", self.locale)

    def day(self, day: date) -> str:
        return format_date(day, "medium", self.locale)

    def _pattern(self, decimals: int) -> str:
        # Three decimals would pass for thousands in half of the countries that read plain Spanish.
        if self.code == "es" and decimals == 3:
            decimals = 4
        # India groups by lakhs, so the whole part is the locale's own.
        whole = self.locale.decimal_formats[None].pattern.partition(".")[0]
        return f"{whole}.{'0' * decimals}" if decimals else str(whole)


def decimals_of(value: float) -> int:
    """How many decimals show the number in full."""
    return max(-int(Decimal(str(value)).normalize().as_tuple().exponent), 0)


@cache
def _locale(code: str) -> Locale:
    return Locale.parse(_LOCALES.get(code, code).replace("-", "_"))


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

"""Money that a file gives in cents or in thousands. It is stored in whole currency."""

import re
from collections.abc import Collection, Iterator, Sequence

from metersift.findings import reading
from metersift.sources.headers.layout import Layout
from metersift.sources.problems import Problem, column_option
from metersift.sources.words import any_of, header_words, plain

MONEY_SCALES = {"cents": 0.01, "thousands": 1e3, "lakhs": 1e5, "millions": 1e6, "crores": 1e7}
_SPELLINGS = {
    "cents": any_of("cents?, centavos?, centimos?, pais[ae], pence, kobo, pesewas?"),
    "thousands": any_of(r"thousands?, milhares, en miles, miles de, (?<!\d )000s?, x ?1000"),
    "lakhs": any_of("lakhs?, lacs?"),
    "millions": any_of("millions?, millones, milhoes"),
    "crores": any_of("crores?"),
}
_A_SCALE = "|".join(each.pattern for each in _SPELLINGS.values())
# 'K' is also the kwacha, and 'M.N.' the national currency.
_MAY_BE_A_SCALE = any_of(
    r"""[km](?:usd|eur)?(?! n\b| pesa| sh), mm, mio, mil, miles, billions?, cts, minor, x ?10+,
    100+, \d 000, 10 ?[2369]"""
)
_WHOLE_AND_CENTS = re.compile(rf"\b(?:and|y|e|dollars|rs|rupees) {_SPELLINGS['cents'].pattern}")
_OF_UNITS = any_of(
    "units?, uom, scale, denomination, currency, unidad(?:es?)?, escala, moneda, moeda"
)
_SCALE_IN_A_TITLE = re.compile(
    rf"(?:\b(?:in|en|em)|{_OF_UNITS.pattern}) (?:\w+ )?(?:{_A_SCALE}|mil(?:es)?\b)"
)


def money_columns(layout: Layout) -> list[str]:
    columns = layout.table.columns
    return [ours for ours in columns if columns[ours].quantity == "money" and layout.has(ours)]


def scale_named(text: str) -> str | None:
    """The one of `MONEY_SCALES` that a header names beyond doubt."""
    words = header_words(text)
    named = [scale for scale, spellings in _SPELLINGS.items() if spellings.search(words)]
    return named[0] if len(named) == 1 and not _WHOLE_AND_CENTS.search(words) else None


def scales_in_column(header: str, values: Collection[str]) -> set[str]:
    """The scales that a column's values name. Among names or notes, 'Pence' names none."""
    scales = {scale_named(text) for text in values}
    is_of_units = _OF_UNITS.search(header_words(header))
    if is_of_units and any(re.fullmatch(r"k|mil|miles|1 ?000", plain(text)) for text in values):
        scales.add("thousands")
    return {each for each in scales if each} if is_of_units or None not in scales else set()


def unclear_scales(layout: Layout, titles: Sequence[str]) -> Iterator[Problem]:
    """A header that hints at a scale, or a title above that names one for any of the columns."""
    scaled_titles = [text for text in titles if _SCALE_IN_A_TITLE.search(plain(text))]
    for ours in money_columns(layout):
        name, words = layout.title(ours), header_words(layout.title(ours))
        if ours in layout.source.columns or ours in layout.source.units or scale_named(name):
            continue
        is_hinted = _MAY_BE_A_SCALE.search(words) or re.search(_A_SCALE, words)
        for text in [name] if is_hinted else scaled_titles[:1]:
            option = column_option(ours, name)
            finding = reading.UNCLEAR_MONEY(text=text, column=name, option=option)
            yield Problem(finding, name, f"columns.{ours}", (name,))

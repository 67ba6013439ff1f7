"""Proposals for the columns whose headers mean nothing to us, from their words and their values.

Only `setup` guesses, and it shows each guess. Reading a file never does.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.sources.formats.grid import as_written
from metersift.sources.headers.matching import MONEY
from metersift.sources.preview import Preview
from metersift.sources.values.dates import parse_date, parse_month
from metersift.sources.values.numbers import parse_numbers
from metersift.sources.words import CHOICES, KWH_A_UNIT, plain, unit_named

_SAMPLE_ROWS = 2000
_MOSTLY = 0.9
_OWNER_WORDS = re.compile(
    r"\b(cli|cust|cuenta|cta|acc|abon|usuar|sumin|serv|contr|instal|consumer|poliza|matric|trafo|asset)"
)
_NUMBER_WORDS = re.compile(r"\b(id|cod\w*|nro|num\w*|no|n|ref\w*)\b")
_NOT_THE_OWNER = re.compile(
    r"\b(fact|fatur|invoice|bill|medid|contador|meter|recibo|dni|nombre|name|nome|tipo|type)"
)
_ENERGY_WORDS = re.compile(r"\b(cons|energ|activ|ativ|usage|kwh)")
_MONEY_WORDS = re.compile(r"\b(monto|amount|valor|precio|price|charge|cargo|total|saldo)")


@dataclass(frozen=True)
class Guess:
    ours: str
    theirs: str
    because: str


@dataclass(frozen=True)
class Sample:
    """The first values of one column."""

    header: str
    texts: pd.Series

    def share(self, test: Callable[[str], object]) -> float:
        filled = self.texts[self.texts != ""]
        return float(filled.map(lambda text: bool(test(text))).mean()) if len(filled) else 0

    def says(self, words: re.Pattern[str]) -> bool:
        return bool(words.search(plain(self.header)))

    @cached_property
    def days(self) -> Array | None:
        """The dates as ordinals, or None if these are not dates. Short plain numbers are not."""
        if self.share(lambda text: re.fullmatch(r"[\d.,]{1,7}", text)) > _MOSTLY:
            return None
        for order in ("dmy", "mdy"):
            days = [parse_date(text, order) for text in self.texts]
            if np.mean([day is not None for day in days]) > _MOSTLY:
                return np.array([day.toordinal() if day else np.nan for day in days])
        return None

    @cached_property
    def is_months(self) -> bool:
        return self.days is None and self.share(parse_month) > _MOSTLY

    @cached_property
    def numbers(self) -> Array | None:
        if self.days is not None or self.is_months:
            return None
        readings = [parse_numbers(pd.Index(self.texts), mark) for mark in ("point", "comma")]
        best = max(readings, key=lambda values: np.isfinite(values).sum())
        return best if np.isfinite(best).mean() > _MOSTLY else None


def samples_of(preview: Preview, positions: list[int]) -> list[Sample]:
    cells = preview.head[0].cells.iloc[:_SAMPLE_ROWS]
    return [Sample(preview.layout.header[at], pd.Series(as_written(cells[at]))) for at in positions]


def guesses(preview: Preview) -> list[Guess]:
    """A guess for each required column that is missing, unless two columns fit equally well."""
    free, found = samples_of(preview, preview.layout.unused), list[Guess]()
    for ours, *_ in preview.layout.missing:
        kind = preview.layout.table.columns[ours].kind
        guesser = _BY_NAME.get(ours, _dated if kind == "date" else None)
        for guess in guesser(ours, free, preview) if guesser else ():
            found.append(guess)
            free = [each for each in free if each.header != guess.theirs]
    return found


def _clear_best(samples: list[Sample], score: Callable[[Sample], int]) -> Sample | None:
    merits = [score(each) for each in samples]
    best = [each for each, own in zip(samples, merits, strict=True) if own == max(merits)]
    return best[0] if len(best) == 1 and max(merits) >= 0 else None


def _owner(ours: str, free: list[Sample], preview: Preview) -> Iterator[Guess]:
    def score(column: Sample) -> int:
        by_header = 2 * column.says(_OWNER_WORDS) + column.says(_NUMBER_WORDS)
        # A customer has many bills, and one record.
        repeats_as_ids_do = column.texts.is_unique != preview.layout.table.is_metered
        has_one_length = column.texts.str.len().nunique() == 1
        return by_header + repeats_as_ids_do + has_one_length - 4 * column.says(_NOT_THE_OWNER) - 1

    def may_be_ids(column: Sample) -> bool:
        is_codes = column.share(lambda text: re.fullmatch(r"[\w/-]*\d[\w/-]*", text)) > _MOSTLY
        return is_codes and column.days is None and not column.is_months

    if best := _clear_best(list(filter(may_be_ids, free)), score):
        yield Guess(ours, best.header, f"it holds codes such as {best.texts[0]}")


def _dated(ours: str, free: list[Sample], preview: Preview) -> Iterator[Guess]:
    dated = [each for each in free if each.days is not None]
    if len(dated) == 1:
        yield Guess(ours, dated[0].header, "it is the only column of dates")


def _period(ours: str, free: list[Sample], preview: Preview) -> Iterator[Guess]:
    days = {each.header: each.days for each in free if each.days is not None}
    months = [each for each in free if each.is_months]
    spans = [
        pair for pair in permutations(days, 2) if np.nanmedian(days[pair[1]] - days[pair[0]]) >= 25
    ]
    if len(days) == 2 and spans and not preview.layout.has("period_start"):
        start, end = spans[0]
        yield Guess("period_start", start, f"its dates are a month or more before those of {end}")
        yield Guess(ours, end, "it holds the later dates")
    elif not days and len(months) == 1:
        yield Guess("month", months[0].header, "it is the only column of months")
    else:
        yield from _dated(ours, free, preview)


def _energy(ours: str, free: list[Sample], preview: Preview) -> Iterator[Guess]:
    def is_other_figure(column: Sample) -> bool:
        is_other_unit = unit_named(column.header) not in (None, *KWH_A_UNIT)
        is_money = bool(MONEY.search(column.header)) or column.says(_MONEY_WORDS)
        return is_other_unit or is_money or column.says(_NUMBER_WORDS)

    figures = [each for each in free if each.numbers is not None and not is_other_figure(each)]
    values = {each.header: each.numbers for each in figures[:12] if each.numbers is not None}
    for use, opening, closing in permutations(values, 3):
        is_advance = np.isclose(values[closing] - values[opening], values[use])
        if is_advance.mean() > _MOSTLY and np.nanmedian(values[use]) < np.nanmedian(
            values[opening]
        ):
            yield Guess(ours, use, f"it is {closing} less {opening}")
            return
    best = _clear_best(figures, lambda column: column.says(_ENERGY_WORDS))
    if best and best.says(_ENERGY_WORDS):
        yield Guess(ours, best.header, "it holds numbers, and its header speaks of energy")
    elif best and not _only_grows(best):
        yield Guess(ours, best.header, "it is the only column of amounts")


def _only_grows(column: Sample) -> bool:
    """Whether the numbers mostly rise, or mostly fall, from row to row, as a register's do."""
    assert column.numbers is not None
    steps = np.sign(np.diff(column.numbers))
    return bool(abs(np.nanmean(steps)) > 0.5) if len(steps) else False


def _worded(ours: str, free: list[Sample], preview: Preview) -> Iterator[Guess]:
    words = CHOICES.get(ours, {})
    known = [
        each
        for each in free
        if each.numbers is None and each.share(lambda text: plain(text) in words) > 0.3
    ]
    if len(known) == 1:
        yield Guess(ours, known[0].header, f"it holds words such as {known[0].texts[0]}")


_BY_NAME = {
    "customer_id": _owner,
    "asset_id": _owner,
    "period_end": _period,
    "kwh": _energy,
    "outcome": _worded,
    "kind": _worded,
}

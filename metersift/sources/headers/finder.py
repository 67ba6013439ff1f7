"""Finding the header among a file's first rows. It may take two of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from metersift.common.errors import DataRefusedError, UsageError
from metersift.settings.sources import Limits, Source
from metersift.sources.headers.channels import channel_headers
from metersift.sources.headers.layout import layout_of
from metersift.sources.headers.matching import recognised
from metersift.sources.headers.wide import month_columns
from metersift.sources.words import plain
from metersift.tables import DECLARATIONS, Table

SEARCHED_ROWS = 60
_NUMBER = re.compile(r"-?\d[\d.,]*(e0)?")
_NUMBER_OR_DATE = re.compile(r"[-\d.,/: ]+(e0)?")


@dataclass(frozen=True)
class Header:
    """The columns' names, and the rows that they stand on, counted from 0."""

    names: list[str]
    first_row: int
    last_row: int
    known_columns: int
    titles: list[str]

    @property
    def score(self) -> tuple[int, int]:
        return self.known_columns, sum(map(bool, self.names))


@dataclass(frozen=True)
class HeaderFinder:
    table: Table
    source: Source
    limits: Limits

    def find(self, rows: Sequence[Sequence[str]]) -> Header:
        """The first row that names the most known columns, or failing that the first widest."""
        rows = rows[:SEARCHED_ROWS]
        if not any(map(any, rows)):
            raise DataRefusedError("The file is empty.", "Export it again.")
        candidates = [self._header(rows, row, at, at) for at, row in enumerate(rows)]
        best = max(candidates, key=lambda each: each.score)
        # A title such as 'Account,123' can name one column too, but it is narrower than the table.
        if best.known_columns > 1:
            best = next(each for each in candidates if each.known_columns == best.known_columns)

        for top in (best.first_row, best.first_row - 1):
            if 0 <= top < len(rows) - 1 and _is_one_header(rows[top], rows[top + 1]):
                both = self._header(rows, _joined(rows[top], rows[top + 1]), top, top + 1)
                # The row above may be a mere title, so it must cost no column its meaning.
                if top == best.first_row or both.known_columns >= best.known_columns:
                    return both
        return best

    def is_complete(self, names: Sequence[str]) -> bool:
        """Whether these columns alone make the table."""
        try:
            return not layout_of(names, self.table, self.source).missing
        except UsageError:
            return False

    def require_within_limit(self, names: Sequence[str]) -> None:
        if len(names) > self.limits.columns:
            raise DataRefusedError(
                f"It has {len(names):,} columns, over the limit of {self.limits.columns:,}.",
                "Leave some out, or raise limits.columns.",
            )

    def _header(
        self, rows: Sequence[Sequence[str]], names: Sequence[str], first: int, last: int
    ) -> Header:
        self.require_within_limit(names)
        known = _known_positions(names, self.table, self.source)
        titles = [cell for row in rows[:first] for cell in row if cell]
        return Header(list(names), first, last, len(known), titles)


def _is_one_header(top: Sequence[str], below: Sequence[str]) -> bool:
    """A heading that spans columns, such as 'Consumption' over 'Peak' and 'Off-peak'."""
    pairs = [pair for pair in zip_longest(top, below, fillvalue="") if any(pair)]
    is_data = any(_NUMBER_OR_DATE.fullmatch(cell) for cell in below)
    if is_data or sum(map(bool, below)) < 2 or all(pairs[0]):
        return False
    spans = [
        heading and (not next_heading or next_heading == heading) and part and next_part
        for (heading, part), (next_heading, next_part) in pairwise(pairs)
    ]
    return any(spans)


def _joined(top: Sequence[str], below: Sequence[str]) -> list[str]:
    names, spanning = [], ""
    for heading, part in zip_longest(top, below, fillvalue=""):
        names.append(f"{heading or spanning} {part}".strip() if part else heading)
        spanning = (heading or spanning) if part else ""
    return names


def _known_positions(row: Sequence[str], table: Table, source: Source) -> set[int]:
    """The cells of a row that would mean something to us, were it the header."""
    mapped = {plain(name) for text in source.columns.values() for name in [text, *text.split("+")]}
    known = {at for positions in recognised(row, table).values() for at in positions}
    known |= {at for at, name in enumerate(row) if name and plain(name) in mapped}
    if DECLARATIONS[table].is_metered and known:
        times = {*month_columns(row)[0], *channel_headers(row)}
        # A row of data has dates and bands too, but beside numbers.
        if all(at in times for at, name in enumerate(row) if _NUMBER.fullmatch(name.strip())):
            known |= times
    return known

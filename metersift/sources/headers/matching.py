"""Headers matched to our columns by their words."""

import re
from collections.abc import Sequence
from functools import lru_cache

from metersift.common.errors import DataRefusedError, UsageError, did_you_mean
from metersift.sources.bills.words import ELECTRICITY, NOT_ELECTRICITY
from metersift.sources.words import HEADERS, header_key, plain, unit_named
from metersift.tables import DECLARATIONS, Table

MONEY = re.compile(r"(?i)[$€£%]|\b(cost|costo|coste|custo|importe|usd|eur|brl|ars|cop|mxn)\b")


@lru_cache(maxsize=4096)
def keys_of(header: str) -> frozenset[str]:
    """A header with and without its unit or bracketed remark: 'Consumo (kWh)' is 'consumo'."""
    if not header:
        return frozenset()
    bare = re.sub(r"\(.*?\)|\[.*?\]", "", header) or header
    if unit := unit_named(bare):
        bare = re.sub(rf"\b(en |em |in )?{unit}\b", "", plain(bare)) or "kwh"
    return frozenset({header_key(header), header_key(bare)})


def recognised(header: Sequence[str], table: Table) -> dict[str, list[int]]:
    """For each of our columns, every position that holds its likeliest header."""
    positions_of: dict[str, list[int]] = {}
    for at, name in enumerate(header):
        for key in keys_of(name):
            positions_of.setdefault(key, []).append(at)
    found = {}
    for ours, column in DECLARATIONS[table].readable.items():
        for synonym in filter(positions_of.__contains__, HEADERS[table][ours]):
            offered = positions_of[synonym]
            if fitting := [at for at in offered if _may_hold(header[at], column.quantity)]:
                found[ours] = fitting
                break
    return found


def _may_hold(header: str, quantity: str | None) -> bool:
    """Whether a header fits the quantity: 'Usage (Cost)' and 'Usage (Gas)' are not our energy."""
    if MONEY.search(header):
        return quantity == "money"
    words = plain(header)
    is_another_fuel = NOT_ELECTRICITY.search(words) and not ELECTRICITY.search(words)
    return not (quantity == "energy" and is_another_fuel)


def position_of(name: str, header: Sequence[str]) -> int:
    for form in (str.strip, plain):
        positions = [at for at, cell in enumerate(header) if form(cell) == form(name)]
        if len(positions) == 1:
            return positions[0]
        if positions:
            raise DataRefusedError(f"Two columns are named '{name}'.", "Rename one of them.")
    raise UsageError(f"The file has no column '{name}'.", did_you_mean(name, filter(None, header)))

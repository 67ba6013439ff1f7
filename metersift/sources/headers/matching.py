"""Headers matched to our columns by their words."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from metersift.common.errors import DataRefusedError, UsageError, did_you_mean
from metersift.sources.bills.words import ELECTRICITY, NOT_ELECTRICITY
from metersift.sources.words import HEADERS, header_key, plain, unit_named, with_plain_units
from metersift.tables import DECLARATIONS, Table

MONEY = re.compile(r"(?i)[$€£%]|\b(cost|costo|coste|custo|importe|usd|eur|brl|ars|cop|mxn)\b")
# 'Rating (kV)' is a voltage, and 'Longitud (km)' the length of a line.
_OTHER_UNITS = {"rating": {"kv"}, "degrees": {"km", "m", "metros"}}


@lru_cache(maxsize=4096)
def keys_of(header: str) -> frozenset[str]:
    """A header with and without its unit or bracketed remark: 'Consumo (kWh)' is 'consumo'."""
    if not header:
        return frozenset()
    bare = re.sub(r"\(.*?\)|\[.*?\]", "", header) or header
    if unit := unit_named(bare):
        bare = re.sub(rf"\b(en |em |in )?{unit}\b", "", with_plain_units(bare)) or "kwh"
    return frozenset({header_key(header), header_key(bare)})


def recognised(header: Sequence[str], table: Table) -> dict[str, list[int]]:
    """For each of our columns, every position that holds its likeliest header."""
    declaration = DECLARATIONS[table]
    whole = _positions_by_key(header)
    in_a_group = {} if declaration.is_metered else _positions_by_key(map(_without_group, header))
    in_a_group.pop("id", None)
    found = {}
    for ours, column in declaration.readable.items():
        for synonym in HEADERS[table][ours]:
            offered = whole.get(synonym) or in_a_group.get(synonym, [])
            if fitting := [at for at in offered if _may_hold(header[at], column.quantity)]:
                found[ours] = fitting
                break
    return found


def _positions_by_key(header: Iterable[str]) -> dict[str, list[int]]:
    positions_of: dict[str, list[int]] = {}
    for at, name in enumerate(header):
        # A form's or a database's own number for the row is nobody's id.
        for key in keys_of(name) if name.lower() != "_id" else ():
            positions_of.setdefault(key, []).append(at)
    return positions_of


def _without_group(header: str) -> str:
    """A form's field without the groups that it is in: 'visit/outcome', 'visit-outcome'."""
    return re.split("/" if " " in header else "[-/.:]", header)[-1]


def _may_hold(header: str, quantity: str | None) -> bool:
    """Whether a header fits the quantity: 'Usage (Cost)' and 'Usage (Gas)' are not our energy."""
    if MONEY.search(header):
        return quantity == "money"
    words = plain(header)
    if _OTHER_UNITS.get(quantity or "", set()) & set(words.split()):
        return False
    is_another_fuel = NOT_ELECTRICITY.search(words) and not ELECTRICITY.search(words)
    return not (quantity == "energy" and is_another_fuel)


def position_of(name: str, header: Sequence[str]) -> int:
    for form in (str.strip, plain):
        positions = [at for at, cell in enumerate(header) if form(cell) == form(name)]
        if len(positions) == 1:
            return positions[0]
        if positions:
            raise DataRefusedError(f"Two columns are named '{name}'.", "Rename one of them.")
    # What is taken for the header may be a customer's row.
    choices = did_you_mean(name, filter(None, header), are_private=True)
    raise UsageError(f"The file has no column '{name}'.", choices)

"""Which of a file's columns is which of ours."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from metersift.common.errors import DataRefusedError, UsageError, did_you_mean
from metersift.settings.sources import Source, setting
from metersift.sources.dates import month_number, parse_month
from metersift.sources.words import HEADERS, KWH_A_UNIT, header_key, plain, unit_named
from metersift.tables import BOOKKEEPING, DECLARATIONS, Table

_MONTHS_BEFORE = re.compile(
    r"(?:mes |month )?(\d+) (?:months? |mes |meses )?(?:anterior|anteriores|antes|atras|before|ago)"
    r"|(?:m|t|lag) ?(\d+)"
)
_ENERGY_WORDS = re.compile(r"\b(consumo|consumption|usage|energy|energia|[km]?wh|kbtu)\b")
_MONEY = re.compile(r"(?i)[$€£%]|\b(cost|costo|coste|custo|importe|usd|eur|brl|ars|cop|mxn)\b")
_NUMBER = re.compile(r"-?\d[\d.,]*(e0)?")


@dataclass(frozen=True)
class Layout:
    """Columns are named by position. `fixed` holds ours that are '@file', '@line' or '@text:…'.

    With one column a month, `months` maps each to a date, or to months after `month_origin`.
    """

    header: tuple[str, ...]
    columns: dict[str, tuple[int, ...]]
    fixed: dict[str, str] = field(default_factory=dict)
    months: dict[int, date | int] = field(default_factory=dict)
    month_origin: str | None = None

    def has(self, ours: str) -> bool:
        is_implied = bool(self.months) and ours in ("month", "kwh")
        return ours in self.columns or ours in self.fixed or is_implied

    def title(self, ours: str) -> str:
        positions = self.columns.get(ours, ())
        return " + ".join(self.header[at] for at in positions) or self.fixed.get(ours, ours)

    @property
    def unused(self) -> list[int]:
        used = {at for positions in self.columns.values() for at in positions} | set(self.months)
        return [at for at, name in enumerate(self.header) if name and at not in used]

    @property
    def attributes(self) -> dict[str, int]:
        """The other columns of a customers file, under names that are safe everywhere."""
        names = {plain(self.header[at]).replace(" ", "_"): at for at in self.unused}
        taken = {*BOOKKEEPING, *HEADERS["customers"]}
        return {f"{n}_2" if n in taken else n: at for n, at in names.items() if n}


def _keys(header: str) -> set[str]:
    """A header with and without its unit or bracketed remark: 'Consumo (kWh)' is 'consumo'."""
    if not header:
        return set()
    bare = re.sub(r"\(.*?\)|\[.*?\]", "", header) or header
    if unit := unit_named(bare):
        bare = re.sub(rf"\b(en |em |in )?{unit}\b", "", plain(bare)) or "kwh"
    return {header_key(header), header_key(bare)}


def _recognised(header: Sequence[str], table: Table) -> dict[str, list[int]]:
    """For each of our columns, every position that holds its likeliest header."""
    keys = [_keys(name) for name in header]
    not_money = [set() if _MONEY.search(name) else keys[at] for at, name in enumerate(header)]
    found = {}
    for ours, synonyms in HEADERS[table].items():
        offered = keys if DECLARATIONS[table].readable[ours].quantity == "money" else not_money
        matches = ([at for at, key in enumerate(offered) if synonym in key] for synonym in synonyms)
        if positions := next(filter(None, matches), None):
            found[ours] = positions
    return found


def _month_columns(header: Sequence[str]) -> tuple[dict[int, date | int], str | None]:
    names = [_ENERGY_WORDS.sub("", plain(name)).strip() for name in header]
    readings = ([parse_month(name, order) for name in names] for order in ("dmy", "mdy"))
    best = max(readings, key=lambda months: (-months.count(None), len(set(months))))
    dated = dict(enumerate(best))
    if months := {at: day for at, day in dated.items() if day and day.year >= 1970}:
        return dict(months), None
    if before := {at: m for at, name in enumerate(names) if (m := _MONTHS_BEFORE.fullmatch(name))}:
        return {at: -int(match[1] or match[2]) for at, match in before.items()}, "inspected_on"
    named = {at: month_number(name) for at, name in enumerate(names) if name.isalpha()}
    return {at: int(number) - 1 for at, number in named.items() if number > 0}, "year"


def header_score(row: Sequence[str], table: Table, source: Source) -> int:
    """How much a row looks like the header: the number of its cells that mean something to us."""
    mapped = {plain(name) for text in source.columns.values() for name in [text, *text.split("+")]}
    known = {at for positions in _recognised(row, table).values() for at in positions}
    known |= {at for at, name in enumerate(row) if name and plain(name) in mapped}
    if DECLARATIONS[table].is_metered and known:
        months = set(_month_columns(row)[0])
        # A row of data has dates too, but beside other numbers.
        if all(at in months for at, name in enumerate(row) if _NUMBER.fullmatch(name.strip())):
            known |= months
    return len(known)


def position_of(name: str, header: Sequence[str]) -> int:
    for spelling in (str.strip, plain):
        positions = [at for at, cell in enumerate(header) if spelling(cell) == spelling(name)]
        if len(positions) == 1:
            return positions[0]
        if positions:
            raise DataRefusedError(f"Two columns are named '{name}'.", "Rename one of them.")
    raise UsageError(f"The file has no column '{name}'.", did_you_mean(name, filter(None, header)))


def layout_of(header: Sequence[str], table: Table, source: Source) -> Layout:
    """Match headers to our columns; the source's own mapping comes first."""
    columns: dict[str, tuple[int, ...]] = {}
    fixed = {}
    for ours, theirs in source.columns.items():
        if not any(ours in names for names in HEADERS.values()):
            raise UsageError(f"'{ours}' is not our column.", did_you_mean(ours, HEADERS[table]))
        if ours not in HEADERS[table]:
            continue
        if theirs in ("@file", "@line") or theirs.startswith("@text:"):
            fixed[ours] = theirs
        elif theirs:
            is_sum = ours == "kwh" and theirs not in header
            parts = theirs.split("+") if is_sum else [theirs]
            columns[ours] = tuple(position_of(part, header) for part in parts)

    taken = {at for positions in columns.values() for at in positions}
    free = ["" if at in taken else name for at, name in enumerate(header)]
    for ours, positions in _recognised(free, table).items():
        if ours not in source.columns:
            columns[ours] = (_only(ours, positions, header),)
    if not DECLARATIONS[table].is_metered:
        return Layout(tuple(header), columns, fixed)
    months, origin = _month_columns(free)
    is_wide = bool(months) and (origin is None or origin in columns or origin in fixed)
    if is_wide and ("kwh" not in columns or not {"period_end", "month"} & set(columns)):
        if source.repeated_rows != "sum":
            _require_one_column_a_month(months, header)
        kept = (DECLARATIONS[table].id_column, "meter_id", "unit", "direction", origin)
        columns = {ours: at for ours, at in columns.items() if ours in kept}
        return Layout(tuple(header), columns, fixed, months, origin)
    columns.pop("inspected_on", None)
    if "known_on" in columns and not {"period_end", "month"} & {*columns, *fixed, *source.columns}:
        # The invoice's date is all that dates the bill.
        columns["period_end"] = columns.pop("known_on")
    return Layout(tuple(header), columns, fixed)


def _require_one_column_a_month(months: dict[int, date | int], header: Sequence[str]) -> None:
    first_of: dict[date | int, int] = {}
    for at, month in months.items():
        if (first := first_of.setdefault(month, at)) != at:
            raise DataRefusedError(
                f"Columns '{header[first]}' and '{header[at]}' are in the same month.",
                f"Export one column a month, or add them up: {setting('repeated_rows', 'sum')}.",
            )


def _only(ours: str, positions: list[int], header: Sequence[str]) -> int:
    if ours == "kwh":
        units = {at: unit for at in positions if (unit := unit_named(header[at]))}
        positions = [at for at in units if units[at] in KWH_A_UNIT] or [*units][-1:] or positions
    if len(positions) > 1:
        names = " and ".join(f"'{header[at]}'" for at in positions)
        raise DataRefusedError(
            f"Columns {names} could each be {ours}.", f"Choose with --column {ours}=NAME."
        )
    return positions[0]


def missing_columns(layout: Layout, table: Table) -> list[tuple[str, ...]]:
    return [group for group in DECLARATIONS[table].required if not any(map(layout.has, group))]


def require_columns(layout: Layout, table: Table) -> None:
    if not (missing := missing_columns(layout, table)):
        return
    remedy = f"Name it with --column {missing[0][0]}=NAME"
    if missing[0][0] == "kwh":
        remedy += ", or add several up with --column kwh=NAME+NAME"
    if missing[0][0] == "customer_id":
        remedy += ", or use --column customer_id=@file for a file of one customer"
    raise DataRefusedError(
        f"No column holds {'; '.join(' or '.join(group) for group in missing)}. "
        f"The header reads: {', '.join(filter(None, layout.header))[:400]}.",
        f"{remedy}. If the header is garbled, try {setting('encoding', 'NAME')}.",
    )

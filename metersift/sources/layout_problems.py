"""What a header alone leaves in doubt."""

import shlex
from collections.abc import Iterator
from datetime import date

from metersift.settings.sources import Source, setting
from metersift.sources.bill_words import ABOUT_SOMETHING_ELSE, EXPORT, NOT_ELECTRICITY, any_of
from metersift.sources.channels import qualified_headers
from metersift.sources.headers import MONEY
from metersift.sources.layout import Layout, missing_columns
from metersift.sources.problems import Problem, quoted
from metersift.sources.words import KWH_A_UNIT, plain, unit_named
from metersift.tables import DECLARATIONS, Table

_DAYS = any_of("days, dias")
_MULTIPLIER = any_of(r"mult\w*, fac?tor, constante?, coef\w*, ratio, relacion, relacao")
_ENERGY = any_of("consumption, consumo, usage, energy, energia")
_SOME_OTHER_FIGURE = any_of(
    """degree, overdue, late, arrears, due, mora, atraso, power, load, potencia, carga, loss,
    emissions?, average, avg, mean, promedio, media, per, por, previous, prior, last, anterior,
    charges?, price, precio, rate, amount, valor, type, tipo"""
)


def layout_problems(layout: Layout, table: Table, source: Source) -> Iterator[Problem]:
    for ours, positions in layout.rivals.items():
        if layout.columns.get(ours, (None,))[0] == positions[0]:
            names = tuple(layout.header[at] for at in positions)
            yield Problem(
                "ambiguous_column",
                f"Columns {' and '.join(map(repr, names))} could each be {ours}.",
                f"Choose with --column {ours}=NAME.",
                option=f"columns.{ours}",
                values=names,
            )
    yield from (_missing(group, layout) for group in missing_columns(layout, table))
    if not DECLARATIONS[table].is_metered:
        return
    if source.repeated_rows != "sum":
        yield from _months_twice(layout)
    unread = [at for at in unsettled(layout, source) if _may_be_a_measure(layout.header[at])]
    if "kwh" not in source.columns:
        yield from _unread_bands(layout, unread)
    is_start_unknown = not any(map(layout.has, ("period_start", "days", "month")))
    needs = {
        "days": _DAYS if is_start_unknown and layout.has("kwh") else None,
        "multiplier": None if layout.has("kwh") or layout.has("multiplier") else _MULTIPLIER,
    }
    for ours, words in needs.items():
        for name in (layout.header[at] for at in unread):
            if words and ours not in source.columns and words.search(plain(name)):
                yield may_be(name, ours)


def unsettled(layout: Layout, source: Source) -> list[int]:
    """The unread columns that the user has not declared harmless."""
    ignored = set(map(plain, source.ignore))
    return [at for at in layout.unused if plain(layout.header[at]) not in ignored]


def column_option(ours: str, theirs: str) -> str:
    return f"--column {shlex.quote(f'{ours}={theirs}')}"


def or_ignore(name: str) -> str:
    return f"If it does not matter: {setting('ignore', name)}."


def may_be(name: str, ours: str) -> Problem:
    return Problem(
        "unread_column",
        f"Column '{name}' is not read, but it may hold {ours}, which changes the kWh.",
        f"If it does: {column_option(ours, name)}. {or_ignore(name)}",
        column=name,
        option=f"columns.{ours}",
    )


def _may_be_a_measure(name: str) -> bool:
    others = (_SOME_OTHER_FIGURE, ABOUT_SOMETHING_ELSE, NOT_ELECTRICITY, EXPORT)
    return not MONEY.search(name) and not any(each.search(plain(name)) for each in others)


def _missing(group: tuple[str, ...], layout: Layout) -> Problem:
    ours = group[0]
    remedy = f"Name it with --column {ours}=NAME"
    if ours == "kwh":
        remedy += ", or add several up with --column kwh=NAME+NAME"
    if ours.endswith("_id"):
        remedy += f", or use --column {ours}=@file for a file of one {ours.removesuffix('_id')}"
    return Problem(
        "missing_column",
        f"No column holds {' or '.join(group)}. "
        f"The header reads: {', '.join(filter(None, layout.header))[:400]}.",
        f"{remedy}. If the header is garbled, try {setting('encoding', 'NAME')}.",
        option=f"columns.{ours}",
        values=tuple(layout.header[at] for at in layout.unused),
    )


def _months_twice(layout: Layout) -> Iterator[Problem]:
    first_of: dict[date | int, int] = {}
    for at, month in layout.months.items():
        if (first := first_of.setdefault(month, at)) != at:
            names = f"'{layout.header[first]}' and '{layout.header[at]}'"
            yield Problem(
                "month_twice",
                f"Columns {names} are in the same month.",
                f"Export one column a month, or add them up: {setting('repeated_rows', 'sum')}.",
                option="repeated_rows",
            )
            return


def _unread_bands(layout: Layout, unread: list[int]) -> Iterator[Problem]:
    """A band that is left out of a sum, or a lone one beside what may not be the total."""
    read, header = layout.columns.get("kwh", ()), layout.header
    if not read or layout.is_interval_columns or layout.has("kwh_of_bands"):
        return
    if len(read) > 1:
        doubtful = [at for at in unread if _names_energy(header[at]) or read[0] < at < read[-1]]
    elif "total" in plain(layout.title("kwh")):
        return
    else:
        bands = qualified_headers(header)
        doubtful = [at for at in unread if at in bands and bands[at].band]
        doubtful = [at for at in doubtful if bands[at].ours == "kwh"]
    if names := tuple(header[at] for at in doubtful):
        now = "+".join(header[at] for at in read)
        yield Problem(
            "unread_column",
            f"{quoted(names)} may be use that is not in '{layout.title('kwh')}'.",
            f"If so: {column_option('kwh', '+'.join([now, *names]))}. "
            f"If not: {column_option('kwh', now)}.",
            column=names[0],
            option="columns.kwh",
            values=names,
        )


def _names_energy(name: str) -> bool:
    unit = unit_named(name)
    return unit in KWH_A_UNIT or (unit is None and bool(_ENERGY.search(plain(name))))

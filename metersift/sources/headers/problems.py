"""Problems that the header alone shows: columns that are missing, ambiguous or left unread."""

import re
from collections.abc import Callable, Iterator
from datetime import date

from metersift.findings import reading
from metersift.sources.bills.words import ABOUT_SOMETHING_ELSE, EXPORT, NOT_ELECTRICITY
from metersift.sources.headers.assets import level_named, may_be_supply
from metersift.sources.headers.channels import channel_headers
from metersift.sources.headers.layout import Layout
from metersift.sources.headers.matching import MONEY
from metersift.sources.problems import Problem, column_option, ignore_option, quoted
from metersift.sources.words import KWH_A_UNIT, any_of, plain, unit_named

_DAYS = any_of("days, dias")
_MULTIPLIER = any_of(r"mult\w*, fac?tor, constante?, coef\w*, ratio, relacion, relacao")
_ENERGY = any_of("consumption, consumo, usage, energy, energia")
_NUMBERED = "(?:id|no|n|nr|nro|num|number|numero|code|cod|codigo|ref|reference|de|del|do|da)"
_A_CUSTOMER = re.compile(
    rf"(?:{_NUMBERED} )*(?:cust|client|consum[ei][rd]|acc[ot]|premise|servic|subscri|connection"
    rf"|abonad|usuari|cuenta|contra[ct]|instal|suminist|matricul|poliza|k\b|ca\b)\w*"
    rf"(?: \w*{_NUMBERED})*"
)
_SOME_OTHER_FIGURE = any_of(
    """degree, overdue, late, arrears, due, mora, atraso, power, load, potencia, carga, loss,
    emissions?, average, avg, mean, promedio, media, per, por, previous, prior, last, anterior,
    charges?, price, precio, rate, amount, valor, type, tipo"""
)


def layout_problems(layout: Layout) -> Iterator[Problem]:
    source = layout.source
    for ours, positions in layout.ambiguous.items():
        if layout.columns.get(ours, (None,))[0] == positions[0]:
            names = tuple(layout.header[at] for at in positions)
            finding = reading.AMBIGUOUS_COLUMN(columns=" and ".join(map(repr, names)), ours=ours)
            yield Problem(finding, option=f"columns.{ours}", values=names)
    yield from (_missing(group, layout) for group in layout.missing)
    yield from _unread_by_their_words(layout)
    if not layout.table.is_metered:
        return
    if source.repeated_rows != "sum":
        yield from _months_twice(layout)
    unread = [at for at in layout.unaccounted if _may_be_a_measure(layout.header[at])]
    if "kwh" not in source.columns:
        yield from _unread_bands(layout, unread)
    if layout.table.name == "supply" and layout.has("kwh") and "kwh" not in source.columns:
        yield from _second_energies(layout)
    is_start_unknown = not any(map(layout.has, ("period_start", "days", "month")))
    needs = {
        "days": _DAYS if is_start_unknown and layout.has("kwh") else None,
        "multiplier": None if layout.has("kwh") or layout.has("multiplier") else _MULTIPLIER,
    }
    for ours, words in needs.items():
        for name in (layout.header[at] for at in unread):
            if words and ours not in source.columns and words.search(plain(name)):
                yield unread_column(layout, name, ours)


def unread_column(layout: Layout, name: str, ours: str) -> Problem:
    is_a_further_ratio = ours == "multiplier" and ours in layout.columns
    theirs = f"{layout.title(ours)}*{name}".replace(" * ", "*") if is_a_further_ratio else name
    finding = reading.UNREAD_COLUMN(
        column=name,
        ours=ours,
        column_option=column_option(ours, theirs),
        ignore_option=ignore_option(layout.source, name),
    )
    return Problem(finding, name, f"columns.{ours}", (theirs,))


def _unread_by_their_words(layout: Layout) -> Iterator[Problem]:
    """Unread columns that may hold one that the file lacks, or the id in place of a bare 'ID'."""
    table = layout.table
    tests: dict[str, Callable[[str], object]] = {
        ours: any_of(column.telltales).search
        for ours, column in table.columns.items()
        if column.telltales and layout.is_open(ours)
    }
    if layout.is_open("parent_id"):
        tests["parent_id"] = lambda words: level_named(words) in (0, 1)
    is_unsure = not layout.has("customer_id") or plain(layout.title("customer_id")) == "id"
    is_unsure &= table.is_of_happenings and "customer_id" not in layout.source.columns
    if is_unsure and table.subjects not in layout.missing:
        tests["customer_id"] = _A_CUSTOMER.fullmatch
    for ours, test in tests.items():
        for name in (layout.header[at] for at in layout.unaccounted):
            if test(plain(name)):
                yield unread_column(layout, name, ours)


def _second_energies(layout: Layout) -> Iterator[Problem]:
    channels, title = channel_headers(layout.header), layout.title("kwh")
    for at in set(layout.unaccounted) - {*channels, *layout.ambiguous.get("kwh", ())}:
        if may_be_supply(name := layout.header[at]):
            finding = reading.AMBIGUOUS_COLUMN(columns=f"{title!r} and {name!r}", ours="kwh")
            yield Problem(finding, option="columns.kwh", values=(title, name))


def _may_be_a_measure(name: str) -> bool:
    others = (_SOME_OTHER_FIGURE, ABOUT_SOMETHING_ELSE, NOT_ELECTRICITY, EXPORT)
    return not MONEY.search(name) and not any(each.search(plain(name)) for each in others)


def _missing(group: tuple[str, ...], layout: Layout) -> Problem:
    ours, other_way = group[0], ""
    if ours == "kwh":
        other_way = ", or add several up with --column kwh=NAME+NAME"
    if ours.endswith("_id"):
        other_way = f", or use --column {ours}=@file for a file of one {ours.removesuffix('_id')}"
    header = ", ".join(filter(None, layout.header))[:400]
    finding = reading.MISSING_COLUMN(
        names=" or ".join(group), header=header, ours=ours, other_way=other_way
    )
    unused = tuple(layout.header[at] for at in layout.unused)
    return Problem(finding, option=f"columns.{ours}", values=unused)


def _months_twice(layout: Layout) -> Iterator[Problem]:
    first_of: dict[date | int, int] = {}
    for at, month in layout.months.items():
        if (first := first_of.setdefault(month, at)) != at:
            finding = reading.MONTH_TWICE(first=layout.header[first], second=layout.header[at])
            yield Problem(finding, option="repeated_rows")
            return


def _unread_bands(layout: Layout, unread: list[int]) -> Iterator[Problem]:
    """A problem if an unread column may hold use that the columns read as kWh leave out."""
    read, header = layout.columns.get("kwh", ()), layout.header
    if not read or layout.is_interval_columns or layout.has("kwh_of_bands"):
        return
    if len(read) > 1:
        doubtful = [at for at in unread if _names_energy(header[at]) or read[0] < at < read[-1]]
    elif "total" in plain(layout.title("kwh")):
        return
    else:
        bands = channel_headers(header)
        doubtful = [at for at in unread if at in bands and bands[at].band]
        doubtful = [at for at in doubtful if bands[at].ours == "kwh"]
    if names := tuple(header[at] for at in doubtful):
        now = "+".join(header[at] for at in read)
        finding = reading.UNREAD_BANDS(
            columns=quoted(names),
            kwh_column=layout.title("kwh"),
            option_with_them=column_option("kwh", "+".join([now, *names])),
            option_without_them=column_option("kwh", now),
        )
        yield Problem(finding, names[0], "columns.kwh", names)


def _names_energy(name: str) -> bool:
    unit = unit_named(name)
    return unit in KWH_A_UNIT or (unit is None and bool(_ENERGY.search(plain(name))))

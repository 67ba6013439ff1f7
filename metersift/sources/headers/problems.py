"""Problems that the header alone shows: columns that are missing, ambiguous or left unread."""

from collections.abc import Iterator
from datetime import date

from metersift.findings import reading
from metersift.sources.bills.words import ABOUT_SOMETHING_ELSE, EXPORT, NOT_ELECTRICITY
from metersift.sources.headers.channels import channel_headers
from metersift.sources.headers.layout import Layout
from metersift.sources.headers.matching import MONEY
from metersift.sources.problems import Problem, column_option, ignore_option, quoted
from metersift.sources.words import KW_A_UNIT, KWH_A_UNIT, any_of, plain, unit_named

_DAYS = any_of("days, dias")
MULTIPLIER = any_of(r"mult\w*, fac?tor, constante?, coef\w*, ratio, relacion, relacao")
_ENERGY = any_of("consumption, consumo, usage, energy, energia")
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
    if not layout.table.is_metered:
        return
    if source.repeated_rows != "sum":
        yield from _months_twice(layout)
    unread = [at for at in layout.unaccounted if may_be_a_measure(layout.header[at])]
    if "kwh" not in source.columns:
        yield from _unread_bands(layout, unread)
    is_start_unknown = not any(map(layout.has, ("period_start", "days", "month")))
    needs = {
        "days": _DAYS if is_start_unknown and layout.has("kwh") else None,
        "multiplier": None if layout.has("kwh") or layout.has("multiplier") else MULTIPLIER,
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


def may_be_a_measure(name: str) -> bool:
    others = (_SOME_OTHER_FIGURE, ABOUT_SOMETHING_ELSE, NOT_ELECTRICITY, EXPORT)
    if MONEY.search(name) or unit_named(name) in KW_A_UNIT:
        return False
    return not any(each.search(plain(name)) for each in others)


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

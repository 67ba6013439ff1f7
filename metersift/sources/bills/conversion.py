"""A batch of cells converted to bills: energy in kWh, between two dates."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.findings import reading
from metersift.sources.bills.row_kinds import RowKinds
from metersift.sources.bills.words import is_total
from metersift.sources.formats.grid import as_text, map_texts, replace_texts
from metersift.sources.headers.wide import intervals_a_day
from metersift.sources.values.cells import Cells, matching
from metersift.sources.values.conversion import TypedColumns, as_frame, typed_columns
from metersift.sources.values.dates import january_of, month_number, with_day_and_month_swapped
from metersift.sources.values.times import MINUTES_A_DAY
from metersift.sources.words import plain, unit_named

_PERIOD = ("period_start", "period_end")
_ONE_DAY = np.timedelta64(1, "D")


def convert_bills(cells: Cells, kinds: RowKinds, is_dated: bool) -> pd.DataFrame:
    """The batch as bills, row for row. Unless `is_dated`, the caller adds their periods."""
    source, kwh_a_unit = cells.layout.source, _kwh_a_unit(cells)
    has_own_dates = is_dated and not cells.layout.is_daily
    columns = typed_columns(cells, but=() if has_own_dates else _PERIOD)
    if is_dated:
        columns |= _period(cells, columns)
    columns |= _from_parts(cells, columns)
    values = [columns[name] for name in ("kwh", "register_end") if name in columns]
    cells.verdicts.set_aside(np.isnan(np.fmax.reduce(values)), reading.NO_VALUE())
    columns |= _multiplied(columns, cells)
    columns |= _in_kwh(columns, kwh_a_unit, but=cells.notation.own_units)
    columns |= _by_row_kind(columns, kinds)
    if has_own_dates and not source.date_order:
        _reject_swapped_dates(cells, columns)
    if "band" in columns:
        columns["band"] = _band(cells)
    if "reader_remark" in columns and "is_estimated" not in columns:
        columns["is_estimated"] = matching(cells.text("reader_remark"), _says_estimated)
    if "register_start" in columns:
        columns["may_lack_opening"] = columns["register_start"] == 0
    if source.repeated_rows == "sum":
        columns["is_part"] = np.ones(len(cells.batch.lines), bool)
    return as_frame(columns, cells)


def _says_estimated(remark: str) -> bool:
    words = set(remark.split())
    return bool(words & {"estimated", "estimada", "estimado"} and not words & {"not", "no", "nao"})


def _kwh_a_unit(cells: Cells) -> Array | float:
    scales = cells.notation.kwh_a_unit
    usual = scales[cells.notation.unit]
    if not cells.layout.has("unit"):
        return usual
    column, title = as_text(cells.raw("unit")), cells.layout.title("unit")
    units = [unit_named(text) for text in column.cat.categories]
    for text, unit in zip(column.cat.categories, units, strict=True):
        rows = (column == text).to_numpy()
        if unit is None:
            cells.verdicts.set_aside(rows, reading.UNKNOWN_UNIT(unit=text), title)
        elif unit not in scales:
            cells.verdicts.set_aside(rows, reading.OTHER_UNIT(unit=text), title)
    factors = np.array([scales.get(unit or "", np.nan) for unit in units], float)
    return map_texts(column, lambda _: factors, usual)


def _period(cells: Cells, columns: TypedColumns) -> TypedColumns:
    layout = cells.layout
    if layout.is_daily:
        day = cells.written_date(next(filter(layout.has, _PERIOD)))
        is_whole_day = np.ones(len(day), bool)
        return {"period_start": day, "period_end": day + _ONE_DAY, "is_whole_day": is_whole_day}
    if "period_end" not in columns:
        month = _month(cells)
        return {
            "period_start": month.astype("datetime64[D]"),
            "period_end": (month + np.timedelta64(1, "M")).astype("datetime64[D]"),
        }
    if "period_start" not in columns and layout.has("days"):
        return {"period_start": columns["period_end"] - cells.number("days").astype("m8[D]")}
    return {}


def _month(cells: Cells) -> Array:
    if cells.layout.has("year"):
        number = map_texts(
            as_text(cells.raw("month")),
            lambda texts: np.array([month_number(text) for text in texts], float),
            np.nan,
        )
        if not np.isnan(number).all():
            return january_of(cells.number("year")) + (number - 1).astype("m8[M]")
    return cells.month("month")


def _from_parts(cells: Cells, columns: TypedColumns) -> TypedColumns:
    """What the columns of a day's intervals, or of a total's bands, say about `kwh`."""
    layout = cells.layout
    parts = "kwh_of_bands" if layout.has("kwh_of_bands") else "kwh"
    if len(layout.columns.get(parts, ())) < 2:
        # The import beside this export may have bands, and a file's rows need the same columns.
        unknown = np.full(len(cells.batch.lines), np.nan)
        return {"bands_filled": unknown} if "direction" in layout.fixed else {}
    is_filled = ~np.isnan(cells.numbers(parts))
    filled = is_filled.sum(axis=0, dtype=float)
    if layout.is_interval_columns:
        step = MINUTES_A_DAY / intervals_a_day(layout.columns["kwh"])
        # The gaps are taken as one, after the intervals that were measured.
        first = np.where(filled * step < MINUTES_A_DAY, is_filled.argmax(axis=0) * step, np.nan)
        return {
            "first_minute": first,
            "end_minute": np.minimum(first + filled * step, MINUTES_A_DAY),
        }
    if parts == "kwh":
        return {"bands_filled": filled}
    total, of_bands, title = columns["kwh"], cells.number("kwh_of_bands"), layout.title("kwh")
    is_no_total = np.abs(of_bands) > 1.01 * np.abs(total) + 2
    cells.verdicts.set_aside(is_no_total, reading.BANDS_EXCEED_TOTAL(column=title), title)
    return {
        "kwh": np.where(np.isnan(total), of_bands, total),
        "bands_filled": np.where(np.isnan(total), filled, len(is_filled)),
    }


def _multiplied(columns: TypedColumns, cells: Cells) -> TypedColumns:
    """The energy times `kwh_times`, which is also the multiplier if there is no other."""
    if not cells.layout.has("kwh_times"):
        return {}
    times = cells.ratio("kwh_times")
    energy = {"kwh": columns["kwh"] * np.nan_to_num(times, nan=1)} if "kwh" in columns else {}
    return {"multiplier": columns.get("multiplier", times), **energy}


def _in_kwh(columns: TypedColumns, kwh_a_unit: Array | float, but: Iterable[str]) -> TypedColumns:
    if np.ndim(kwh_a_unit) == 0 and kwh_a_unit == 1:
        return {}
    energies = columns.keys() & {"kwh", "unmetered_kwh"} - set(but)
    converted: TypedColumns = {name: columns[name] * kwh_a_unit for name in energies}
    if "register_end" in columns:
        # Registers keep their digits, which rollovers are judged by.
        multiplier = np.nan_to_num(columns.get("multiplier", 1), nan=1) * kwh_a_unit
        converted["multiplier"] = np.broadcast_to(multiplier, len(columns["register_end"]))
    return converted


def _by_row_kind(columns: TypedColumns, kinds: RowKinds) -> TypedColumns:
    if not kinds.is_marked:
        return {}
    is_export, is_cancelled = kinds.is_export, kinds.is_cancelled
    if "direction" in columns:
        is_export = is_export | np.asarray(columns["direction"] == "export")
    if "is_cancelled" in columns:
        flagged = pd.Series(columns["is_cancelled"]).to_numpy(bool, na_value=False)
        is_cancelled = is_cancelled | flagged
    direction = pd.Series(pd.Categorical.from_codes(is_export.astype("i1"), ["import", "export"]))
    typed: TypedColumns = {"direction": direction, "is_cancelled": is_cancelled}
    if "kwh" in columns:
        typed["kwh"] = np.where(kinds.is_credit, -np.abs(columns["kwh"]), columns["kwh"])
    return typed


def _band(cells: Cells) -> pd.Series:
    """Bands by their `plain` names. The total has none."""
    column, stated = cells.text("band"), cells.layout.stated_meanings(cells.layout.title("band"))

    def name_of(text: str) -> str:
        meaning = stated.get(plain(text))
        return "" if meaning == "total" or (meaning is None and is_total(text)) else plain(text)

    return replace_texts(column, pd.Index(map(name_of, column.cat.categories), dtype="str"))


def _reject_swapped_dates(cells: Cells, columns: TypedColumns) -> None:
    """Quarantine bills with a month's energy in a few days, if swapped dates make it a month."""
    if not (cells.notation.date_order and all(map(cells.layout.has, (*_PERIOD, "kwh")))):
        return
    start, end, kwh = (np.asarray(columns[name]) for name in (*_PERIOD, "kwh"))
    days = (end - start) / _ONE_DAY
    short, is_usual = np.flatnonzero((days > 0) & (days < 12)), (days >= 15) & (kwh > 0)
    if not len(short) or not is_usual.any():
        return
    other_way = with_day_and_month_swapped(end[short]) - with_day_and_month_swapped(start[short])
    usual_rate = np.median(kwh[is_usual] / days[is_usual])
    is_swapped = np.zeros(len(days), bool)
    is_swapped[short] = (other_way / _ONE_DAY >= 28 * days[short]) & (
        kwh[short] / days[short] > 5 * usual_rate
    )
    cells.verdicts.set_aside(is_swapped, reading.SWAPPED_DATES(), cells.layout.title("period_end"))

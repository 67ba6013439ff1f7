"""The workbook that crews fill in and send back: a sheet a crew or, with no routes, a zone.

It has no rank or probability, its reasons are plain facts, and it runs in order of place: crews
must not be able to tell why a visit was chosen. All sheets share one header, so that they are read
back as one table.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

from metersift.language import Language, message
from metersift.reports.pages import DISCLAIMER
from metersift.reports.queue.contents import QueueContents, zone_labels
from metersift.reports.queue.facts import plain_facts
from metersift.reports.vocabulary import OUTCOMES, YES_OR_NO
from metersift.routing.places import in_street_order
from metersift.routing.routes import ROUTE, is_routed
from metersift.store.files import digest_of


@dataclass(frozen=True)
class _Column:
    name: str
    width: int
    is_to_fill: bool = False
    cell_format: str = "@"


# Only for a queue with routes.
_ROUTE_COLUMNS = [
    _Column(message("day"), 9, cell_format="0"),
    _Column(message("stop"), 8, cell_format="0"),
    _Column(message("near_route"), 22),
]
# By this code a sheet that is sent again replaces its earlier version.
_SHEET_CODE = _Column("sheet_code", 18)
_COLUMNS = [
    _Column(message("customer_id"), 14),
    _Column(message("name"), 22),
    _Column(message("address"), 26),
    _Column(message("meter_id"), 14),
    _Column(message("tariff"), 12),
    _Column(message("zone"), 14),
    _Column(message("reasons"), 42),
    _Column(message("flags"), 13),
    _Column(message("inspected_on"), 15, is_to_fill=True, cell_format="yyyy-mm-dd"),
    _Column(message("outcome"), 13, is_to_fill=True),
    _Column(message("is_confirmed"), 13, is_to_fill=True),
    _Column(message("recovered_kwh"), 16, is_to_fill=True, cell_format="General"),
    _Column(message("crew"), 10, is_to_fill=True),
    _SHEET_CODE,
]

_HEADING_STYLE = {"bold": True, "font_color": "white", "bg_color": "#0f766e"}
_SHOWN_STYLE = {"text_wrap": True, "valign": "top", "align": "left", "bottom": 4}
_TO_FILL_STYLE = {"bg_color": "#fffbeb", "valign": "top", "border": 4}
# Excel allows 31, counting an emoji as two. The rest is room for a number.
_SHEET_NAME_UNITS = 26
_MARGIN_INCHES = 0.4
# Letter paper on its side, which is shorter than A4.
_PRINTED_INCHES = 11 - 2 * _MARGIN_INCHES
# A width counts digits of this font. Its widest stand-in, DejaVu Sans, has digits of 6.4 points.
_FONT = {"font_name": "Arial", "font_size": 10}
_INCHES_A_DIGIT = 6.4 / 72


def write_workbook(contents: QueueContents, path: Path) -> None:
    language, manifest = contents.language, contents.manifest
    columns = _ROUTE_COLUMNS + _COLUMNS if is_routed(contents.plan) else _COLUMNS
    taken = {"history"}  # Excel keeps this name for itself.
    options = {"in_memory": True, "default_format_properties": _FONT}
    with path.open("wb") as file, Workbook(file, options) as workbook:
        workbook.set_properties({"title": contents.title, "created": manifest.published_at})
        for title, rows in _sheets(contents):
            digest = digest_of(manifest.campaign or "", manifest.month, *rows["customer_id"])
            rows = rows.assign(
                reasons=plain_facts(contents, rows),
                flags=rows["flags"].map(language.translate, na_action="ignore"),
                sheet_code=f"{manifest.month} {digest[:8]}",
            )
            sheet = workbook.add_worksheet(_sheet_name(title, taken))
            for at, column in enumerate(columns):
                _write_column(workbook, sheet, at, column, rows, language)
            _lay_out(sheet, rows, columns, language)


def _sheets(contents: QueueContents) -> Iterator[tuple[str, pd.DataFrame]]:
    plan, language = contents.plan, contents.language
    reserve = plan.reserve
    if is_routed(plan):
        for crew, rows in plan.queue.sort_values(ROUTE).groupby("crew"):
            yield language.say("Crew {crew}", crew=crew), rows.assign(crew=str(crew))
        reserve = reserve.assign(near_route=_near_routes(reserve, language))
    elif plan.queue["zone"].notna().any():
        rows = in_street_order(plan.queue)
        yield from rows.groupby(zone_labels(rows, language), sort=False)
    else:
        yield language.say("Queue"), in_street_order(plan.queue)
    if len(reserve):
        yield language.say("Reserve"), reserve


def _near_routes(reserve: pd.DataFrame, language: Language) -> list[str | None]:
    return [
        None if pd.isna(crew) else language.say("Crew {crew}, day {day}", crew=crew, day=day)
        for crew, day in zip(reserve["near_crew"], reserve["near_day"], strict=True)
    ]


def _sheet_name(title: str, taken: set[str]) -> str:
    """The title as a name that Excel allows and no sheet has yet. Adds it to `taken`."""
    allowed = re.sub(r"[\[\]:*?/\\'\x00-\x1f\ufffe\uffff]", " ", title)
    short = allowed.encode("utf-16-le")[: 2 * _SHEET_NAME_UNITS].decode("utf-16-le", "ignore")
    name = stem = short.strip() or "_"
    repeats = 1
    while name.casefold() in taken:
        repeats += 1
        name = f"{stem} {repeats}"
    taken.add(name.casefold())
    return name


def _write_column(
    workbook: Workbook,
    sheet: Worksheet,
    at: int,
    column: _Column,
    rows: pd.DataFrame,
    language: Language,
) -> None:
    style = _TO_FILL_STYLE if column.is_to_fill else _SHOWN_STYLE
    cell_format = workbook.add_format({**style, "num_format": column.cell_format})
    sheet.write_string(0, at, language.translate(column.name), workbook.add_format(_HEADING_STYLE))
    for row, value in enumerate(rows.get(column.name, [None] * len(rows)), 1):
        if isinstance(value, str):
            sheet.write_string(row, at, value, cell_format)
        else:
            sheet.write(row, at, None if pd.isna(value) else value, cell_format)
    sheet.set_column(at, at, column.width, options={"hidden": _is_hidden(column, rows)})
    if rule := _rule(column.name, language):
        sheet.data_validation(1, at, max(len(rows), 1), at, rule)


def _is_hidden(column: _Column, rows: pd.DataFrame) -> bool:
    return column is _SHEET_CODE or not (column.is_to_fill or column.name in rows)


def _rule(name: str, language: Language) -> dict[str, object] | None:
    rules: dict[str, dict[str, object]] = {
        "inspected_on": {"validate": "date", "criteria": ">", "value": date(1970, 1, 1)},
        "outcome": {"validate": "list", "source": [*map(language.translate, OUTCOMES)]},
        "is_confirmed": {"validate": "list", "source": [*map(language.translate, YES_OR_NO)]},
        "recovered_kwh": {"validate": "decimal", "criteria": ">=", "value": 0},
    }
    return rules.get(name)


def _lay_out(
    sheet: Worksheet, rows: pd.DataFrame, columns: list[_Column], language: Language
) -> None:
    sheet.freeze_panes(1, columns.index(_COLUMNS[0]) + 1)
    sheet.set_landscape()
    sheet.set_margins(left=_MARGIN_INCHES, right=_MARGIN_INCHES)
    # Told to fit the page by itself, a spreadsheet drops the breaks between days.
    digits = sum(column.width + 1 for column in columns if not _is_hidden(column, rows))
    sheet.set_print_scale(int(100 * _PRINTED_INCHES / (digits * _INCHES_A_DIGIT)))
    sheet.repeat_rows(0)
    sheet.set_header(f"&L&A&R{language.say(DISCLAIMER)}")
    if "day" in rows:
        last_rows_of_days = np.flatnonzero(np.diff(rows["day"])) + 1
        sheet.set_h_pagebreaks((last_rows_of_days + 1).tolist())

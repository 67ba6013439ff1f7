"""The queue as files that people and maps open."""

import json
import re
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd
import xlsxwriter

from metersift.dispatch.selection import Plan
from metersift.reports.pages import DISCLAIMER
from metersift.store.spreadsheet_text import write_csv

QUEUE_COLUMNS = [
    "rank",
    "customer_id",
    "probability",
    "score",
    "zone",
    "expected_kwh",
    "expected_value",
    "reasons",
    "flags",
    "name",
    "address",
]
# No rank or probability, and in order of address: crews must not be able to tell the random visits.
_SHOWN = {"customer_id": 14, "name": 26, "address": 26, "zone": 14, "reasons": 62, "flags": 13}
_TO_FILL = {"inspected_on": 14, "outcome": 12, "is_confirmed": 14, "recovered_kwh": 15}
_RULES: dict[str, dict[str, Any]] = {
    "inspected_on": {"validate": "date", "criteria": ">", "value": date(1970, 1, 1)},
    "outcome": {"validate": "list", "source": ["fraud", "fault", "clean", "no_access", "pending"]},
    "is_confirmed": {"validate": "list", "source": ["yes", "no"]},
    "recovered_kwh": {"validate": "decimal", "criteria": ">=", "value": 0},
}


def write_crew_files(plan: Plan, folder: Path) -> None:
    write_csv(plan.queue[QUEUE_COLUMNS], folder / "queue.csv")
    write_csv(plan.reserve[QUEUE_COLUMNS], folder / "reserve.csv")
    write_csv(plan.desk_review[[*QUEUE_COLUMNS, "excluded_because"]], folder / "desk_review.csv")
    _write_workbook(plan, folder / "queue.xlsx")
    if len(placed := plan.queue.dropna(subset=["latitude", "longitude"])):
        (folder / "queue.geojson").write_text(json.dumps(_geojson(placed)), encoding="utf-8")


def _geojson(entries: pd.DataFrame) -> dict[str, Any]:
    properties = json.loads(entries[QUEUE_COLUMNS].to_json(orient="records"))
    points = entries[["longitude", "latitude"]].to_numpy().tolist()
    features = [
        {"type": "Feature", "geometry": {"type": "Point", "coordinates": point}, "properties": each}
        for point, each in zip(points, properties, strict=True)
    ]
    return {"type": "FeatureCollection", "features": features}


def _write_workbook(plan: Plan, path: Path) -> None:
    by_route = plan.queue.sort_values(["address", "customer_id"])
    zone = by_route["zone"].fillna("No zone" if by_route["zone"].notna().any() else "Queue")
    zones = [(zone[rows.index[0]], rows) for _, rows in by_route.groupby(zone.str.lower())]
    sheets = zones or [("Queue", by_route)]
    if len(plan.reserve):
        sheets.append(("Reserve", plan.reserve))
    taken = {"history"}  # Excel keeps this name for itself.
    with path.open("wb") as file, xlsxwriter.Workbook(file, {"in_memory": True}) as workbook:
        for title, rows in sheets:
            _write_sheet(workbook, _sheet_name(title, taken), rows)


def _sheet_name(title: str, taken: set[str]) -> str:
    name = stem = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", title)[:27].strip() or "Zone"
    while name.lower() in taken:
        name = f"{stem} {len(taken) + len(name) - len(stem)}"
    taken.add(name.lower())
    return name


def _write_sheet(workbook: Any, name: str, rows: pd.DataFrame) -> None:
    sheet = workbook.add_worksheet(name)
    heading = workbook.add_format({"bold": True, "font_color": "white", "bg_color": "#0f766e"})
    text = workbook.add_format({"text_wrap": True, "valign": "top", "num_format": "@", "bottom": 4})
    for column, (title, width) in enumerate((_SHOWN | _TO_FILL).items()):
        sheet.set_column(column, column, width)
        sheet.write_string(0, column, title, heading)
        if title in _SHOWN:
            for row, value in enumerate(rows[title].fillna(""), 1):
                sheet.write_string(row, column, value, text)
        else:
            style = "yyyy-mm-dd" if title == "inspected_on" else "General"
            blank = workbook.add_format({"bg_color": "#fffbeb", "border": 4, "num_format": style})
            sheet.write_column(1, column, [None] * len(rows), blank)
            sheet.data_validation(1, column, max(len(rows), 1), column, _RULES[title])
    sheet.freeze_panes(1, 1)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.repeat_rows(0)
    sheet.set_header(f"&L&A&R{DISCLAIMER}")

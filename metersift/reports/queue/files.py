"""Every file of a queue that people and their programs open."""

import json
from io import StringIO
from pathlib import Path

from metersift.common.geography import has_position
from metersift.ranking.selection import Plan
from metersift.reports.queue.contents import QueueContents
from metersift.reports.queue.days import day_pages
from metersift.reports.queue.facts import plain_facts
from metersift.reports.queue.report import report_page
from metersift.reports.queue.workbook import write_workbook
from metersift.routing.routes import ROUTE, is_routed
from metersift.store.spreadsheet_text import write_csv

# A manifest holds the hash of queue.csv: after a change here, no earlier queue can be reproduced.
_QUEUE_COLUMNS = [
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
# No rank or probability, and plain facts for reasons: crews must not tell why a visit was chosen.
_ROUTE_COLUMNS = [
    *ROUTE,
    "customer_id",
    "name",
    "address",
    "zone",
    "meter_id",
    "tariff",
    "latitude",
    "longitude",
    "reasons",
    "flags",
]


def queue_csv(plan: Plan) -> str:
    text = StringIO()
    write_csv(plan.queue[_QUEUE_COLUMNS], text)
    return text.getvalue()


def write_queue_files(contents: QueueContents, folder: Path) -> None:
    plan = contents.plan
    near = ["near_crew", "near_day"] if is_routed(plan) else []
    write_csv(plan.reserve[[*_QUEUE_COLUMNS, *near]], folder / "reserve.csv")
    write_csv(plan.desk_review[[*_QUEUE_COLUMNS, "excluded_because"]], folder / "desk_review.csv")
    write_workbook(contents, folder / "queue.xlsx")

    texts = {"queue.csv": queue_csv(plan), "report.html": report_page(contents)}
    if has_position(plan.queue).any():
        texts["queue.geojson"] = _geojson(plan)
    if is_routed(plan):
        stops = plan.queue.assign(reasons=plain_facts(contents, plan.queue)).sort_values(ROUTE)
        write_csv(stops[_ROUTE_COLUMNS], folder / "routes.csv")
        texts |= day_pages(contents)
    for name, text in texts.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text.encode())


def _geojson(plan: Plan) -> str:
    placed = plan.queue[has_position(plan.queue)]
    shown = [*_QUEUE_COLUMNS, *(ROUTE if is_routed(plan) else [])]
    properties = json.loads(placed[shown].to_json(orient="records"))
    points = placed[["longitude", "latitude"]].to_numpy().tolist()
    features = [
        {"type": "Feature", "geometry": {"type": "Point", "coordinates": point}, "properties": each}
        for point, each in zip(points, properties, strict=True)
    ]
    return json.dumps({"type": "FeatureCollection", "features": features})

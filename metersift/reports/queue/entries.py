"""The queue as the data that the report's scripts read.

Entries do not say which visits are random, or a pilot's: the report may reach a crew.
"""

import json
import math
from collections import defaultdict

import numpy as np
import pandas as pd

from metersift.common.arrays import NO_DAY, Array, days_of, flags, numbers, texts
from metersift.common.geography import has_position, km_from
from metersift.common.months import DAYS_A_MONTH
from metersift.dispatch.routes import ROUTE
from metersift.features import columns
from metersift.reports.drawing import MapFrame
from metersift.reports.queue.contents import QueueContents
from metersift.reports.vocabulary import in_words, zone_labels

_AS_THEY_ARE = [
    *("rank", "customer_id", "name", "address", "meter_id", "tariff", "reasons"),
    *("probability", "score", "expected_kwh", "expected_value"),
]
_UNMARKED_SOURCES = ("model", "random", "pilot")
_LATEST_ROWS = 24
_STRAY_FACTOR = 10


def on_map(queue: pd.DataFrame) -> pd.DataFrame:
    """Entries with coordinates, but for strays so far off that the rest would be one dot."""
    placed = queue[has_position(queue)]
    if placed.empty:
        return placed
    middle = placed["latitude"].median(), placed["longitude"].median()
    km = np.linalg.norm(km_from(middle, placed["latitude"], placed["longitude"]), axis=1)
    return placed[km <= _STRAY_FACTOR * max(np.quantile(km, 0.9, method="lower"), 1)]


def entries(contents: QueueContents, frame: MapFrame | None) -> object:
    queue, language = contents.plan.queue, contents.language
    source = texts(queue, "source")
    marks = {"flag": queue["flags"], "source": source.mask(source.isin(_UNMARKED_SOURCES))}
    rows = queue.reindex(columns=[*_AS_THEY_ARE, *ROUTE]).assign(zone=zone_labels(queue, language))
    for name, codes in marks.items():
        rows[name] = codes.map(lambda code: in_words(code, language), na_action="ignore")
    for name, prefix in (("use", columns.USE), ("peers", columns.PEER_USE)):
        rows[name] = _whole_rows(columns.series(queue, prefix) * DAYS_A_MONTH)
    if frame:
        placed = on_map(queue)
        x, y = frame.place(placed["latitude"], placed["longitude"])
        rows = rows.join(pd.DataFrame({"x": x, "y": y}, placed.index))
    return json.loads(rows.to_json(orient="records"))


def histories(contents: QueueContents) -> object:
    """By table and customer, the latest rows as short lists. Dates are days since 1970."""
    bills, visits, events = contents.bills, contents.visits, contents.events
    outcome = texts(visits, "outcome").map(lambda code: in_words(code, contents.language))
    cells = {
        "bills": {
            "day": _days(bills["period_end"]),
            "first_day": _days(bills["period_start"]),
            "meter": texts(bills, "meter_id"),
            "kwh": numbers(bills, "kwh").round(1),
            "is_estimated": flags(bills, "is_estimated").astype(int),
        },
        "visits": {
            "day": _days(visits["inspected_on"]),
            "outcome": outcome,
            "crew": texts(visits, "crew"),
            "recovered_kwh": numbers(visits, "recovered_kwh"),
        },
        "events": {
            "day": _days(events["occurred_on"]),
            "kind": texts(events, "kind"),
            "note": texts(events, "note"),
        },
    }
    queued = contents.plan.queue["customer_id"]
    tables = {"bills": bills, "visits": visits, "events": events}
    return {
        name: _latest(rows[["customer_id"]].assign(**cells[name]), queued)
        for name, rows in tables.items()
    }


def _latest(rows: pd.DataFrame, customer_ids: pd.Series) -> dict[str, list[object]]:
    rows = rows[rows["customer_id"].isin(customer_ids)].sort_values(list(rows), ascending=False)
    latest = rows.groupby("customer_id").head(_LATEST_ROWS)
    by_customer: dict[str, list[object]] = defaultdict(list)
    for customer_id, *cells in json.loads(latest.to_json(orient="values")):
        by_customer[customer_id].append(cells)
    return by_customer


def _days(dates: pd.Series) -> pd.Series:
    days = pd.Series(days_of(pd.to_datetime(dates)), dates.index, "Int64")
    return days.mask(days == NO_DAY)


def _whole_rows(values: Array) -> list[list[int | None]]:
    return [[None if math.isnan(kwh) else round(kwh) for kwh in row] for row in values.tolist()]

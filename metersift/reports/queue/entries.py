"""The queue as the data that the report's scripts read.

Entries do not say which visits are random, or a pilot's: the report may reach a crew.
"""

import json
import math
from collections import defaultdict

import numpy as np
import pandas as pd

from metersift.common.arrays import NO_DAY, days_of, flags, numbers, texts
from metersift.common.months import DAYS_A_MONTH
from metersift.features import columns
from metersift.fieldwork.campaigns import SWEEP
from metersift.fieldwork.orders import UNCALLED
from metersift.language import message
from metersift.reports.drawing import Axis
from metersift.reports.queue.contents import QueueContents, zone_labels
from metersift.reports.queue.facts import plain_facts
from metersift.reports.vocabulary import SOURCES, in_words
from metersift.routing.routes import ROUTE

_AS_THEY_ARE = [
    *("rank", "customer_id", "name", "address", "meter_id", "tariff", "reasons"),
    *("probability", "score", "expected_kwh", "expected_value"),
]
_LATEST_ROWS = 24


def entries(contents: QueueContents, drawn: pd.DataFrame) -> object:
    """The queue's `columns` and its rows as `data`, with the columns of `drawn` joined on.

    Rows are lists, since the names would be a tenth of the file if each row repeated them.
    """
    queue, language = contents.plan.queue, contents.language
    source = texts(queue, "source")
    # The reasons name the kind of an event.
    mark = source.where(source.isin([*SOURCES, SWEEP]), message("event"))
    marks = {"flag": queue["flags"], "source": mark.mask(source.isin(UNCALLED))}
    rows = queue.reindex(columns=[*_AS_THEY_ARE, *ROUTE]).assign(zone=zone_labels(queue, language))
    rows["facts"] = plain_facts(contents, queue)
    for name, codes in marks.items():
        rows[name] = codes.map(lambda code: in_words(code, language), na_action="ignore")
    return json.loads(rows.join(drawn).to_json(orient="split", index=False))


def customer_charts(queue: pd.DataFrame) -> tuple[pd.DataFrame, list[Axis]]:
    """Each entry's chart, and the few axes that the charts share.

    A whole SVG an entry would make the page several times larger. So an entry has only the number
    of its `axis`, the `paths` of its use and its peers', and its `use` in kWh for the tooltips.
    """
    lines = [columns.series(queue, prefix) for prefix in (columns.USE, columns.PEER_USE)]
    kwh = np.stack(lines, axis=1) * DAYS_A_MONTH
    axes: dict[Axis, int] = {}
    charts = []
    for use, peers in kwh.round():
        axis = Axis.around([use, peers])
        whole = [None if math.isnan(month) else int(month) for month in use.tolist()]
        charts.append((axes.setdefault(axis, len(axes)), [axis.path(use), axis.path(peers)], whole))
    return pd.DataFrame(charts, queue.index, ["axis", "paths", "use"]), list(axes)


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

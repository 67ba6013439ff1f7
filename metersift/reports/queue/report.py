"""The month's report: one file that works offline."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metersift.common.geography import has_position, km_from
from metersift.common.measurements import QueueResult
from metersift.common.months import Month
from metersift.evaluation.drift import FAR, SHIFTED
from metersift.features import columns
from metersift.fieldwork.eligibility import EXCLUSIONS
from metersift.language import Language
from metersift.reports.drawing import Line, LineChart, MapFrame, line_chart, round_below
from metersift.reports.outcomes import with_shown_outcomes
from metersift.reports.pages import render
from metersift.reports.queue.contents import QueueContents, zone_labels
from metersift.reports.queue.days import ALL_DAYS, day_km, page_name
from metersift.reports.queue.entries import customer_charts, entries, histories
from metersift.reports.vocabulary import in_words
from metersift.results import past_queues
from metersift.routing.routes import ROUTE, is_routed

_EXPECTED = ["probability", "expected_kwh", "expected_value"]
_POOLED = "all"
# Farther than a day's drive, the depot's coordinates are likely swapped or lack a minus sign.
_FAR_DEPOT_KM = 300
_STRAY_FACTOR = 10


@dataclass(frozen=True)
class _Outlook:
    chart: LineChart
    visits: int
    best_visits: int


def report_page(contents: QueueContents) -> str:
    queue, language, month = contents.plan.queue, contents.language, contents.month
    frame, dots = _map(queue)
    charts, axes = customer_charts(queue)
    months = month.shifted(1 - columns.window_of(queue)).through(month)
    past = [(_name_of(each, language), each) for each in contents.manifest.past_queues]
    return render(
        "queue/report.html",
        language,
        contents=contents,
        manifest=contents.manifest,
        frame=frame,
        dots=dots,
        months=months,
        blank_chart=_blank_chart(months, language),
        axes=axes,
        far_depot_km=_far_depot_km(contents),
        random_visits=int((queue["selected_as"] == "random").sum()),
        zones=_zones(contents),
        crews=_crews(contents),
        all_days=ALL_DAYS,
        outlook=_outlook(contents),
        past=past,
        latest=[(name, each) for name, each in past if each.queue != _POOLED][-1:],
        past_queues=past_queues,
        in_words=in_words,
        exclusions={code: language.translate(text) for code, text in EXCLUSIONS.items()},
        desk_review=contents.plan.desk_review.fillna({"name": ""}).to_dict("records"),
        thresholds={"far": FAR, "shifted": SHIFTED},
        entries=entries(contents, charts.join(dots.filter(["x", "y"]))),
        histories=histories(replace(contents, visits=with_shown_outcomes(contents.visits))),
    )


def _map(queue: pd.DataFrame) -> tuple[MapFrame | None, pd.DataFrame]:
    """The map, and its entries in order of route with their `x` and `y`.

    It leaves out strays so far off that the rest would be one dot.
    """
    dots = queue[has_position(queue)].reindex(columns=[*ROUTE, "latitude", "longitude"])
    if dots.empty:
        return None, dots
    middle = dots["latitude"].median(), dots["longitude"].median()
    km = np.linalg.norm(km_from(middle, dots["latitude"], dots["longitude"]), axis=1)
    dots = dots[km <= _STRAY_FACTOR * max(np.quantile(km, 0.9, method="lower"), 1)]
    frame = MapFrame.around(dots["latitude"], dots["longitude"])
    x, y = frame.place(dots["latitude"], dots["longitude"])
    return frame, dots.assign(x=x, y=y).sort_values(ROUTE)


def _blank_chart(months: list[Month], language: Language) -> LineChart:
    """What every customer's chart has in common. The page shows an entry's axis and paths in it."""
    lines = [
        Line(language.say("kWh a month"), []),
        Line(language.say("Similar customers"), [], "grey dashed"),
    ]
    return line_chart(months, language.short_month, lines, language.number)


def _name_of(result: QueueResult, language: Language) -> str:
    if result.queue == _POOLED:
        return language.say("All together")
    return language.month(Month.parse(result.queue))


def _zones(contents: QueueContents) -> list[dict[str, object]]:
    """Each zone's totals and its visits by crew, most visits first."""
    queue = contents.plan.queue
    rows = queue.reindex(columns=[*_EXPECTED, "crew"])
    by_zone = rows.groupby(zone_labels(queue, contents.language).rename("name"))
    table = by_zone[_EXPECTED].sum(min_count=1).assign(visits=by_zone.size())
    table["crews"] = [sorted(crews.value_counts().items()) for _, crews in by_zone["crew"]]
    table = table.sort_values("visits", ascending=False, kind="stable")
    return table.reset_index().to_dict("records")


def _crews(contents: QueueContents) -> list[dict[str, object]]:
    """Each crew's visits, km and day pages."""
    depot = contents.field.depot
    if not (is_routed(contents.plan) and depot):
        return []
    crews: list[dict[str, object]] = []
    stops = contents.plan.queue[[*ROUTE, "latitude", "longitude"]].sort_values(ROUTE)
    for crew, rows in stops.groupby("crew"):
        days = dict(iter(rows.groupby("day")))
        km = pd.Series([day_km(each, depot) for each in days.values()], dtype=float)
        pages = {day: page_name(crew, day) for day in days}
        crews.append({"crew": crew, "visits": len(rows), "km": km.sum(min_count=1), "pages": pages})
    return crews


def _far_depot_km(contents: QueueContents) -> float | None:
    placed = contents.plan.queue[has_position(contents.plan.queue)]
    if placed.empty or not contents.field.depot:
        return None
    points_km = km_from(contents.field.depot, placed["latitude"], placed["longitude"])
    nearest_km = float(np.linalg.norm(points_km, axis=1).min())
    return nearest_km if nearest_km > _FAR_DEPOT_KM else None


def _outlook(contents: QueueContents) -> _Outlook | None:
    """The expected return by number of visits. None if no visit has an expected value."""
    language, values = contents.language, contents.outlook["expected_value"].dropna()
    if values.empty:
        return None
    total = np.cumsum([0, *values])
    chart = line_chart(
        range(len(total)),
        language.number,
        [Line(language.say("Expected return by number of visits, best first"), total)],
        language.number,
        marks={min(len(contents.plan.queue), len(values)): language.say("this queue")},
        labelled=range(0, len(total), int(round_below(max(len(total) / 2, 1)))),
    )
    return _Outlook(chart, len(values), int(total.argmax()))

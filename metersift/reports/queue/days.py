"""A page for each crew's day, for a phone or for paper. Like the workbook, it shows no score."""

from dataclasses import dataclass
from urllib.parse import quote

import pandas as pd

from metersift.common.geography import has_position, km_from
from metersift.reports.drawing import MapFrame, spread_out
from metersift.reports.pages import render
from metersift.reports.queue.contents import QueueContents
from metersift.reports.queue.facts import plain_facts
from metersift.reports.vocabulary import OUTCOMES, in_words
from metersift.routing.routes import ROUTE
from metersift.routing.tours import tour_km

ALL_DAYS = "crews/all-days.html"
_SHOWN = ["stop", "customer_id", "name", "address", "zone", "meter_id", "tariff"]
_MARKER_GAP = 25


@dataclass(frozen=True)
class DayMap:
    """`markers` holds each stop's number and where that is drawn; `route` starts at the depot."""

    frame: MapFrame
    route: list[tuple[float, float]]
    markers: list[tuple[int, float, float]]


def page_name(crew: int, day: int) -> str:
    return f"crews/crew-{crew}-day-{day}.html"


def day_km(stops: pd.DataFrame, depot: tuple[float, float]) -> float | None:
    """The round trip through the stops that have coordinates."""
    placed = stops[has_position(stops)]
    return tour_km(km_from(depot, placed["latitude"], placed["longitude"])) if len(placed) else None


def day_pages(contents: QueueContents) -> dict[str, str]:
    """Each page by its file name, and one of all the days, to print at once."""
    language, depot = contents.language, contents.field.depot
    assert depot, "Routes are planned from a depot."
    queue = contents.plan.queue.sort_values(ROUTE)
    shown = queue[_SHOWN].astype(object).fillna("")
    shown["facts"] = plain_facts(contents, queue)
    shown["flag"] = [in_words(code, language) for code in queue["flags"].fillna("")]
    shown["coordinates"] = _coordinates(queue)
    shown["geo_link"] = list(map(_geo_link, shown["coordinates"], shown["address"], shown["zone"]))
    days = [
        {
            "crew": crew,
            "number": number,
            "stops": shown.loc[stops.index].to_dict("records"),
            "km": day_km(stops, depot),
            "map": _map(stops[has_position(stops)], depot),
        }
        for (crew, number), stops in queue[[*ROUTE, "latitude", "longitude"]].groupby(ROUTE[:2])
    ]
    outcomes = [in_words(code, language) for code in OUTCOMES if code != "pending"]
    pages = {page_name(day["crew"], day["number"]): [day] for day in days} | {ALL_DAYS: days}
    return {
        name: render("queue/days.html", language, contents=contents, days=days, outcomes=outcomes)
        for name, days in pages.items()
    }


def _coordinates(rows: pd.DataFrame) -> pd.Series:
    latitude, longitude = (rows[name].map("{:.6f}".format) for name in ("latitude", "longitude"))
    return (latitude + "," + longitude).where(has_position(rows), "")


def _geo_link(coordinates: str, address: str, zone: str) -> str:
    """A link for the phone's own navigation, which can also look an address up."""
    if coordinates:
        return f"geo:{coordinates}?q={coordinates}"
    return f"geo:0,0?q={quote(f'{address} {zone}'.strip(), safe='')}" if address else ""


def _map(stops: pd.DataFrame, depot: tuple[float, float]) -> DayMap | None:
    """The day's map, framed on the stops alone: a distant depot would shrink them to a dot."""
    if stops.empty:
        return None
    frame = MapFrame.around(stops["latitude"], stops["longitude"], width=420, height=280)
    x, y = frame.place([depot[0], *stops["latitude"]], [depot[1], *stops["longitude"]])
    markers = zip(stops["stop"], *spread_out(x[1:], y[1:], _MARKER_GAP, frame), strict=True)
    return DayMap(frame, list(zip(x, y, strict=True)), list(markers))

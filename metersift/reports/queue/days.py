"""A page for each crew's day, for a phone or for paper. Like the workbook, it shows no score."""

from dataclasses import dataclass
from urllib.parse import quote

import pandas as pd

from metersift.common.arrays import as_records
from metersift.common.geography import has_position, km_from
from metersift.reports.drawing import MapFrame, spread_out
from metersift.reports.pages import render
from metersift.reports.queue.contents import QueueContents
from metersift.reports.queue.facts import plain_facts
from metersift.reports.vocabulary import OUTCOMES, in_words
from metersift.routing.routes import ROUTE
from metersift.routing.tours import tour_km

ALL_DAYS = "crews/all-days.html"
_SHOWN = ["stop", "customer_id", "name", "address", "zone", "meter_id", "tariff", "facts"]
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
    queue = contents.plan.queue
    days = {page_name(*key): stops for key, stops in queue.groupby(ROUTE[:2])} | {ALL_DAYS: queue}
    facts = plain_facts(contents, queue)
    return {name: days_page(contents, stops.assign(facts=facts)) for name, stops in days.items()}


def days_page(contents: QueueContents, stops: pd.DataFrame) -> str:
    """One page of these rows of a queue, which have their `facts`. Each day prints on a sheet."""
    language, depot = contents.language, contents.field.depot
    queue = stops.sort_values(ROUTE)
    shown = queue[_SHOWN].astype(object).fillna("")
    shown["flag"] = [in_words(code, language) for code in queue["flags"].fillna("")]
    placed = queue[["latitude", "longitude"]].where(has_position(queue))
    places = as_records(placed.join(queue[["address", "zone"]]))
    shown["coordinates"] = [_coordinates(each["latitude"], each["longitude"]) for each in places]
    shown["links"] = [navigation(**each) for each in places]
    days = [
        {
            "crew": crew,
            "number": number,
            "stops": shown.loc[stops.index].to_dict("records"),
            "km": depot and day_km(stops, depot),
            "map": depot and _map(stops[has_position(stops)], depot),
        }
        for (crew, number), stops in queue[[*ROUTE, "latitude", "longitude"]].groupby(ROUTE[:2])
    ]
    outcomes = [in_words(code, language) for code in OUTCOMES if code != "pending"]
    return render("queue/days.html", language, contents=contents, days=days, outcomes=outcomes)


def _coordinates(latitude: float | None, longitude: float | None) -> str:
    return "" if latitude is None else f"{latitude:.6f},{longitude:.6f}"


def navigation(
    latitude: float | None, longitude: float | None, address: str | None, zone: str | None
) -> dict[str, str] | None:
    """Links that hand a place to the phone's maps: `android`, and `apple`, which ignores geo:."""
    if coordinates := _coordinates(latitude, longitude):
        near, sought = coordinates, coordinates
    elif address:
        near, sought = "0,0", quote(f"{address} {zone or ''}".strip(), safe="")
    else:
        return None
    return {"android": f"geo:{near}?q={sought}", "apple": f"https://maps.apple.com/?daddr={sought}"}


def _map(stops: pd.DataFrame, depot: tuple[float, float]) -> DayMap | None:
    """The day's map, framed on the stops alone: a distant depot would shrink them to a dot."""
    if stops.empty:
        return None
    frame = MapFrame.around(stops["latitude"], stops["longitude"], width=420, height=280)
    x, y = frame.place([depot[0], *stops["latitude"]], [depot[1], *stops["longitude"]])
    markers = zip(stops["stop"], *spread_out(x[1:], y[1:], _MARKER_GAP, frame), strict=True)
    return DayMap(frame, list(zip(x, y, strict=True)), list(markers))

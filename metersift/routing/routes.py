"""Which crew makes each visit, on which day, and in what order.

Only places decide this. No rank or score does, so a route cannot give away a random visit.
A recheck is kept from the crew in its `not_for_crew` by handing over its whole day, with no detour.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from metersift.common.arrays import Array, numbers
from metersift.common.geography import km_from
from metersift.ranking.selection import Plan
from metersift.routing.places import best_positions, in_street_order, of_neighbours
from metersift.routing.tours import bearings, short_tours
from metersift.settings.sections import FieldSettings

ROUTE = ["crew", "day", "stop"]
STOP_COLUMNS = {"customer_id": "str", **dict.fromkeys(ROUTE, "int64"), "is_open": "bool"}
_PLACE = ["customer_id", "zone", "address", "latitude", "longitude"]


def with_routes(
    plan: Plan, field: FieldSettings, seed: int, earlier: pd.DataFrame | None = None
) -> Plan:
    """The plan with `crew`, `day` and `stop`, and in its reserve `near_crew` and `near_day`.

    It is unchanged when no crews are set. A visit among the `earlier` stops keeps its crew and day.
    """
    if not (field.crews and field.visits_per_day and field.depot) or plan.queue.empty:
        return plan
    visits = in_street_order(plan.queue[_PLACE])
    points_km = _points_km(visits, field.depot)
    barred, most = numbers(plan.queue.loc[visits.index], "not_for_crew"), field.visits_per_day
    if earlier is None or earlier.empty:
        stops = _by_crew_and_day(_tours(points_km, most, seed), field.crews, barred)
    else:
        stops = _kept_stops(visits["customer_id"], points_km, barred, earlier, most)
        days_used = earlier.groupby("crew")["day"].max().reindex(range(1, field.crews + 1))
        stops = _with_new_days(stops, points_km, barred, days_used.fillna(0), most, seed)
    stops.index = visits.index[stops.index]
    near = _nearest_routes(plan.reserve[_PLACE], visits.join(stops), field.depot)
    return replace(plan, queue=plan.queue.join(stops), reserve=plan.reserve.join(near))


def shared_out(
    leaving: pd.DataFrame, staying: pd.DataFrame, crews: list[int], field: FieldSettings, seed: int
) -> pd.DataFrame:
    """Routes the `leaving` stops among these crews, who keep their `staying` ones.

    Gives the `ROUTE` of every stop on a day that gained any. Both frames are indexed by order.
    """
    assert field.depot
    assert field.visits_per_day
    visits, most = pd.concat([staying, leaving]), field.visits_per_day
    points_km, barred = _points_km(visits, field.depot), numbers(visits, "not_for_crew")
    earlier = staying[list(STOP_COLUMNS)[1:]].astype(dict.fromkeys(ROUTE, "int64"))
    earlier["customer_id"] = earlier.index
    stops = _kept_stops(visits.index.to_series(), points_km, barred, earlier, most)
    days_used = earlier.groupby("crew")["day"].max().reindex(crews).fillna(0)
    stops = _with_new_days(stops, points_km, barred, days_used, most, seed).set_axis(visits.index)
    days = pd.MultiIndex.from_frame(stops[["crew", "day"]])
    return stops[days.isin(days[len(staying) :])]


def is_routed(plan: Plan) -> bool:
    return "crew" in plan.queue


def _points_km(rows: pd.DataFrame, depot: tuple[float, float]) -> Array:
    positions = best_positions(rows)
    return km_from(depot, positions["latitude"], positions["longitude"])


def _tours(points_km: Array, most_stops: int, seed: int) -> list[Array]:
    """Tours clockwise round the depot, then the visits with no position, in the order given."""
    is_placed = ~np.isnan(points_km).any(axis=1)
    placed, unplaced = np.flatnonzero(is_placed), np.flatnonzero(~is_placed)
    tours = [placed[tour] for tour in short_tours(points_km[placed], most_stops, seed)]
    tours.sort(key=lambda tour: bearings(points_km[tour].mean(axis=0, keepdims=True))[0])
    by_street = [unplaced[at : at + most_stops] for at in range(0, len(unplaced), most_stops)]
    return [*_ties_in_order(tours, points_km), *by_street]


def _ties_in_order(tours: list[Array], points_km: Array) -> list[Array]:
    """Visits that share a position swap turns at no cost, so they take them in the order given."""
    if not tours:
        return []
    turns = np.concatenate(tours)
    east, north = points_km[turns].T
    turns[np.lexsort([north, east])] = turns[np.lexsort([turns, north, east])]
    return np.split(turns, np.cumsum([len(tour) for tour in tours[:-1]], dtype=int))


def _by_crew_and_day(tours: list[Array], crews: int, barred: Array) -> pd.DataFrame:
    """Each crew gets a run of neighbouring tours, and no crew two days more than another."""
    shares = np.array_split(np.arange(len(tours)), min(crews, len(tours)))
    crew_of = [crew for crew, share in enumerate(shares, 1) for _ in share]
    crew_of = _handed_over(crew_of, [set(barred[tour]) for tour in tours], crews)
    stops = {
        visit: (crew, crew_of[: at + 1].count(crew), stop)
        for at, crew in enumerate(crew_of)
        for stop, visit in enumerate(tours[at], 1)
    }
    return pd.DataFrame.from_dict(stops, orient="index", columns=ROUTE)


def _handed_over(crew_of: list[int], bars: list[set[float]], crews: int) -> list[int]:
    """A tour that bars its crew is swapped for the nearest that allows it, or else given away."""
    crew_of = list(crew_of)
    for at, bar in enumerate(bars):
        if (own := crew_of[at]) not in bar:
            continue
        swaps = [n for n, crew in enumerate(crew_of) if crew not in bar and own not in bars[n]]
        if swaps:
            _, other = min((abs(n - at), n) for n in swaps)
            crew_of[at], crew_of[other] = crew_of[other], own
        else:
            *_, crew_of[at] = min((n in bar, crew_of.count(n), n) for n in range(1, crews + 1))
    return crew_of


def _kept_stops(
    ids: pd.Series, points_km: Array, barred: Array, earlier: pd.DataFrame, most: int
) -> pd.DataFrame:
    """The earlier stops. A new visit follows the nearest of them whose day has room, if any has.

    A day that a crew has begun takes no more.
    """
    stops = earlier.set_index("customer_id")[ROUTE].reindex(ids).to_numpy(float, copy=True)
    begun = set(map(tuple, earlier.loc[~earlier["is_open"], ["crew", "day"]].to_numpy(float)))
    kept = np.flatnonzero(~np.isnan(stops[:, 0]))
    days, day_of, taken = np.unique(
        stops[kept, :2], axis=0, return_inverse=True, return_counts=True
    )
    room = np.where([tuple(day) in begun for day in days], 0, most - taken)
    for visit in np.flatnonzero(np.isnan(stops[:, 0])):
        is_allowed = stops[kept, 0] != barred[visit]
        if not len(with_room := np.flatnonzero((room[day_of] > 0) & is_allowed)):
            continue
        km = np.hypot(*(points_km[kept[with_room]] - points_km[visit]).T)
        nearest = with_room[np.nan_to_num(km, nan=np.inf).argmin()]
        stops[visit] = stops[kept[nearest]] + (0, 0, 0.5)
        room[day_of[nearest]] -= 1
    return pd.DataFrame(stops, columns=ROUTE)


def _with_new_days(
    stops: pd.DataFrame, points_km: Array, barred: Array, days_used: pd.Series, most: int, seed: int
) -> pd.DataFrame:
    """Visits that have no stop yet make new days, each for the crew that has had the fewest."""
    left = np.flatnonzero(stops["crew"].isna())
    for tour in _tours(points_km[left], most, seed) if len(left) else ():
        crew = days_used.mask(days_used.index.isin(barred[left[tour]]), np.inf).idxmin()
        days_used[crew] += 1
        stops.loc[left[tour]] = [(crew, days_used[crew], stop) for stop in range(len(tour))]
    return stops.assign(stop=stops.groupby(["crew", "day"])["stop"].rank("first")).astype(int)


def _nearest_routes(
    reserve: pd.DataFrame, visits: pd.DataFrame, depot: tuple[float, float]
) -> pd.DataFrame:
    """The route of the nearest visit; without a position, of one in the same street or zone."""
    everyone = pd.concat([visits, reserve], ignore_index=True)
    routes = everyone[["crew", "day"]]
    near = of_neighbours(routes, everyone, "first")

    points_km = _points_km(everyone, depot)
    is_placed = ~np.isnan(points_km).any(axis=1)
    if len(stops := np.flatnonzero(is_placed & (everyone.index < len(visits)))):
        _, nearest = KDTree(points_km[stops]).query(points_km[is_placed])
        near.loc[is_placed] = routes.to_numpy()[stops[nearest]]
    return near[len(visits) :].set_axis(reserve.index).add_prefix("near_").astype("Int64")

"""Routes against long PyVRP runs, on simulated towns: `python -m benchmarks.routes`."""

import numpy as np
import pandas as pd
import pyvrp
from pyvrp.stop import MaxIterations

from benchmarks.harness import measured, print_heading, print_row
from metersift.common.geography import km_from
from metersift.ranking.selection import Plan
from metersift.routing.routes import ROUTE, with_routes
from metersift.routing.tours import routing_problem, tour_km
from metersift.settings.sections import FieldSettings

DEPOT = (-31.4, -64.2)


def town(stops, neighbourhoods):
    """With no neighbourhoods, the stops are spread evenly."""
    random = np.random.default_rng(stops + neighbourhoods)
    offsets = random.uniform(-0.1, 0.1, (stops, 2))
    if neighbourhoods:
        middles = offsets[random.integers(neighbourhoods, size=stops)]
        offsets = middles + random.normal(0, 0.01, (stops, 2))
    visits = pd.DataFrame(DEPOT + offsets, columns=["latitude", "longitude"])
    return visits.assign(customer_id=visits.index.astype("str"), zone=None, address=None)


def points_km(visits):
    return km_from(DEPOT, visits["latitude"], visits["longitude"])


def planned_km(visits, visits_per_day):
    field = FieldSettings(crews=4, visits_per_day=visits_per_day, depot=DEPOT)
    queue = with_routes(Plan(visits, visits[:0], visits[:0]), field, seed=0).queue
    days = queue.sort_values(ROUTE).groupby(["crew", "day"])
    return sum(tour_km(points_km(day)) for _, day in days)


def long_run_km(visits, visits_per_day):
    """PyVRP with its own defaults."""
    problem = routing_problem(points_km(visits), visits_per_day)
    return pyvrp.solve(problem, MaxIterations(50_000), collect_stats=False).cost() / 1000


def bound_km(visits, visits_per_day):
    """No plan is shorter: a day is at least twice its stops' mean distance from the depot."""
    return 2 * np.linalg.norm(points_km(visits), axis=1).sum() / visits_per_day


def compare(stops, neighbourhoods, visits_per_day, baseline):
    visits, cells, distances = town(stops, neighbourhoods), [], []
    for method in (planned_km, baseline):
        with measured() as cost:
            distances.append(km := method(visits, visits_per_day))
        cells.append(f"{km:,.1f} km, {cost.cpu_seconds:.1f} CPU s, {cost.peak_gib:.2f} GiB")
    name = f"{stops:,} stops, {neighbourhoods or 'no'} neighbourhoods, {visits_per_day} a day"
    print_row(name, *cells, f"{distances[0] / distances[1] - 1:+.1%} on {baseline.__name__}")


if __name__ == "__main__":
    print_heading("Town", "metersift", "Baseline", "Distance")
    compare(150, 0, 15, long_run_km)
    compare(150, 6, 12, long_run_km)
    compare(5000, 40, 15, bound_km)

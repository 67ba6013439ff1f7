"""Routes against long PyVRP runs, on simulated towns: `python -m benchmarks.routes`."""

import numpy as np
import pandas as pd
import pyvrp
from pyvrp.stop import MaxIterations

from benchmarks.harness import measured, print_heading, print_row
from metersift.common.geography import km_from
from metersift.dispatch.routes import ROUTE, with_routes
from metersift.dispatch.selection import Plan
from metersift.dispatch.tours import routing_problem, tour_km
from metersift.settings.field import FieldSettings

DEPOT = (-31.4, -64.2)
# Stops, neighbourhoods (0 for an even spread), visits a day, and the baseline's iterations.
TOWNS = [(150, 0, 15, 50_000), (150, 6, 12, 50_000), (5000, 40, 15, 25_000)]


def town(stops, neighbourhoods):
    random = np.random.default_rng(stops + neighbourhoods)
    offsets = random.uniform(-0.1, 0.1, (stops, 2))
    if neighbourhoods:
        middles = offsets[random.integers(neighbourhoods, size=stops)]
        offsets = middles + random.normal(0, 0.01, (stops, 2))
    visits = pd.DataFrame(DEPOT + offsets, columns=["latitude", "longitude"])
    return visits.assign(customer_id=visits.index.astype("str"), zone=None, address=None)


def points_km(visits):
    return km_from(DEPOT, visits["latitude"], visits["longitude"])


def compare(stops, neighbourhoods, visits_per_day, iterations):
    visits = town(stops, neighbourhoods)
    field = FieldSettings(crews=4, visits_per_day=visits_per_day, depot=DEPOT)
    with measured() as ours:
        queue = with_routes(Plan(visits, visits[:0], visits[:0]), field, seed=0).queue
    days = queue.sort_values(ROUTE).groupby(["crew", "day"])
    km = sum(tour_km(points_km(day)) for _, day in days)

    with measured() as theirs:
        problem = routing_problem(points_km(visits), visits_per_day)
        result = pyvrp.solve(problem, MaxIterations(iterations), collect_stats=False)
    long_km = result.cost() / 1000
    print_row(
        f"{stops:,} stops, {neighbourhoods or 'no'} neighbourhoods, {visits_per_day} a day",
        *(
            f"{distance:,.1f} km, {cost.cpu_seconds:.1f} CPU s, {cost.peak_gib:.2f} GiB"
            for distance, cost in ((km, ours), (long_km, theirs))
        ),
        f"{km / long_km - 1:+.1%}",
    )


if __name__ == "__main__":
    print_heading("Town", "metersift", "PyVRP's defaults", "Distance")
    for each in TOWNS:
        compare(*each)

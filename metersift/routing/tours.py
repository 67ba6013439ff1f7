"""Short round trips from a depot at (0, 0), by PyVRP.

The search is seeded and stops after a count of iterations, never by the clock, so the same points
give the same tours on a slow machine and a fast one.
"""

import logging
import math
import warnings

import numpy as np
import pyvrp
from pyvrp.exceptions import PenaltyBoundWarning
from pyvrp.stop import MaxIterations
from scipy.spatial.distance import cdist

from metersift.common.arrays import Array

log = logging.getLogger("metersift")

# PyVRP holds every distance, so a longer list is cut into districts of about this many stops.
_DISTRICT_STOPS = 400
_ITERATIONS_A_STOP = 15
_MOST_ITERATIONS = 25_000


def short_tours(points_km: Array, most_stops: int, seed: int) -> list[Array]:
    """The fewest tours that can hold the points, each as their positions in driving order."""
    if not len(points_km):
        return []
    iterations_a_stop = min(_ITERATIONS_A_STOP, _MOST_ITERATIONS / len(points_km))
    tours: list[Array] = []
    for district in _districts(points_km, np.arange(len(points_km)), most_stops):
        log.debug("Planning routes: %d of %d visits", sum(map(len, tours)), len(points_km))
        iterations = round(iterations_a_stop * len(district))
        found = _search(points_km[district], most_stops, seed, iterations)
        tours += [district[tour] for tour in found]
    return tours


def tour_km(points_km: Array) -> float:
    """From the depot, through the points in order, and back."""
    path = np.vstack([[0, 0], points_km, [0, 0]])
    return float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())


def _districts(points_km: Array, members: Array, most_stops: int) -> list[Array]:
    """Halved across the longer side until small. The farther half always fills whole tours."""
    tours = math.ceil(len(members) / most_stops)
    if len(members) <= _DISTRICT_STOPS or tours == 1:
        return [members]
    points = points_km[members]
    along = points[:, points.std(axis=0).argmax()]
    farthest_first = np.argsort(-along if along.mean() > 0 else along, kind="stable")
    halves = np.split(members[farthest_first], [tours // 2 * most_stops])
    return [district for half in halves for district in _districts(points_km, half, most_stops)]


def routing_problem(points_km: Array, most_stops: int) -> pyvrp.ProblemData:
    places = np.vstack([[0, 0], points_km])
    metres = np.round(1000 * cdist(places, places)).astype(np.int64)
    return pyvrp.ProblemData(
        locations=[pyvrp.Location(x, y) for x, y in places],
        clients=[pyvrp.Client(place, delivery=[1]) for place in range(1, len(places))],
        depots=[pyvrp.Depot(0)],
        vehicle_types=[pyvrp.VehicleType(math.ceil(len(points_km) / most_stops), [most_stops])],
        distance_matrices=[metres],
        duration_matrices=[np.zeros_like(metres)],
    )


def _search(points_km: Array, most_stops: int, seed: int, iterations: int) -> list[list[int]]:
    problem = routing_problem(points_km, most_stops)
    # PyVRP's defaults suit long searches. This one adapts, and returns to its best plan, sooner.
    params = pyvrp.SolveParams(
        ils=pyvrp.IteratedLocalSearchParams(num_iters_no_improvement=200, history_length=50),
        penalty=pyvrp.PenaltyParams(
            solutions_between_updates=25,
            penalty_decrease=0.8,
            # For a stop too many: more than any detour could cost.
            max_penalty=10.0 * max(problem.distance_matrix(0).max(), 1),
        ),
    )
    # PyVRP replaces a plan that fits only with a shorter one that fits. So no day can overflow,
    # and its warning that it may find no plan does not apply.
    first_plan = pyvrp.Solution(problem, _swept(points_km, most_stops))
    with warnings.catch_warnings(action="ignore", category=PenaltyBoundWarning):
        result = pyvrp.solve(
            problem,
            MaxIterations(iterations),
            seed=seed % 2**32,
            collect_stats=False,
            params=params,
            initial_solution=first_plan,
        )
    return [[stop.idx for stop in route if stop.is_client()] for route in result.best.routes()]


def _swept(points_km: Array, most_stops: int) -> list[list[int]]:
    by_bearing = np.argsort(bearings(points_km), kind="stable").tolist()
    return [by_bearing[at : at + most_stops] for at in range(0, len(by_bearing), most_stops)]


def bearings(points_km: Array) -> Array:
    """Radians clockwise from north."""
    return np.arctan2(points_km[:, 0], points_km[:, 1]) % (2 * np.pi)

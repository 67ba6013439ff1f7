"""A pilot's visits: split at random between the model and the utility's own list.

Each side names whom it would visit if it had all the visits, and the same share of each side's
names is drawn. So each arm is a fair sample of a whole month of that side's work. A customer whom
both name is visited once, and counts for both.
"""

import numpy as np
import pandas as pd

from metersift.common.errors import UsageError
from metersift.common.months import Month
from metersift.evaluation.own_list import places_on

ARMS = ("model", "list", "both")


def pilot_visits(
    candidates: pd.DataFrame, own_list: pd.DataFrame, visits: int, month: Month, seed: int
) -> pd.DataFrame:
    """The rows of `candidates` to visit, in their order, with a `pilot_arm`.

    `candidates` can all be visited, and are in the model's order. They must hold the model's best
    `visits` and everyone on the list. Visits that the pilot cannot use, as when the list is short,
    go to the model's next best and have no arm.
    """
    rng = np.random.default_rng([seed, month])
    # Crews work a month's queue in the month after it.
    place = places_on(own_list, candidates["customer_id"], month + 1)
    listed = np.flatnonzero(~np.isnan(place))
    if not len(listed):
        raise UsageError(
            f"Nobody on the pilot's list can be visited in {month.shifted(1)}.",
            "Check its customer ids and months, or end the pilot with pilot.against: null.",
        )
    # Shuffled first, or the model's order would settle the list's ties.
    listed = rng.permutation(listed)
    depth = min(visits, len(listed))
    by_list = listed[np.argsort(place[listed], kind="stable")][:depth]
    by_model = np.arange(depth)
    named = {
        "model": np.setdiff1d(by_model, by_list),
        "list": np.setdiff1d(by_list, by_model),
        "both": np.intersect1d(by_model, by_list),
    }

    arm = np.full(len(candidates), None)
    for name, count in _visits_by_arm(len(named["model"]), len(named["both"]), visits).items():
        arm[rng.choice(named[name], count, replace=False)] = name
    is_visited = pd.notna(arm)
    is_visited[np.flatnonzero(~is_visited)[: visits - is_visited.sum()]] = True
    return candidates.assign(pilot_arm=pd.array(arm, dtype="str"))[is_visited]


def _visits_by_arm(alone: int, shared: int, visits: int) -> dict[str, int]:
    """From the numbers of customers that each side names alone, and that both name."""
    share = min(visits / max(2 * alone + shared, 1), 1)
    each = min(round(share * alone), visits // 2)
    return {"model": each, "list": each, "both": min(visits - 2 * each, shared)}

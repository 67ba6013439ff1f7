"""What past queues really found, against their random share."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from metersift.common.arrays import days_of, month_of, numbers
from metersift.common.measurements import QueueResult
from metersift.common.months import Month
from metersift.evaluation.metrics import wilson_interval
from metersift.tables import LABELLED_OUTCOMES


def queue_results(
    entries: Mapping[Month, pd.DataFrame], inspections: pd.DataFrame
) -> list[QueueResult]:
    """Each queue with outcomes, then all together. A visit belongs to the last queue before it."""
    listed = pd.concat(
        rows.loc[rows["selected_as"] != "desk_review", ["customer_id", "selected_as"]].assign(
            queue=int(month)
        )
        for month, rows in entries.items()
    )
    visits = inspections[inspections["outcome"] != "pending"].merge(listed, on="customer_id")
    visits = visits[month_of(days_of(visits["inspected_on"])) > visits["queue"]]
    visits = visits.sort_values("queue").drop_duplicates(
        ["customer_id", "inspected_on"], keep="last"
    )
    visits["is_reached"] = visits["outcome"].isin(LABELLED_OUTCOMES)
    visits = visits.sort_values(["is_reached", "inspected_on"], ascending=[False, True])
    visits = visits.drop_duplicates(["queue", "customer_id"])
    results = [_result(str(Month(month)), rows) for month, rows in visits.groupby("queue")]
    return [*results, _result("all", visits)] if len(results) > 1 else results


def _result(name: str, visits: pd.DataFrame) -> QueueResult:
    reached = visits[visits["is_reached"]]
    is_random, is_fraud = reached["selected_as"] == "random", reached["outcome"] == "fraud"
    ranked = int((is_fraud & ~is_random).sum()), int((~is_random).sum())
    random = int((is_fraud & is_random).sum()), int(is_random.sum())
    hit_rate, base_rate = (hits / count if count else None for hits, count in (ranked, random))
    return QueueResult(
        queue=name,
        visits=ranked[1],
        frauds=ranked[0],
        random_visits=random[1],
        random_frauds=random[0],
        faults=int((reached["outcome"] == "fault").sum()),
        no_access=len(visits) - len(reached),
        recovered_kwh=float(np.nansum(numbers(reached, "recovered_kwh"))),
        hit_rate=hit_rate,
        hit_rate_interval=wilson_interval(*ranked) if ranked[1] else None,
        base_rate=base_rate,
        lift=hit_rate / base_rate if base_rate and hit_rate is not None else None,
        lift_interval=_lift_interval(ranked, random) if ranked[1] and random[1] else None,
    )


def _lift_interval(ranked: tuple[int, int], random: tuple[int, int]) -> tuple[float, float]:
    """95 % of the ratio of two Jeffreys posteriors, which holds even with no random fraud."""
    rng = np.random.default_rng(0)
    top, bottom = (
        rng.beta(hits + 0.5, count - hits + 0.5, 20_000) for hits, count in (ranked, random)
    )
    low, high = np.percentile(top / bottom, [2.5, 97.5])
    return float(low), float(high)

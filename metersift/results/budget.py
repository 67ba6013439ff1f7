"""What more or fewer visits a month would return, by a queue's estimates and the visits so far."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, numbers, ratio
from metersift.common.months import Month

# A budget is for the mean month of this many.
BUDGET_MONTHS = 6
# The budgets that are compared, as multiples of the queue's capacity.
CAPACITIES = np.array([0.25, 0.5, 0.75, 1, 1.5, 2, 3])
PROMISES = ["probability", "expected_kwh"]


@dataclass(frozen=True)
class Prospects:
    """What the queue for `month` expects of the customers whom a crew could be sent to.

    Attributes:
        best: The `PROMISES` of the first `deepest_visit` of them, in the queue's order.
        usual: Their means over everyone, which a random visit gets.
        unmetered: The transformers without a meter, from `worth_a_meter`.
    """

    month: Month
    capacity: int
    random_share: float
    best: pd.DataFrame
    usual: pd.Series
    unmetered: pd.DataFrame


@dataclass(frozen=True)
class Rates:
    """What visits have cost and brought in. Money is NaN where nothing is known of it."""

    reached_share: float
    cost_a_visit: float
    collected_a_kwh: float
    regained_a_kwh: float


@dataclass(frozen=True)
class Budget:
    """The `rows` of `budgets`, and what they rest on."""

    prospects: Prospects
    rates: Rates
    rows: pd.DataFrame


def rates_of(visits: pd.DataFrame, visit_cost: float, regained_a_kwh: float) -> Rates:
    """From visits to customers, `with_money`. Money is for each kWh that was recovered."""
    findings = visits[visits["recovered_kwh"] > 0]
    collected = findings["collected_amount"].sum(min_count=1)
    return Rates(
        reached_share=visits["is_reached"].mean(),
        cost_a_visit=visits["cost"].fillna(visit_cost).mean(),
        collected_a_kwh=float(ratio(collected, findings["recovered_kwh"].sum())),
        regained_a_kwh=regained_a_kwh,
    )


def deepest_visit(capacity: int) -> int:
    """How far down the queue's order the largest budget reaches."""
    return int(capacity * CAPACITIES.max() * BUDGET_MONTHS)


def budgets(prospects: Prospects, rates: Rates, price_per_kwh: float) -> pd.DataFrame:
    """A row for each number of `visits` a month, with what the mean month finds, costs and returns.

    `collected_amount` is the full price of the kWh where no collection is on record. `net_amount`
    adds a year of regained billing to it, less the cost. `marginal_return` is what the visits
    beyond the row before bring in, for each unit that they cost.
    """
    visits = np.unique(np.ceil(CAPACITIES * prospects.capacity))
    frauds, kwh = (rates.reached_share * _promised(prospects, name, visits) for name in PROMISES)
    collected = kwh * np.nan_to_num(rates.collected_a_kwh, nan=price_per_kwh)
    regained, cost = kwh * rates.regained_a_kwh, visits * rates.cost_a_visit
    returned = collected + np.nan_to_num(regained)
    columns = {
        "visits": visits.astype(int),
        "frauds": frauds,
        "recovered_kwh": kwh,
        "collected_amount": collected,
        "regained_amount": regained,
        "cost": cost,
        "net_amount": returned - cost,
        "marginal_return": ratio(np.diff(returned, prepend=0), np.diff(cost, prepend=0)),
    }
    return pd.DataFrame(columns).round(2)


def _promised(prospects: Prospects, name: str, visits: Array) -> Array:
    """The mean month's sum of one of the `PROMISES`, at each number of visits.

    If no new suspect ever came, each month would go deeper into today's order. If enough came to
    fill today's capacity as well again, only the extra visits would. This is halfway between.
    """
    running = np.cumsum([0, *numbers(prospects.best, name)])

    def of_the_first(count: Array | float) -> Array:
        return np.asarray(np.interp(count, np.arange(len(running)), running))

    at_random = visits * prospects.random_share
    ranked, today = visits - at_random, prospects.capacity * (1 - prospects.random_share)
    depth = today + BUDGET_MONTHS * np.maximum(ranked - today, 0)
    of_the_extra = (of_the_first(depth) - of_the_first(today)) / BUDGET_MONTHS
    if_refilled = of_the_first(np.minimum(ranked, today)) + of_the_extra
    if_drained = of_the_first(BUDGET_MONTHS * ranked) / BUDGET_MONTHS
    return np.asarray((if_refilled + if_drained) / 2 + at_random * prospects.usual[name])


def worth_a_meter(sums: pd.DataFrame, metered: set[str], price_per_kwh: float) -> pd.DataFrame:
    """The transformers that have no meter, by the theft that is expected to go unvisited there.

    `sums` holds, by `transformer` and perhaps in parts, the number of `customers` who could be
    visited but are not in the queue, and their `PROMISES`.
    """
    rows = sums[~sums.index.isin(metered)].groupby("transformer").sum()
    rows = rows.rename(columns={"probability": "expected_frauds"})
    rows = rows.assign(worth=rows["expected_kwh"] * price_per_kwh).round(2).reset_index()
    return rows.sort_values("expected_kwh", ascending=False, kind="stable", ignore_index=True)

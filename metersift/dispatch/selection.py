"""Which customers are worth the trip: value, quotas, the random share and the reserve.

`shortlist` keeps every row that `select` could pick, so partitions can be folded in one by one.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.common.months import Month
from metersift.dispatch.eligibility import FOR_DESK_REVIEW
from metersift.features.customers import category
from metersift.settings.sections import QueueSettings

DESK_REVIEW_ROWS = 50
_OUTLOOK_CAPACITIES = 5
_ORDER = ["is_likely", "merit", "score", "customer_id"]


@dataclass(frozen=True)
class Plan:
    """Ranked rows. `selected_as` says whether a queue entry was 'ranked' or drawn at 'random'."""

    queue: pd.DataFrame
    reserve: pd.DataFrame
    desk_review: pd.DataFrame


def valued(
    score: Array, probability: Array, kwh: Array, settings: QueueSettings
) -> dict[str, Array]:
    """The cap and the probability floor keep a huge, unlikely customer from swamping the list."""
    recoverable_kwh = np.minimum(kwh, settings.max_recoverable_kwh)
    expected_kwh = probability * recoverable_kwh
    value = expected_kwh * settings.price_per_kwh - settings.visit_cost
    is_by_value = settings.rank_by == "value" and not np.isnan(probability).any()
    return {
        "score": score.round(6),
        "probability": probability.round(6),
        "recoverable_kwh": recoverable_kwh.round(),
        "expected_kwh": expected_kwh.round(1),
        "expected_value": value.round(2),
        "is_likely": ~(probability < settings.min_probability),
        "merit": value.round(2) if is_by_value else score.round(6),
    }


def lottery_tickets(ids: pd.Series, month: Month, seed: int) -> Array:
    """A random number for each customer that depends on nothing but the id, month and seed."""
    key = f"{seed % 10**10:010d}{int(month):06d}"
    return pd.util.hash_array(ids.to_numpy(object), hash_key=key, categorize=False)


def random_visits(settings: QueueSettings) -> int:
    return round(settings.capacity * settings.random_share)


def _best_first(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sort_values(_ORDER, ascending=[False, False, False, True])


def _quota(rows: pd.DataFrame, settings: QueueSettings) -> pd.Series:
    quotas = {zone.lower(): visits for zone, visits in settings.zone_quotas.items()}
    return category(rows, "zone").map(quotas).astype(float).fillna(settings.zone_quota or np.inf)


def _within_quota(rows: pd.DataFrame, settings: QueueSettings) -> pd.DataFrame:
    return rows[rows.groupby(category(rows, "zone")).cumcount() < _quota(rows, settings)]


def _visitable(rows: pd.DataFrame, settings: QueueSettings) -> pd.DataFrame:
    return _best_first(rows[rows["excluded_because"].isna() & (_quota(rows, settings) > 0)])


def _drawn(visitable: pd.DataFrame, settings: QueueSettings) -> pd.DataFrame:
    # Drawn from everyone who can be visited, the likely too, or the base rate would come out low.
    by_ticket = visitable.sort_values(["ticket", "customer_id"])
    return _within_quota(by_ticket, settings).head(random_visits(settings))


def _for_desk_review(rows: pd.DataFrame) -> pd.DataFrame:
    left_out = rows[rows["excluded_because"].isin(FOR_DESK_REVIEW) & rows["score"].notna()]
    return left_out.sort_values(["score", "customer_id"], ascending=[False, True]).head(
        DESK_REVIEW_ROWS
    )


def shortlist(rows: pd.DataFrame, settings: QueueSettings) -> pd.DataFrame:
    visitable = _visitable(rows, settings)
    kept = [
        visitable.head(settings.capacity + settings.reserve),
        _within_quota(visitable, settings).head(settings.capacity + random_visits(settings)),
        _drawn(visitable, settings),
        _for_desk_review(rows),
    ]
    return pd.concat(kept).drop_duplicates("customer_id")


def select(rows: pd.DataFrame, settings: QueueSettings) -> Plan:
    visitable = _visitable(rows, settings)
    drawn = _drawn(visitable, settings).assign(selected_as="random")
    others = visitable.drop(drawn.index).assign(selected_as="ranked")
    chosen = _within_quota(pd.concat([drawn, others]), settings).head(settings.capacity)
    reserve = visitable.drop(chosen.index).head(settings.reserve).assign(selected_as="reserve")
    ranked = chosen[chosen["selected_as"] == "ranked"]
    desk = _for_desk_review(rows)
    desk = desk[desk["score"] >= (ranked["score"].quantile(0.1) if len(ranked) else -np.inf)]
    return Plan(
        _numbered(_best_first(chosen), 1),
        _numbered(reserve, len(chosen) + 1),
        _numbered(desk.assign(selected_as="desk_review"), 1),
    )


def _numbered(rows: pd.DataFrame, first: int) -> pd.DataFrame:
    return rows.reset_index(drop=True).assign(rank=np.arange(len(rows)) + first)


def outlook(rows: pd.DataFrame, settings: QueueSettings) -> pd.DataFrame:
    """The best visits in order, well past capacity, for sizing the campaign."""
    best = _within_quota(_visitable(rows, settings), settings)
    kept = [*_ORDER, "zone", "excluded_because", "expected_value"]
    return best[kept].head(_OUTLOOK_CAPACITIES * settings.capacity)

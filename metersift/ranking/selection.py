"""Which customers are worth the trip: value, quotas, the random share and the reserve.

`shortlist` keeps every row that `select` could pick, so partitions can be folded in one by one.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.common.months import Month
from metersift.features.customers import category
from metersift.fieldwork.eligibility import FOR_DESK_REVIEW
from metersift.fieldwork.must_visit import turns
from metersift.fieldwork.rechecks import RECHECK
from metersift.ranking.pilot import pilot_visits
from metersift.settings.sections import QueueSettings

_DESK_REVIEW_ROWS = 50
_OUTLOOK_CAPACITIES = 5
_ORDER = ["is_likely", "merit", "score", "customer_id"]


@dataclass(frozen=True)
class Plan:
    """The queue, its reserve and the list for desk review, each in order of rank.

    `selected_as` says whether a queue entry was 'ranked' or drawn at 'random', and `source` what
    put it there: the model, the draw, a relapse, a recheck, a pilot or a kind of event.
    """

    queue: pd.DataFrame
    reserve: pd.DataFrame
    desk_review: pd.DataFrame

    @property
    def listed(self) -> pd.DataFrame:
        return pd.concat([self.queue, self.reserve, self.desk_review], ignore_index=True)

    def joined(self, details: pd.DataFrame) -> "Plan":
        """With more columns, from a frame that is indexed by customer id."""
        lists = (self.queue, self.reserve, self.desk_review)
        # A copy gathers the many columns into a few blocks, which pandas otherwise warns of.
        return Plan(*(rows.join(details, on="customer_id").copy() for rows in lists))


@dataclass(frozen=True)
class Pilot:
    """The utility's own list, which shares the month's ranked visits with the model."""

    own_list: pd.DataFrame
    month: Month


def valued(
    score: Array, probability: Array, kwh: Array, settings: QueueSettings, kwh_scale: float = 1
) -> dict[str, Array]:
    """The columns that rank a visit: its estimates, expected value, `is_likely` and `merit`.

    Past `max_recoverable_kwh`, size counts by its logarithm. With the probability floor, that keeps
    a huge, unlikely customer from swamping the list. Where there is no probability, the score
    stands in for it in the order, and nothing is promised.
    """
    most = settings.max_recoverable_kwh
    unscaled_kwh = np.minimum(kwh, most) + most * np.log(np.maximum(kwh / most, 1))
    recoverable_kwh = kwh_scale * unscaled_kwh
    expected_kwh = probability * recoverable_kwh
    value = expected_kwh * settings.price_per_kwh - settings.visit_cost
    worth = np.where(np.isnan(probability), score * recoverable_kwh, value)
    return {
        "score": score.round(6),
        "probability": probability.round(6),
        "recoverable_kwh": recoverable_kwh.round(),
        "unscaled_kwh": unscaled_kwh.round(),
        "expected_kwh": expected_kwh.round(1),
        "expected_value": value.round(2),
        "is_likely": ~(probability < settings.min_probability) & ~np.isnan(score),
        "merit": worth.round(2) if settings.rank_by == "value" else score.round(6),
    }


def lottery_tickets(ids: pd.Series, month: Month, seed: int) -> Array:
    """A random number for each customer that depends on nothing but the id, month and seed."""
    key = f"{seed % 10**10:010d}{int(month):06d}"
    return pd.util.hash_array(ids.to_numpy(object), hash_key=key, categorize=False)


def random_visits(settings: QueueSettings) -> int:
    return round(settings.capacity * settings.random_share)


def _best_first(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sort_values(_ORDER, ascending=[False, False, False, True])


def _has_quotas(settings: QueueSettings) -> bool:
    return bool(settings.zone_quotas or settings.zone_quota)


def _quota(rows: pd.DataFrame, settings: QueueSettings) -> pd.Series:
    quotas = {zone.lower(): visits for zone, visits in settings.zone_quotas.items()}
    return category(rows, "zone").map(quotas).astype(float).fillna(settings.zone_quota or np.inf)


def _within_quota(rows: pd.DataFrame, settings: QueueSettings) -> pd.DataFrame:
    if not _has_quotas(settings):
        return rows
    return rows[rows.groupby(category(rows, "zone")).cumcount() < _quota(rows, settings)]


def _visitable(rows: pd.DataFrame, settings: QueueSettings) -> pd.DataFrame:
    is_open = _quota(rows, settings) > 0 if _has_quotas(settings) else True
    return _best_first(rows[rows["excluded_because"].isna() & is_open])


def _drawn(visitable: pd.DataFrame, settings: QueueSettings) -> pd.DataFrame:
    # Drawn from everyone who can be visited, the likely too, or the base rate would come out low.
    by_ticket = visitable.sort_values(["ticket", "customer_id"])
    return _within_quota(by_ticket, settings).head(random_visits(settings))


def _stand_ins(visitable: pd.DataFrame) -> pd.DataFrame:
    # Any crew may take from the reserve, even the one whose visit a second look would repeat.
    return visitable[~visitable["is_second_look"]]


def _for_desk_review(rows: pd.DataFrame) -> pd.DataFrame:
    left_out = rows[rows["excluded_because"].isin(FOR_DESK_REVIEW) & rows["score"].notna()]
    return left_out.sort_values(["score", "customer_id"], ascending=[False, True]).head(
        _DESK_REVIEW_ROWS
    )


def called_visits(settings: QueueSettings) -> int:
    """The most visits that events, relapses and rechecks may take."""
    return int(round(settings.capacity * settings.must_visit_share, 6))


def _called(rows: pd.DataFrame, settings: QueueSettings) -> pd.DataFrame:
    """In the order of their kinds, and within each kind the likeliest first."""
    called = _best_first(rows[rows["called_for"].notna()])
    return called.iloc[np.argsort(turns(called["called_for"], settings.must_visit), kind="stable")]


def contenders(rows: pd.DataFrame, settings: QueueSettings) -> pd.DataFrame:
    """The rows less those that plainly cannot be shortlisted, which spares sorting them."""
    is_free = rows["excluded_because"].isna().to_numpy()
    is_likely = is_free & (rows["is_likely"] & ~rows["is_second_look"]).to_numpy()
    most = _OUTLOOK_CAPACITIES * settings.capacity + settings.reserve
    # With a quota, a zone's best may come anywhere in the order.
    if _has_quotas(settings) or is_likely.sum() <= most:
        return rows
    merit, ticket = rows["merit"].to_numpy(), rows["ticket"].to_numpy()
    is_best = is_likely & (merit >= np.sort(merit[is_likely])[-most])
    is_lucky = is_free & (ticket <= np.sort(ticket[is_free])[random_visits(settings)])
    is_wanted = rows["called_for"].notna() | rows["is_on_pilot_list"] | rows["is_second_look"]
    return rows[is_best | is_lucky | is_wanted | rows["excluded_because"].isin(FOR_DESK_REVIEW)]


def shortlist(rows: pd.DataFrame, settings: QueueSettings) -> pd.DataFrame:
    visitable = _visitable(rows, settings)
    # Each visit that is placed earlier can push one candidate out of a zone's quota.
    placed_earlier = random_visits(settings) + called_visits(settings)
    kept = [
        visitable.head(settings.capacity),
        _stand_ins(visitable).head(settings.capacity + settings.reserve),
        _within_quota(visitable, settings).head(settings.capacity + placed_earlier),
        _within_quota(_called(rows, settings), settings).head(placed_earlier),
        visitable[visitable["is_on_pilot_list"]],
        _drawn(visitable, settings),
        _for_desk_review(rows),
    ]
    return pd.concat(kept).drop_duplicates("customer_id")


def select(rows: pd.DataFrame, settings: QueueSettings, pilot: Pilot | None = None) -> Plan:
    """The plan: the random share, then the must-visits, then the best up to capacity."""
    rows = rows.reset_index(drop=True).assign(selected_as="ranked", source="model")
    rows["source"] = rows["source"].mask(rows["is_second_look"], RECHECK)
    rows["pilot_arm"] = pd.Series(dtype="str")
    visitable = _visitable(rows, settings)

    def filled(chosen: pd.DataFrame, candidates: pd.DataFrame, most: int) -> pd.DataFrame:
        others = candidates.drop(chosen.index, errors="ignore")
        together = _within_quota(pd.concat([chosen, others]), settings)
        return together.head(min(len(chosen) + most, settings.capacity))

    chosen = _drawn(visitable, settings).assign(selected_as="random", source="random")
    called = _called(rows, settings)
    chosen = filled(chosen, called.assign(source=called["called_for"]), called_visits(settings))
    if pilot:
        # Quotas would drop visits from one arm and not the other, so a pilot goes without them.
        chosen = pd.concat([chosen, _piloted(visitable, chosen, settings, pilot)])
    else:
        chosen = filled(chosen, visitable, settings.capacity)
    reserve = _stand_ins(visitable).drop(chosen.index, errors="ignore").head(settings.reserve)

    by_score = chosen.loc[chosen["source"] == "model", "score"]
    desk = _for_desk_review(rows)
    desk = desk[desk["score"] >= (by_score.quantile(0.1) if len(by_score) else -np.inf)]
    return Plan(
        _numbered(_best_first(chosen), 1),
        _numbered(reserve.assign(selected_as="reserve"), len(chosen) + 1),
        _numbered(desk.assign(selected_as="desk_review"), 1),
    )


def _piloted(
    visitable: pd.DataFrame, chosen: pd.DataFrame, settings: QueueSettings, pilot: Pilot
) -> pd.DataFrame:
    others, visits = visitable.drop(chosen.index, errors="ignore"), settings.capacity - len(chosen)
    split = pilot_visits(others, pilot.own_list, visits, pilot.month, settings.seed)
    # A second look stays a recheck in any arm: that is what keeps it from the first crew.
    keeps_source = split["pilot_arm"].isna() | split["is_second_look"]
    return split.assign(source=split["source"].where(keeps_source, "pilot"))


def _numbered(rows: pd.DataFrame, first: int) -> pd.DataFrame:
    return rows.reset_index(drop=True).assign(rank=np.arange(len(rows)) + first)


def outlook(rows: pd.DataFrame, settings: QueueSettings) -> pd.DataFrame:
    """The best visits in order, well past capacity, for sizing the campaign."""
    best = _within_quota(_visitable(rows, settings), settings)
    kept = [*_ORDER, "zone", "excluded_because", "expected_value"]
    return best[kept].head(_OUTLOOK_CAPACITIES * settings.capacity)

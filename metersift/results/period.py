"""What the visits of some months found, brought in and cost, and what became of use after them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, numbers, ratio, texts
from metersift.common.months import Month
from metersift.fieldwork.rechecks import doubted_crews
from metersift.fieldwork.relapses import RELAPSES, use_around_visits
from metersift.fieldwork.visits import OVERTURNED, UNSETTLED
from metersift.results.budget import Budget
from metersift.results.past_queues import (
    is_unconfirmed_fraud,
    order_counts,
    recovered_kwh,
    wilson_interval,
)
from metersift.results.pilot import Verdict
from metersift.results.regained import Regained, year_after

NONE, MONTHLY, OFFICE, OUTSIDE = "(none)", "(monthly)", "(office)", "(outside)"
# The outcome of a visit that is no longer on record, while its case's money is.
WITHDRAWN = "withdrawn"
_OF_CASES = ["notified_amount", "under_appeal_amount", "overdue_amount", "written_off_amount"]
_PROCEEDS = ["recovered_kwh", "found_kwh", "billed_amount", "collected_amount"]
_LEVELS = ["before_kwh", "after_kwh", "recent_kwh", "peers_before_kwh", "peers_after_kwh"]


@dataclass(frozen=True)
class Results:
    """All that the director's page shows of the visits made from `first` to `last`.

    The tables come from the functions of their names. `visit_cost` is what a visit with no recorded
    cost is taken to cost. `loss_trend` needs a balance of the network, and `budget` a queue.
    `paid_without_case` was paid in these months by customers who have no case.
    """

    first: Month
    last: Month
    tallies: pd.DataFrame
    use_after: pd.DataFrame
    fairness: pd.DataFrame
    visit_cost: float
    paid_without_case: float
    pilot: Verdict | None
    loss_trend: pd.DataFrame | None
    regained: Regained
    budget: Budget | None
    doubted_crews: pd.DataFrame

    @property
    def total(self) -> pd.Series:
        return self.tallies.iloc[0]

    @property
    def open_relapses(self) -> pd.DataFrame:
        """Those that no later visit has looked into, the largest first."""
        visits = self.use_after
        is_open = (visits["outcome"] == "fraud") & visits["is_latest"]
        relapsed = visits[is_open & visits["course"].isin(RELAPSES)]
        return relapsed.sort_values("after_kwh", ascending=False)


def one_spelling(names: pd.Series) -> pd.Series:
    """Names that differ only in letter case take their commonest spelling."""
    names = names.fillna(NONE)
    spellings = names.sort_values().value_counts().index.to_series()
    commonest = spellings.groupby(spellings.str.lower()).first()
    return names.str.lower().map(commonest)


def rate_columns(name: str, hits: pd.Series, totals: pd.Series) -> dict[str, pd.Series]:
    """A rate and the ends of its 95 % interval, all missing where the total is 0."""
    ends = [
        wilson_interval(int(hit), int(total)) if total else (np.nan, np.nan)
        for hit, total in zip(hits, totals, strict=True)
    ]
    low, high = np.reshape(ends, (-1, 2)).T
    rates = {name: ratio(hits, totals), f"{name}_low": low, f"{name}_high": high}
    return {key: pd.Series(values, hits.index).round(4) for key, values in rates.items()}


def tallies(visits: pd.DataFrame, orders: pd.DataFrame, visit_cost: float) -> pd.DataFrame:
    """A row for all the visits, then one for each `group` of each breakdown, named in `by`.

    The `orders` are those to be worked in the same months, which their `month` gives.
    Where something was found and no visit has a figure for it, a sum is missing and not 0.
    """
    named = {by: one_spelling(texts(visits, by)) for by in ("zone", "tariff", "crew")}
    groups = _groups(visits) | named
    order = ("all", "month", *named, "campaign", "source")
    rows = _sums(_counted(visits, visit_cost), {by: groups[by] for by in order})
    returns = _sums(order_counts(orders), _groups(orders))
    rows = rows.join(returns.astype("Int64")).reset_index()
    found_nothing = rows["frauds"] + rows["faults"] + rows["area_findings"] == 0
    for name in _PROCEEDS:
        rows[name] = rows[name].mask(found_nothing & rows[name].isna(), 0)
    for name, values in reversed(rate_columns("hit_rate", rows["frauds"], rows["reached"]).items()):
        rows.insert(rows.columns.get_loc("no_access") + 1, name, values)
    return rows


def _groups(rows: pd.DataFrame) -> dict[str, pd.Series]:
    """The breakdowns that orders and visits have in common."""
    is_outside = rows["order_id"].isna()
    campaign = rows["campaign"].fillna(MONTHLY).mask(rows["revision"].isna(), OFFICE)
    return {
        "all": pd.Series("all", rows.index, "str"),
        "month": rows["month"].map(lambda month: str(Month(month))).astype("str"),
        "campaign": campaign.mask(is_outside, OUTSIDE),
        "source": rows["source"].mask(is_outside, OUTSIDE),
    }


def _sums(counts: pd.DataFrame, groups: dict[str, pd.Series]) -> pd.DataFrame:
    sums = {by: counts.groupby(group).sum(min_count=1) for by, group in groups.items()}
    return pd.concat(sums, names=["by", "group"]).round(2)


def _counted(visits: pd.DataFrame, visit_cost: float) -> pd.DataFrame:
    """What each visit adds to each column. Outcomes and rates are of visits to customers alone."""
    is_made = visits["outcome"] != WITHDRAWN
    is_of_area = is_made & (visits["asset_id"].notna() | visits["place"].notna())
    outcome, is_reached = visits["outcome"].mask(is_of_area), visits["is_reached"] & ~is_of_area
    is_fraud, is_unconfirmed = outcome == "fraud", is_unconfirmed_fraud(visits) & ~is_of_area
    kwh, cost = recovered_kwh(visits), numbers(visits, "cost")
    # A promise is judged on the visits that it was made for, and only once a meter was reached.
    has_promise = visits["is_answer"] & is_reached & visits["probability"].notna()
    has_kwh_promise = has_promise & visits["expected_kwh"].notna()
    columns = {
        "visits": is_made,
        "reached": is_reached,
        "frauds": is_fraud,
        "faults": outcome == "fault",
        "no_access": outcome == "no_access",
        "recovered_kwh": kwh,
        "billed_amount": visits["billed_amount"],
        "collected_amount": visits["collected_amount"],
        "cost": np.where(np.isnan(cost), visit_cost, cost),
        "promised_frauds": visits["probability"].where(has_promise),
        "found_frauds": is_fraud.astype(float).where(has_promise),
        "promised_kwh": visits["expected_kwh"].where(has_kwh_promise),
        "found_kwh": np.where(has_kwh_promise, kwh, np.nan),
        "frauds_without_kwh": is_fraud & np.isnan(kwh),
        "visits_without_cost": np.isnan(cost),
        "unconfirmed_frauds": is_unconfirmed,
        "unconfirmed_billed_amount": visits["billed_amount"].where(is_unconfirmed, 0).fillna(0),
        "unsettled": outcome == UNSETTLED,
        "overturned": outcome == OVERTURNED,
        **visits[_OF_CASES],
        "area_visits": is_of_area,
        "area_findings": is_of_area & visits["outcome"].isin(["fraud", "fault"]),
        **visits[["connections_removed", "accounts_opened"]].fillna(0).astype(int),
        **visits[["regained_kwh", "regained_amount"]],
    }
    return pd.DataFrame(columns, visits.index)


def crews_doubted_in(visits: pd.DataFrame, months: list[Month]) -> pd.DataFrame:
    """The `doubted_crews` at the end of any of these months, each with the last such `month`."""
    doubts = [doubted_crews(visits[visits["month"] <= m], m).assign(month=m) for m in months]
    return pd.concat(doubts).groupby(level=0).last()


def use_after(visits: pd.DataFrame, use: Array, peer_use: Array, first: Month) -> pd.DataFrame:
    """Each visit's levels in kWh a month, their `course`, and the columns of `year_after`.

    The arrays hold kWh a day, with a row for each visit and a column for each month from `first`.
    `change` is after over before, less 1, once the peers' own change is taken out.
    """
    visit = visits["month"].to_numpy() - first
    since = use_around_visits(use, peer_use, visit)
    found = since[[*_LEVELS, "course"]].set_axis(visits.index)
    year = year_after(found, use, peer_use, visit)
    own = ratio(found["after_kwh"], found["before_kwh"])
    peers = ratio(found["peers_after_kwh"], found["peers_before_kwh"])
    found = found.assign(change=(ratio(own, peers) - 1).round(3)).round(dict.fromkeys(_LEVELS, 1))
    return (
        visits[["customer_id", "inspected_on", "outcome", "is_latest"]]
        .join(found)
        .join(visits["is_confirmed"])
        .join(year.round())
    )


def use_by_outcome(visits: pd.DataFrame) -> pd.DataFrame:
    """Mean levels of the visits that have bills both before and after.

    `gain_kwh` is how far use ended above where the peers' own change would have taken it.
    """
    judged = visits.dropna(subset=["before_kwh", "after_kwh"]).groupby("outcome")
    means = judged[_LEVELS].mean()
    expected = means["before_kwh"] * ratio(means["peers_after_kwh"], means["peers_before_kwh"])
    return means.assign(visits=judged.size(), gain_kwh=means["after_kwh"] - expected)

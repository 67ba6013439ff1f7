"""Customers' and supply meters' readings as energy by calendar month, with unread days filled in.

A matrix has a row for each id of the ledger.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metersift.balance.network import NOWHERE, Arrays, Network
from metersift.common.arrays import Array, continues, first_day_of, following, previous, ratio
from metersift.consumption.bills import Ledger, ledger_of
from metersift.consumption.monthly import split_by_month
from metersift.consumption.periods import periods_of

_SHORTEST_CYCLE_DAYS = 31
# After this many billing cycles with no bill, an account may have been closed.
_CYCLES_AWAITED = 3
_OWNERS_APART_DAYS = 10**6
# A supply month is balanced if real reads cover this much. The rest is taken at the same rate.
_LEAST_COVERAGE = 0.25
_STRADDLING_ERROR, _UNREAD_ERROR = 0.04, 0.10
# A meter whose change from one month to the next is this far from the usual one's shows no season.
_ODD_CHANGE = 1.3


@dataclass(frozen=True)
class Stretches(Arrays):
    """Runs of days, each at a steady rate of use."""

    owner: Array
    start: Array
    end: Array
    kwh_per_day: Array

    def by_month(self, owners: int, months: range) -> tuple[Array, Array]:
        """The kWh in each month, and how much of it was a guess about which month it fell in."""
        opens, closes = first_day_of(np.array([months.start, months.stop]))
        start, end = self.start.clip(opens, closes), self.end.clip(opens, closes)
        stretch, month, days = split_by_month(start, end)
        kwh = self.kwh_per_day[stretch] * days
        straddling = kwh * (1 - days / (self.end - self.start)[stretch])
        cell = self.owner[stretch] * len(months) + (month - months.start)

        def summed(values: Array) -> Array:
            sums = np.bincount(cell, values, owners * len(months)).astype(float, copy=False)
            return sums.reshape(owners, len(months))

        return summed(kwh), summed(straddling)

    def kwh(self, owners: int, months: range) -> Array:
        return self.by_month(owners, months)[0]


def periods_by(ledger: Ledger, months: range, is_export: bool = False) -> pd.DataFrame:
    """The periods of one direction that were read by the months' end, by meter and date."""
    bills = ledger.bills
    is_wanted = (bills["end"] <= _end_of(months)) & (bills["is_export"] == is_export)
    if is_export:
        return periods_of(bills[is_wanted].assign(is_export=False)).rows
    # `periods_of` leaves out what is marked as export, which spares a copy of nearly every bill.
    return periods_of(bills.assign(is_export=~is_wanted)).rows


def stretches_of(periods: pd.DataFrame) -> Stretches:
    owner, start, end = (periods[name].to_numpy() for name in ("customer", "start", "end"))
    return Stretches(owner, start, end, periods["kwh"].to_numpy() / (end - start))


def out_of_season(periods: pd.DataFrame, network: Network) -> pd.DataFrame:
    """The periods with the kWh that they would have used at a `daily_load` of 1.

    An estimate that no read has settled takes the rate of the read before it, since a utility's
    own estimates may lean one way.
    """
    start, end = periods["start"].to_numpy(), periods["end"].to_numpy()
    kwh = periods["kwh"] / network.mean_load(start, end)
    is_estimated = periods["is_estimated"]
    read_rate = (kwh / (end - start)).mask(is_estimated).groupby(periods["meter"]).ffill()
    return periods.assign(kwh=kwh.mask(is_estimated & read_rate.notna(), read_rate * (end - start)))


def between_bills(periods: pd.DataFrame) -> Stretches:
    """Gaps in a meter's bills, at the mean rate of the bills on either side."""
    bills = stretches_of(periods)
    last_end, last_rate = previous(bills.end), previous(bills.kwh_per_day)
    is_gap = continues(periods["meter"].to_numpy()) & (bills.start > last_end)
    rate = (bills.kwh_per_day + last_rate) / 2
    return Stretches(bills.owner[is_gap], last_end[is_gap], bills.start[is_gap], rate[is_gap])


def before_first_bill(periods: pd.DataFrame, months: range) -> tuple[Stretches, Stretches]:
    """The possible use of one billing cycle, and that of all before it: it may be a new account."""
    firsts = periods[~continues(periods["meter"].to_numpy())]
    first_read = firsts.groupby("customer")["end"].transform("min")
    bills = stretches_of(firsts[firsts["start"] < first_read])
    cycle_start = bills.start - _cycle_days(bills)
    opening = np.minimum(cycle_start, first_day_of(np.array([months.start])))
    return (
        Stretches(bills.owner, cycle_start, bills.start, bills.kwh_per_day),
        Stretches(bills.owner, opening, cycle_start, bills.kwh_per_day),
    )


def after_last_bill(
    periods: pd.DataFrame, months: range, is_active: Array
) -> tuple[Stretches, Stretches]:
    """The likely use since each meter's last read, and the doubtful use once that is long ago.

    `is_active` is 1, 0 or NaN for each owner. An inactive account uses nothing more once it has
    missed a read, and one that is known to be open goes on as before. A meter stops where the one
    that replaces it starts.
    """
    opens = ~continues(periods["meter"].to_numpy())
    lasts = periods[following(opens, True)]
    bills = stretches_of(lasts)
    replaced_on = _replaced_on(lasts, periods[opens])
    until = np.fmin(replaced_on, _end_of(months)).astype(np.int64)
    has_missed_a_read = bills.end + _cycle_days(bills) <= _end_of(months)
    is_closed = (is_active[bills.owner] == 0) & has_missed_a_read & np.isnan(replaced_on)
    until = np.where(is_closed, bills.end, np.maximum(until, bills.end))

    is_latest = (lasts["end"] == lasts.groupby("customer")["end"].transform("max")).to_numpy()
    awaited_until = np.minimum(until, bills.end + _CYCLES_AWAITED * _cycle_days(bills))
    likely_until = np.where(is_latest & (is_active[bills.owner] == 1), until, awaited_until)
    return (
        Stretches(bills.owner, bills.end, likely_until, bills.kwh_per_day),
        Stretches(bills.owner, likely_until, until, bills.kwh_per_day),
    )


def _replaced_on(lasts: pd.DataFrame, firsts: pd.DataFrame) -> Array:
    """The day that another of the owner's meters first ran, if that was after its last bill began.

    Both frames have a row for each meter. NaN stands for a meter that nothing replaced.
    """
    owner, opened = (firsts[name].to_numpy(np.int64) for name in ("customer", "start"))
    # Owners are set far apart on one axis of days, so that one search serves them all.
    origin = owner * _OWNERS_APART_DAYS
    openings = np.append(np.sort(origin + opened), np.inf)
    day = openings[np.searchsorted(openings, origin + lasts["start"].to_numpy(), "right")] - origin
    return np.where(day < _OWNERS_APART_DAYS / 2, day, np.nan)


def _cycle_days(bills: Stretches) -> Array:
    return np.maximum(bills.end - bills.start, _SHORTEST_CYCLE_DAYS)


def _end_of(months: range) -> int:
    return int(first_day_of(np.array([months.stop]))[0])


@dataclass(frozen=True)
class Supply:
    """Matrices for these `assets`. Supplied and unmetered kWh are NaN where none are given."""

    assets: Array
    supplied_kwh: Array
    flow_back_kwh: Array
    unmetered_kwh: Array
    timing_error_kwh: Array


def supply_of(rows: pd.DataFrame, network: Network) -> Supply:
    """The supply table's rows as matrices. They must be all the rows of the assets they name."""
    rows = rows[network.ids.get_indexer(rows["asset_id"].astype("str")) != NOWHERE]
    rows = rows.rename(columns={"asset_id": "customer_id"})
    ledger = ledger_of(rows)
    supplied, error = _whole_months(ledger, network)
    flow_back, _ = _whole_months(ledger, network, is_export=True)
    unmetered = np.full(supplied.shape, np.nan)
    if "unmetered_kwh" in rows:
        # The same rows, so that a correction replaces its unmetered kWh along with the rest.
        rows = rows.drop(columns=["register_start", "register_end"], errors="ignore")
        unmetered, _ = _whole_months(ledger_of(rows.assign(kwh=rows["unmetered_kwh"])), network)
    assets = network.ids.get_indexer(ledger.customer_ids)
    return Supply(assets, supplied, np.nan_to_num(flow_back), unmetered, np.nan_to_num(error))


def whole_supply(parts: Iterable[Supply], network: Network) -> Supply:
    """The parts as one, with a row for every asset."""
    supplied, unmetered = np.full((2, *network.shape), np.nan)
    flow_back, error = np.zeros((2, *network.shape))
    for part in parts:
        supplied[part.assets], flow_back[part.assets] = part.supplied_kwh, part.flow_back_kwh
        unmetered[part.assets], error[part.assets] = part.unmetered_kwh, part.timing_error_kwh
    return Supply(np.arange(len(network.ids)), supplied, flow_back, unmetered, error)


def with_daily_load(network: Network, supply: Supply) -> Network:
    """The network with its season, from the meters that were read in both of two months running."""
    daily = np.where(supply.supplied_kwh > 0, supply.supplied_kwh, np.nan) / network.month_days
    before, after = daily[:, :-1], daily[:, 1:]
    change = after / before
    usual = pd.DataFrame(change).median().to_numpy()
    counts = np.maximum(change / usual, usual / change) < _ODD_CHANGE
    steps = ratio(after.sum(axis=0, where=counts), before.sum(axis=0, where=counts))
    return replace(network, daily_load=np.cumprod(np.append(1, np.nan_to_num(steps, nan=1))))


def _whole_months(ledger: Ledger, network: Network, is_export: bool = False) -> tuple[Array, Array]:
    """The kWh of each month that was read well enough, and their standard error."""
    size = (len(ledger.customer_ids), network.months)
    periods = periods_by(ledger, network.months, is_export)
    reads = stretches_of(periods[~periods["is_estimated"]])
    kwh, straddling = reads.by_month(*size)
    days_read = replace(reads, kwh_per_day=np.ones(len(reads.start))).kwh(*size)
    coverage = np.minimum(days_read / network.month_days, 1)
    whole = np.where(coverage >= _LEAST_COVERAGE, ratio(kwh, coverage), np.nan)
    return whole, _STRADDLING_ERROR * straddling + _UNREAD_ERROR * (whole - kwh)

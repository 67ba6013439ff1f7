"""What the customers filed directly under each asset used and exported, by month.

The sums are whole thousandths, so they come out the same however the customers are partitioned.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from metersift.balance import metering
from metersift.balance.back_billed import before_back_billing
from metersift.balance.metering import Stretches
from metersift.balance.network import (
    NOWHERE,
    Arrays,
    Network,
    points_of,
    version_by_month,
    versions_by,
)
from metersift.common.arrays import Array, continues, dates_of, days_of, month_of, numbers, texts
from metersift.consumption.bills import Ledger, ledger_of
from metersift.consumption.monthly import daily_averages
from metersift.features.as_of import DeliveryDays
from metersift.features.partition import Partition
from metersift.tables import LABELLED_OUTCOMES

# Only a large customer's bills can be recognised in a loss.
_KEPT_AN_ASSET = 6
_FIXED_POINT = 1000
# Standard errors, as shares of the kWh in question. A customer's own errors average out over an
# area; the part that they share, such as a change in the weather, does not.
_STRADDLING_ERROR, _SHARED_STRADDLING_ERROR = 0.15, 0.04
_ESTIMATE_ERROR, _SHARED_ESTIMATE_ERROR = 0.35, 0.10

_SUMS = (
    "billed_kwh",
    "back_billed_kwh",
    "exported_kwh",
    "estimated_kwh",  # likely use on days that no real read covers
    "doubtful_kwh",  # possible use, when the account may not have been open
    "opening_kwh",  # possible use in the billing cycle before a first bill
    "own_variance",
    "shared_error_kwh",
    "customers",
    "customers_never_billed",
)


@dataclass(frozen=True)
class Customers(Arrays):
    """Some customers, with the asset that each is filed under, their place and their net kWh."""

    ids: Array
    asset: Array
    place: Array
    kwh: Array

    def largest(self) -> Self:
        """Each asset's largest, in order. The id breaks a tie, so that partitioning cannot."""
        tie_breaker = pd.util.hash_array(self.ids, categorize=False)
        order = np.lexsort((tie_breaker, -np.abs(self.kwh).sum(axis=1), self.asset))
        position = np.arange(len(order))
        first = np.maximum.accumulate(np.where(continues(self.asset[order]), 0, position))
        return self[order[position - first < _KEPT_AN_ASSET]]


@dataclass(frozen=True)
class Billed:
    """What the balance needs of one partition.

    Attributes:
        sums: A matrix of each of `_SUMS`, for the `assets` that its customers are under.
        unplaced: The billed customers under no asset, or filed straight under a feeder.
        customers: The `customer_id` and `asset` of each billed customer under an asset.
        mean_kw: Their load in each month, by real reads alone. Half precision, as all are held.
        visits: The visits of those months that reached their meters, with `asset` and `month`.
    """

    assets: Array
    sums: dict[str, Array]
    largest: Customers
    unplaced: Customers
    customers: pd.DataFrame
    mean_kw: Array
    visits: pd.DataFrame


class BilledTotals:
    """The partitions' sums, added up as they arrive, and what they hold of single customers."""

    def __init__(self, network: Network) -> None:
        self._sums = {name: np.zeros(network.shape) for name in _SUMS}
        no_kwh = np.zeros((0, len(network.months)), np.float32)
        self._largest = [Customers(np.zeros(0, object), np.zeros(0, int), np.zeros((0, 3)), no_kwh)]
        self._unplaced = self._largest.copy()
        self._most_held = 2 * _KEPT_AN_ASSET * len(network.ids)
        self.customers: list[tuple[pd.DataFrame, Array]] = []
        self.visits: list[pd.DataFrame] = []

    def add(self, billed: Billed) -> None:
        for name, total in self._sums.items():
            total[billed.assets] += billed.sums[name]
        self.customers.append((billed.customers, billed.mean_kw))
        self.visits.append(billed.visits)
        self._unplaced.append(billed.unplaced)
        self._largest.append(billed.largest)
        if sum(len(each.ids) for each in self._largest) > self._most_held:
            self._largest = [self.largest()]

    def __getitem__(self, name: str) -> Array:
        return self._sums[name] / _FIXED_POINT

    def largest(self) -> Customers:
        return Customers.joined(*self._largest).largest()

    def unplaced(self) -> Customers:
        """In an order that partitioning cannot change."""
        everyone = Customers.joined(*self._unplaced)
        return everyone[np.argsort(pd.util.hash_array(everyone.ids, categorize=False))]


def billed_in(network: Network, partition: Partition, delivered_on: DeliveryDays) -> Billed:
    """One partition's part, from the bills and records in force by the network's last month."""
    months = network.months
    versions = versions_by(partition.records.rows, months)
    listed, ids = pd.factorize(texts(versions, "customer_id"))
    held = version_by_month(listed, versions["since_month"].to_numpy(), months)
    # A customer who has bills and no record is under no asset.
    unlisted = partition.ledger.customer_ids.difference(ids)
    ids = ids.append(unlisted)
    held = np.pad(held, [(0, len(unlisted)), (0, 0)], constant_values=len(versions))
    asset = np.append(network.asset_of(versions), NOWHERE)[held]
    latest = versions.reindex(held[:, -1])
    is_active = pd.Series(numbers(latest, "is_active"), ids)

    values = _use_by_month(partition.ledger, network, is_active)
    values["back_billed_kwh"] = np.zeros(asset.shape)
    if len(earlier := before_back_billing(partition, delivered_on)):
        ledger = ledger_of(earlier)
        rows = ids.get_indexer(ledger.customer_ids)
        first = _use_by_month(ledger, network, is_active.iloc[rows])
        values["back_billed_kwh"][rows] = _net_kwh(values)[rows] - _net_kwh(first)
        for name, matrix in first.items():
            values[name][rows] = matrix
    is_billed, mean_kw = values.pop("is_billed"), values.pop("mean_kw")
    is_open = is_active.to_numpy() != 0
    for name, who in (("customers", is_billed), ("customers_never_billed", ~is_billed)):
        values[name] = np.broadcast_to((who & is_open)[:, None], asset.shape)

    net_kwh = np.where(asset == asset[:, -1:], _net_kwh(values), 0).astype(np.float32)
    customers = Customers(ids.to_numpy(object), asset[:, -1], points_of(latest), net_kwh)
    is_placed = is_billed & (customers.asset != NOWHERE)
    is_unplaced = is_billed & np.isin(customers.asset, [NOWHERE, *network.versions["parent"]])
    placed = pd.DataFrame({"customer_id": ids, "asset": customers.asset})[is_placed]
    return Billed(
        *_summed_by_asset(asset, values),
        largest=customers[is_placed].largest(),
        unplaced=customers[is_unplaced],
        customers=placed.reset_index(drop=True),
        mean_kw=mean_kw[is_placed],
        visits=_visits_in(partition.inspections, months).merge(placed),
    )


def patrols_in(patrols: pd.DataFrame, network: Network) -> pd.DataFrame:
    """Like `Billed.visits`, from visits that name an asset and no customer, as last reported."""
    asset = network.ids.get_indexer(patrols["asset_id"])
    rows = patrols.assign(asset=asset, customer_id=texts(patrols, "customer_id"))[asset != NOWHERE]
    rows = rows.drop_duplicates(["asset", "inspected_on"], keep="last")
    rows["outcome"] = rows["outcome"].mask(numbers(rows, "connections_removed") > 0, "fraud")
    return _visits_in(rows, network.months).join(rows["asset"])


def _visits_in(inspections: pd.DataFrame, months: range) -> pd.DataFrame:
    days = days_of(inspections["inspected_on"])
    rows = inspections[["customer_id", "outcome"]]
    rows = rows.assign(inspected_on=dates_of(days), month=month_of(days))
    return rows[rows["outcome"].isin(LABELLED_OUTCOMES) & rows["month"].isin(months)]


def _net_kwh(use: dict[str, Array]) -> Array:
    return use["billed_kwh"] + use["estimated_kwh"] - use["exported_kwh"]


def _use_by_month(ledger: Ledger, network: Network, is_active_by_id: pd.Series) -> dict[str, Array]:
    """Arrays with a row for each of those ids. A bill's days follow the network's season."""
    # One more row, of zeros, stands for the customers who have no bills.
    is_active = np.append(is_active_by_id.reindex(ledger.customer_ids), np.nan)
    months, load, size = network.months, network.daily_load, (len(is_active), network.months)
    as_billed = metering.periods_by(ledger, months)
    periods = metering.out_of_season(as_billed, network)
    bills, is_estimate = metering.stretches_of(periods), periods["is_estimated"].to_numpy()
    billed, straddling = (kwh * load for kwh in bills[~is_estimate].by_month(*size))
    cycle_before, doubtful_before = metering.before_first_bill(periods, months)
    likely_after, doubtful_after = metering.after_last_bill(periods, months, is_active)
    likely = bills[is_estimate], metering.between_bills(periods), likely_after
    estimated = Stretches.joined(*likely).kwh(*size) * load

    exported, unsure_export = _export_by_month(ledger, periods, months, is_active)
    opening = cycle_before.kwh(*size) * load
    unsure = estimated + opening + unsure_export
    cutoff = np.full(len(is_active), months.stop)
    kwh_per_day = daily_averages(as_billed[~is_estimate], cutoff, len(months))
    use = {
        "billed_kwh": billed,
        "exported_kwh": exported,
        "estimated_kwh": estimated,
        "opening_kwh": opening,
        "doubtful_kwh": Stretches.joined(doubtful_before, doubtful_after).kwh(*size) * load,
        "own_variance": (_STRADDLING_ERROR * straddling) ** 2 + (_ESTIMATE_ERROR * unsure) ** 2,
        "shared_error_kwh": _SHARED_STRADDLING_ERROR * straddling + _SHARED_ESTIMATE_ERROR * unsure,
        "mean_kw": (kwh_per_day / 24).clip(max=np.finfo(np.float16).max).astype(np.float16),
        "is_billed": np.bincount(periods["customer"], minlength=len(is_active)) > 0,
    }
    rows = ledger.customer_ids.get_indexer(is_active_by_id.index)
    return {name: each[rows] for name, each in use.items()}


def _export_by_month(
    ledger: Ledger, imports: pd.DataFrame, months: range, is_active: Array
) -> tuple[Array, Array]:
    """The export, and the part of it that is estimated.

    A bill with no export row exported nothing. So only an export that was read with the
    customer's last bill is carried on, and no gap is filled.
    """
    size = (len(is_active), months)
    exports = metering.periods_by(ledger, months, is_export=True)
    last_import, last_export = np.zeros((2, len(is_active)), np.int64)
    np.maximum.at(last_import, imports["customer"].to_numpy(), imports["end"].to_numpy())
    np.maximum.at(last_export, exports["customer"].to_numpy(), exports["end"].to_numpy())
    is_exporting = np.where(last_export >= last_import, is_active, 0)
    estimated = metering.after_last_bill(exports, months, is_exporting)[0].kwh(*size)
    return metering.stretches_of(exports).kwh(*size) + estimated, estimated


def _summed_by_asset(asset: Array, values: dict[str, Array]) -> tuple[Array, dict[str, Array]]:
    months = asset.shape[1]
    place, assets = pd.factorize(asset.ravel())
    cell = (place.reshape(asset.shape) * months + np.arange(months)).ravel()
    is_known = assets != NOWHERE

    def summed(matrix: Array) -> Array:
        whole = np.rint(matrix * float(_FIXED_POINT)).ravel()
        return np.bincount(cell, whole, len(assets) * months).reshape(-1, months)[is_known]

    return assets[is_known], {name: summed(matrix) for name, matrix in values.items()}

"""What the customers filed directly under each asset used and exported, by month.

The sums are whole thousandths, so they come out the same however the customers are partitioned.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from metersift.balance import metering
from metersift.balance.metering import Stretches
from metersift.balance.network import (
    NOWHERE,
    Arrays,
    Network,
    points_of,
    version_by_month,
    versions_by,
)
from metersift.common.arrays import Array, continues, numbers, texts
from metersift.consumption.bills import Ledger
from metersift.features.customers import CustomerRecords

# Only a large customer's bills can be recognised in a loss.
_KEPT_AN_ASSET = 6
_FIXED_POINT = 1000
# Standard errors, as shares of the kWh in question. A customer's own errors average out over an
# area; the part that they share, such as a change in the weather, does not.
_STRADDLING_ERROR, _SHARED_STRADDLING_ERROR = 0.15, 0.04
_ESTIMATE_ERROR, _SHARED_ESTIMATE_ERROR = 0.35, 0.10

_SUMS = (
    "billed_kwh",
    "exported_kwh",
    "estimated_kwh",  # likely use on days that no real read covers
    "doubtful_kwh",  # possible use, when the account may not have been open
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
    """One partition's matrix of each of `_SUMS`, for the assets that its customers are under."""

    assets: Array
    sums: dict[str, Array]
    largest: Customers
    unplaced_customers: int


class BilledTotals:
    """The partitions' sums, added up as they arrive, and each asset's largest customers."""

    def __init__(self, network: Network) -> None:
        self._sums = {name: np.zeros(network.shape) for name in _SUMS}
        no_kwh = np.zeros((0, len(network.months)), np.float32)
        self._largest = [Customers(np.zeros(0, object), np.zeros(0, int), np.zeros((0, 3)), no_kwh)]
        self._most_held = 2 * _KEPT_AN_ASSET * len(network.ids)
        self.unplaced_customers = 0

    def add(self, billed: Billed) -> None:
        for name, total in self._sums.items():
            total[billed.assets] += billed.sums[name]
        self.unplaced_customers += billed.unplaced_customers
        self._largest.append(billed.largest)
        if sum(len(each.ids) for each in self._largest) > self._most_held:
            self._largest = [self.largest()]

    def __getitem__(self, name: str) -> Array:
        return self._sums[name] / _FIXED_POINT

    def largest(self) -> Customers:
        return Customers.joined(*self._largest).largest()


def billed_under(network: Network, ledger: Ledger, records: CustomerRecords) -> Billed:
    """One partition's sums, from the bills and records in force by the network's last month."""
    months = network.months
    versions = versions_by(records.rows, months)
    listed, listed_ids = pd.factorize(texts(versions, "customer_id"))
    held = version_by_month(listed, versions["since_month"].to_numpy(), months)
    asset = network.asset_of(versions)[held]
    is_active = numbers(versions, "is_active")[held[:, -1]]

    # One more row, of zeros, stands for the customers who have no bills.
    in_ledger = ledger.customer_ids.get_indexer(listed_ids)
    is_active_in_ledger = np.full(len(ledger.customer_ids) + 1, np.nan)
    is_active_in_ledger[in_ledger] = is_active
    use, has_bills = _use_by_month(ledger, months, is_active_in_ledger)
    values = {name: matrix[in_ledger] for name, matrix in use.items()}
    is_billed, is_open = has_bills[in_ledger], is_active != 0
    for name, who in (("customers", is_billed), ("customers_never_billed", ~is_billed)):
        values[name] = np.broadcast_to((who & is_open)[:, None], asset.shape)

    is_placed = is_billed & (asset[:, -1] != NOWHERE)
    net_kwh = values["billed_kwh"] + values["estimated_kwh"] - values["exported_kwh"]
    net_kwh = np.where(asset == asset[:, -1:], net_kwh, 0).astype(np.float32)
    place = points_of(versions)[held[:, -1]]
    customers = Customers(listed_ids.to_numpy(object), asset[:, -1], place, net_kwh)
    unplaced = int(has_bills.sum() - is_placed.sum())
    return Billed(*_summed_by_asset(asset, values), customers[is_placed].largest(), unplaced)


def _use_by_month(
    ledger: Ledger, months: range, is_active: Array
) -> tuple[dict[str, Array], Array]:
    """Each customer's matrices, and whether they have a bill at all."""
    size = (len(is_active), months)
    periods = metering.periods_by(ledger, months)
    bills, is_estimate = metering.stretches_of(periods), periods["is_estimated"].to_numpy()
    billed, straddling = bills[~is_estimate].by_month(*size)
    likely_before, doubtful_before = metering.before_first_bill(periods, months)
    likely_after, doubtful_after = metering.after_last_bill(periods, months, is_active)
    likely = bills[is_estimate], metering.between_bills(periods), likely_before, likely_after
    estimated = Stretches.joined(*likely).kwh(*size)

    exported, unsure_export = _export_by_month(ledger, periods, months, is_active)
    unsure = estimated + unsure_export
    use = {
        "billed_kwh": billed,
        "exported_kwh": exported,
        "estimated_kwh": estimated,
        "doubtful_kwh": Stretches.joined(doubtful_before, doubtful_after).kwh(*size),
        "own_variance": (_STRADDLING_ERROR * straddling) ** 2 + (_ESTIMATE_ERROR * unsure) ** 2,
        "shared_error_kwh": _SHARED_STRADDLING_ERROR * straddling + _SHARED_ESTIMATE_ERROR * unsure,
    }
    return use, np.bincount(periods["customer"], minlength=len(is_active)) > 0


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

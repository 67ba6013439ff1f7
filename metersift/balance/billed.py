"""What the customers filed directly under each asset used and exported, by month.

The sums are whole thousandths, so they come out the same however the customers are partitioned.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.balance import metering
from metersift.balance.largest import Customers, LargestCustomers
from metersift.balance.metering import Stretches
from metersift.balance.neighbours import places_of
from metersift.balance.network import NOWHERE, Network
from metersift.balance.versions import version_by_month, versions_by
from metersift.common.arrays import Array, numbers, texts
from metersift.consumption.bills import Ledger
from metersift.features.customers import CustomerRecords

_FIXED_POINT = 1000
# Standard errors, as shares of the kWh in question. A customer's own errors average out over an
# area; the part that they share, such as a change in the weather, does not.
_STRADDLING_ERROR, _SHARED_STRADDLING_ERROR = 0.15, 0.04
_ESTIMATE_ERROR, _SHARED_ESTIMATE_ERROR = 0.35, 0.10

SUMS = (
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
class Billed:
    """One partition's matrix of each of `SUMS`, for the assets that its customers are under."""

    assets: Array
    sums: dict[str, Array]
    largest: Customers
    unplaced_customers: int


class BilledTotals:
    """The partitions' sums, added up as they arrive."""

    def __init__(self, network: Network) -> None:
        self._sums = {name: np.zeros(network.shape) for name in SUMS}
        self.largest = LargestCustomers(*network.shape)
        self.unplaced_customers = 0

    def add(self, billed: Billed) -> None:
        for name, total in self._sums.items():
            total[billed.assets] += billed.sums[name]
        self.largest.add(billed.largest)
        self.unplaced_customers += billed.unplaced_customers

    def __getitem__(self, name: str) -> Array:
        return self._sums[name] / _FIXED_POINT


def billed_under(network: Network, ledger: Ledger, records: CustomerRecords) -> Billed:
    """Uses the bills read, and the records valid, by the end of the network's last month."""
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
    place = places_of(versions)[held[:, -1]]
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

"""What the supply meters recorded, by asset and month. Their rows are read as bills are."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metersift.balance import metering
from metersift.balance.network import NOWHERE, Network
from metersift.common.arrays import Array, ratio
from metersift.consumption.bills import Ledger, ledger_of

# A month is balanced if real reads cover this much of it. The rest is taken at the same rate.
_LEAST_COVERAGE = 0.25
_STRADDLING_ERROR, _UNREAD_ERROR = 0.04, 0.10


@dataclass(frozen=True)
class Supply:
    """Matrices for these `assets`. Supplied and unmetered kWh are NaN where none are given."""

    assets: Array
    supplied_kwh: Array
    flow_back_kwh: Array
    unmetered_kwh: Array
    timing_error_kwh: Array


def supply_of(rows: pd.DataFrame, network: Network) -> Supply:
    """`rows` must hold all the rows of the assets that it names."""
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


def joined(parts: Iterable[Supply], network: Network) -> Supply:
    """The parts as one, with a row for every asset."""
    supplied, unmetered = np.full((2, *network.shape), np.nan)
    flow_back, error = np.zeros((2, *network.shape))
    for part in parts:
        supplied[part.assets], flow_back[part.assets] = part.supplied_kwh, part.flow_back_kwh
        unmetered[part.assets], error[part.assets] = part.unmetered_kwh, part.timing_error_kwh
    return Supply(np.arange(len(network.ids)), supplied, flow_back, unmetered, error)


def _whole_months(ledger: Ledger, network: Network, is_export: bool = False) -> tuple[Array, Array]:
    """The kWh of each month that was read well enough, and their standard error."""
    size = (len(ledger.customer_ids), network.months)
    periods = metering.periods_by(ledger, network.months, is_export)
    reads = metering.stretches_of(periods[~periods["is_estimated"]])
    kwh, straddling = reads.by_month(*size)
    days_read = replace(reads, kwh_per_day=np.ones(len(reads.start))).kwh(*size)
    coverage = np.minimum(days_read / network.month_days, 1)
    whole = np.where(coverage >= _LEAST_COVERAGE, ratio(kwh, coverage), np.nan)
    return whole, _STRADDLING_ERROR * straddling + _UNREAD_ERROR * (whole - kwh)

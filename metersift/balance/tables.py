"""The balance as people and programs read it: by asset and month, by area, and as a trend."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from metersift.balance import meters
from metersift.balance.areas import LOSSES, Balance
from metersift.common.arrays import ratio
from metersift.common.months import Month

_ASSETS_AT_A_TIME = 10_000
# A loss calls for a patrol if its customers are expected to account for less of it than this.
_PATROL_SHARE = 0.35
_ENERGY = ["supplied_kwh", "billed_kwh", "loss_kwh", "technical_kwh", "unexplained_kwh"]
_TERMS = ["flow_back_kwh", "exported_kwh", "estimated_kwh", "unmetered_kwh", "back_billed_kwh"]
_AREA_COLUMNS = [
    *("rank", "asset_id", "kind", "unexplained_kwh", "own_unexplained_kwh", "uncertainty_kwh"),
    *("beyond_doubt_kwh", "beyond_doubt_kwh_per_month", "worth", "finding", "since"),
    *("neighbour_id", "accountable_kwh", "needs_patrol", "supplied_kwh", "billed_kwh"),
    *("loss_kwh", "technical_kwh", "coverage", "months", "customers", "parent_id"),
    *("latitude", "longitude"),
]


def by_month(balance: Balance) -> Iterator[pd.DataFrame]:
    """A row for each asset and month since the first with supply, some assets at a time."""
    network, kinds = balance.network, balance.network.latest()["kind"].array
    columns = slice(_first_column(balance), None)
    months = pd.Index([str(Month(month)) for month in network.months[columns]])
    for first in range(0, len(network.ids), _ASSETS_AT_A_TIME):
        assets = slice(first, first + _ASSETS_AT_A_TIME)
        accounts, status = balance.accounts[assets, columns], balance.status[assets, columns]
        asset, month = np.indices(status.shape).reshape(2, -1)
        has_loss = ~np.isnan(accounts.loss_kwh)
        figures = {name: getattr(accounts, name).round(2) for name in (*_ENERGY, *_TERMS)}
        figures["uncertainty_kwh"] = np.where(
            has_loss, accounts.errors.uncertainty_kwh, np.nan
        ).round()
        figures["coverage"] = accounts.coverage.round(3)
        yield pd.DataFrame(
            {
                "asset_id": network.ids.take(first + asset),
                "kind": kinds.take(first + asset),
                "month": months.take(month),
                **{name: matrix.ravel() for name, matrix in figures.items()},
                "status": pd.Index(meters.STATUSES).take(status.ravel()),
            }
        )


def by_area(balance: Balance, shares: Sequence[pd.DataFrame], price_per_kwh: float) -> pd.DataFrame:
    """The ranked areas, with their worth and what their customers are expected to account for."""
    areas, ids = balance.areas, balance.network.ids
    yearly_kwh = np.zeros(len(ids))
    for rows in shares:
        rows = rows[rows["area"].notna()]
        # Whole kWh, so that the sum does not depend on how the customers were partitioned.
        expected = (rows["chance"] * rows["accountable_kwh"]).round()
        yearly_kwh += np.bincount(ids.get_indexer(rows["area"]), expected, len(ids))
    accountable = yearly_kwh[areas.index] * areas["months"] / 12
    is_beyond_customers = accountable < _PATROL_SHARE * areas["beyond_doubt_kwh"]
    return areas.assign(
        worth=areas["beyond_doubt_kwh"] * price_per_kwh,
        accountable_kwh=accountable,
        needs_patrol=areas["finding"].isin(LOSSES) & is_beyond_customers,
    )[_AREA_COLUMNS]


def as_written(areas: pd.DataFrame) -> pd.DataFrame:
    decimals = {name: 2 for name in _AREA_COLUMNS if "kwh" in name} | {"worth": 2, "coverage": 3}
    since = {month: str(Month(int(month))) for month in areas["since"].dropna().unique()}
    return areas.round(decimals).assign(since=areas["since"].map(since).astype("str"))


def misfiled_customers(balance: Balance) -> pd.DataFrame:
    """The records to check, largest first. A row with no customer is a group of small ones."""
    moves, ids, window = balance.moves, balance.network.ids, balance.area_map.window_months
    rows = pd.DataFrame(
        {
            "customer_id": pd.array(moves.customer_id, "str"),
            "filed_under": ids.take(moves.filed_under),
            "fed_by": ids.take(moves.fed_by),
            "kwh": moves.kwh[:, -window:].sum(axis=1, dtype=float).round(),
        }
    )
    return rows.sort_values("kwh", key=abs, ascending=False, kind="stable", ignore_index=True)


def trend(balance: Balance) -> pd.DataFrame:
    """The utility's months: the sum of the sound meters that have no sound meter above them."""
    is_counted = balance.is_outermost
    assets = np.flatnonzero(is_counted.any(axis=1))
    accounts, is_counted = balance.accounts[assets, :], is_counted[assets]
    errors = accounts.errors
    matrices = {name: getattr(accounts, name) for name in _ENERGY} | {
        "uncertainty_kwh": errors.uncertainty_kwh,
        "possible_use_kwh": accounts.use_kwh + errors.doubtful_kwh,
    }
    sums = pd.DataFrame(
        {name: each.sum(axis=0, where=is_counted) for name, each in matrices.items()}
    )
    sums.insert(0, "month", balance.network.months)
    sums = sums[is_counted.any(axis=0)].reset_index(drop=True)
    return sums.assign(
        loss_share=ratio(sums["loss_kwh"], sums["supplied_kwh"]),
        unexplained_share=ratio(sums["unexplained_kwh"], sums["supplied_kwh"]),
        coverage=ratio(sums["billed_kwh"], sums["possible_use_kwh"]),
    ).drop(columns="possible_use_kwh")


def _first_column(balance: Balance) -> int:
    has_supply = np.asarray(~np.isnan(balance.accounts.supplied_kwh).all(axis=0))
    return int(has_supply.argmax()) if has_supply.any() else len(has_supply) - 1

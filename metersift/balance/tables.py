"""The balance as people and programs read it: by asset and month, by area, and as a trend."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from metersift.balance import meters
from metersift.balance.accounts import STANDARD_ERRORS, Errors
from metersift.balance.areas import Balance
from metersift.common.arrays import Array, ratio
from metersift.common.months import Month

_ASSETS_AT_A_TIME = 10_000
_ENERGY = ["supplied_kwh", "billed_kwh", "loss_kwh", "technical_kwh", "unexplained_kwh"]
_TERMS = ["flow_back_kwh", "exported_kwh", "estimated_kwh", "unmetered_kwh", "back_billed_kwh"]
_AREA_COLUMNS = [
    *("rank", "asset_id", "kind", "unexplained_kwh", "own_unexplained_kwh", "uncertainty_kwh"),
    *("beyond_doubt_kwh", "beyond_doubt_kwh_per_month", "worth", "finding", "since"),
    *("neighbour_id", "accountable_kwh", "needs_patrol", "supplied_kwh", "billed_kwh"),
    *("loss_kwh", "technical_kwh", "coverage", "months", "customers", "parent_id"),
    *("latitude", "longitude", "at_least_since", "until", "ended_by_visit_on", "cause"),
    *("next_step", "unvisited_customers", "caught_kwh", "back_billed_kwh", "misfiled_kwh"),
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
    accountable = np.zeros(len(ids))
    for rows in shares:
        rows = rows[rows["area"].notna()]
        accountable += np.bincount(ids.get_indexer(rows["area"]), rows["accountable_kwh"], len(ids))
    return areas.assign(
        worth=areas["beyond_doubt_kwh"] * price_per_kwh,
        accountable_kwh=accountable[areas.index],
        needs_patrol=areas["next_step"] == "patrol",
    )[_AREA_COLUMNS]


def as_written(areas: pd.DataFrame) -> pd.DataFrame:
    decimals = {name: 2 for name in _AREA_COLUMNS if "kwh" in name} | {"worth": 2, "coverage": 3}
    months = {
        name: areas[name].map(lambda month: str(Month(int(month))), "ignore").astype("str")
        for name in ("since", "at_least_since", "until")
    }
    return areas.round(decimals).assign(**months)


def misfiled_customers(balance: Balance) -> pd.DataFrame:
    """The records to check, largest first. A row with no customer names only the pair of assets."""
    moves, ids, window = balance.moves, balance.network.ids, balance.area_map.window_months
    rows = pd.DataFrame(
        {
            "customer_id": pd.Series(moves.customer_id, dtype="str").where(moves.is_named),
            "filed_under": ids.take(moves.filed_under),
            "fed_by": ids.take(moves.fed_by),
            "kwh": moves.kwh[:, -window:].sum(axis=1, dtype=float).round(),
        }
    )
    rows = rows.groupby(list(rows)[:-1], dropna=False, as_index=False).sum()
    return rows.sort_values("kwh", key=abs, ascending=False, kind="stable", ignore_index=True)


def trend(balance: Balance) -> pd.DataFrame:
    """The utility's months: the sum of the sound meters that have no sound meter above them."""
    accounts, errors = balance.accounts, _errors_in_all(balance)
    sums = {
        name: _in_all(balance, getattr(accounts, name)) for name in (*_ENERGY, "back_billed_kwh")
    }
    possible_use = _in_all(balance, accounts.use_kwh) + errors.doubtful_kwh
    rows = pd.DataFrame({"month": balance.network.months, **sums}).assign(
        uncertainty_kwh=errors.uncertainty_kwh,
        loss_share=ratio(sums["loss_kwh"], sums["supplied_kwh"]),
        unexplained_share=ratio(sums["unexplained_kwh"], sums["supplied_kwh"]),
        coverage=ratio(sums["billed_kwh"], possible_use),
    )
    return rows[balance.is_outermost.any(axis=0)].reset_index(drop=True)


def whole_loss_kwh(balance: Balance) -> Array:
    """The utility's unexplained energy in the window: the least, the likeliest and the most.

    However wrong the technical losses are, it is no less than what its areas lose beyond doubt.
    """
    window = slice(-balance.area_map.window_months, None)
    errors = _errors_in_all(balance)[window]
    kwh = _in_all(balance, balance.accounts.unexplained_kwh)[window].sum()
    error = STANDARD_ERRORS * np.hypot(np.linalg.norm(errors.noise_kwh), errors.bias_kwh.sum())
    certain_kwh = min(balance.areas["beyond_doubt_kwh"].sum(), kwh)
    least = max(kwh - error - errors.possible_kwh.sum(), certain_kwh)
    return np.array([least, kwh, kwh + error]).clip(0)


def _in_all(balance: Balance, matrix: Array) -> Array:
    return np.asarray(matrix.sum(axis=0, where=balance.is_outermost))


def _errors_in_all(balance: Balance) -> Errors:
    return Errors(*(_in_all(balance, each) for each in vars(balance.accounts.errors).values()))


def _first_column(balance: Balance) -> int:
    has_supply = np.asarray(~np.isnan(balance.accounts.supplied_kwh).all(axis=0))
    return int(has_supply.argmax()) if has_supply.any() else len(has_supply) - 1

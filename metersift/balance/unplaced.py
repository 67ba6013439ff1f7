"""Customers whose transformer is not known, whose use shows as loss on whichever one feeds them."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from metersift.balance.accounts import Accounts
from metersift.balance.billed import Customers
from metersift.balance.misfiling_odds import crowding
from metersift.balance.network import NOWHERE, Tree, points_of
from metersift.common.arrays import Array, ratio

_NEAREST = 6
_REACH_KM = 0.15
# Customers with no coordinates are taken together, in this many classes to a doubling of use.
_CLASSES = 4


def with_unplaced(
    accounts: Accounts, unplaced: Customers, assets: pd.DataFrame, customers: Array, tree: Tree
) -> Accounts:
    """The accounts, with these customers' use in the errors of the assets that could feed them.

    An asset could if it ends the network, hangs below the customer's feeder where that is known,
    and is unmetered or loses enough. It is likelier the nearer it is or, where coordinates are
    missing, the more `customers` it has.
    """
    kwh, variance = np.zeros((2, *accounts.billed_kwh.shape))
    parent, site, use = assets["parent"].to_numpy(), points_of(assets), unplaced.kwh.clip(0)
    is_end = ~np.isin(np.arange(len(assets)), parent)
    is_measured = ~np.isnan(accounts.unexplained_kwh).all(axis=0)
    room, size = _room(accounts), use[:, is_measured].sum(axis=1) / max(is_measured.sum(), 1)
    for feeder in np.unique(unplaced.asset):
        ends = np.flatnonzero(is_end & ((parent == feeder) | (feeder == NOWHERE)))
        sited = ends[~np.isnan(site[ends, 1])]
        is_theirs = unplaced.asset == feeder
        is_sited = is_theirs & ~np.isnan(unplaced.place[:, 1]) & (len(sited) > 0)
        is_rest = is_theirs & ~is_sited
        shares = [
            _by_distance(
                use[is_sited], size[is_sited], unplaced.place[is_sited], sited, site, room
            ),
            _by_size(use[is_rest], size[is_rest], ends, customers + 1, room),
        ]
        for asset, chance, sums, squares in shares:
            np.add.at(kwh, asset, chance * sums)
            np.add.at(variance, asset, chance * (1 - chance) * squares)
            if feeder != NOWHERE:
                # The feeder's account has their bills already, and no doubt that it feeds them.
                kwh[feeder] -= (chance * sums).sum(axis=0)
                variance[feeder] -= (chance * (1 - chance) * squares).sum(axis=0)
    doubts = {"unplaced_kwh": tree.total(kwh), "unplaced_variance": tree.total(variance)}
    return replace(accounts, errors=replace(accounts.errors, **doubts))


def _room(accounts: Accounts) -> Array:
    """The most kWh a month that each asset could feed to someone who is not filed under it."""
    most = pd.DataFrame(accounts.unexplained_kwh + accounts.errors.uncertainty_kwh)
    return most.where(accounts.supplied_kwh > 0).mean(axis=1).fillna(np.inf).to_numpy()


def _by_distance(
    use: Array, size: Array, place: Array, assets: Array, site: Array, room: Array
) -> tuple[Array, Array, Array, Array]:
    """For each pair of a customer and a near asset: the asset, its chance, the kWh and kWh²."""
    ranks = range(1, min(_NEAREST, max(len(assets), 1)) + 1)
    km, nearest = KDTree(site[assets]).query(place, ranks)
    near = assets[nearest]
    row, rank, chance = _chances(crowding(km, _REACH_KM), size, room[near])
    return near[row, rank], chance, use[row], use[row] ** 2


def _by_size(
    use: Array, size: Array, assets: Array, customers: Array, room: Array
) -> tuple[Array, Array, Array, Array]:
    """The same for each pair of a class of customers and an asset, with the class's sums."""
    size_class = np.floor(_CLASSES * np.log2(size + 1))
    sums, squares = (pd.DataFrame(each).groupby(size_class).sum() for each in (use, use**2))
    least_kwh = 2 ** (sums.index.to_numpy() / _CLASSES) - 1
    row, column, chance = _chances(customers[assets], least_kwh, room[assets])
    return assets[column], chance, sums.to_numpy()[row], squares.to_numpy()[row]


def _chances(weight: Array, kwh_a_month: Array, room: Array) -> tuple[Array, Array, Array]:
    """The row, column and chance of each asset that has room for a row's kWh."""
    weight = weight * (kwh_a_month[:, None] <= room)
    row, column = np.nonzero(weight)
    return row, column, ratio(weight, weight.sum(axis=1, keepdims=True))[row, column, None]

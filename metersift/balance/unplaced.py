"""Customers whose transformer is not known, whose use shows as loss on whichever one feeds them."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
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
            fed, fed_variance = chance @ sums, (chance - chance.power(2)) @ squares
            kwh[asset] += fed
            variance[asset] += fed_variance
            if feeder != NOWHERE:
                # The feeder's account has their bills already, and no doubt that it feeds them.
                kwh[feeder] -= fed.sum(axis=0)
                variance[feeder] -= fed_variance.sum(axis=0)
    doubts = {"unplaced_kwh": tree.total(kwh), "unplaced_variance": tree.total(variance)}
    return replace(accounts, errors=replace(accounts.errors, **doubts))


def _room(accounts: Accounts) -> Array:
    """The most kWh a month that each asset could feed to someone who is not filed under it."""
    most = pd.DataFrame(accounts.unexplained_kwh + accounts.errors.uncertainty_kwh)
    return most.where(accounts.supplied_kwh > 0).mean(axis=1).fillna(np.inf).to_numpy()


def _by_distance(
    use: Array, size: Array, place: Array, assets: Array, site: Array, room: Array
) -> tuple[Array, csr_array, Array, Array]:
    """The assets, the chance that each feeds each customer, and the customers' kWh and kWh²."""
    ranks = range(1, min(_NEAREST, max(len(assets), 1)) + 1)
    km, nearest = KDTree(site[assets]).query(place, ranks)
    weight = crowding(km, _REACH_KM) * (size[:, None] <= room[assets[nearest]])
    cells = nearest.ravel(), np.arange(len(use)).repeat(len(ranks))
    chance = csr_array((_chances(weight).ravel(), cells), (len(assets), len(use)))
    return assets, chance, use, use**2


def _by_size(
    use: Array, size: Array, assets: Array, customers: Array, room: Array
) -> tuple[Array, csr_array, Array, Array]:
    """The same for classes of customers, with each class's sums."""
    size_class = np.floor(_CLASSES * np.log2(size + 1))
    sums, squares = (pd.DataFrame(each).groupby(size_class).sum() for each in (use, use**2))
    least_kwh = 2 ** (sums.index.to_numpy() / _CLASSES) - 1
    chance = _chances(customers[assets] * (least_kwh[:, None] <= room[assets]))
    return assets, csr_array(chance.T), sums.to_numpy(), squares.to_numpy()


def _chances(weight: Array) -> Array:
    """Each row as shares of its sum. A row of zeros stays so: no asset could feed it."""
    return np.nan_to_num(ratio(weight, weight.sum(axis=1, keepdims=True)))

"""The odds that another asset feeds a customer: by distance, and by how the balance would look."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import ndtr

from metersift.balance.network import NOWHERE, Arrays, points_of
from metersift.balance.unexplained import Unexplained
from metersift.common.arrays import Array, ratio

_NEAREST = 6
# The odds that a customer is fed by a given near asset, when it is no nearer than their own.
_MISFILED_ODDS = 0.008
# Customers thin out with this power of the distance from their transformer, beyond a reach that
# is this many times the utility's median distance.
_THINNING, _REACH, _LEAST_REACH_KM = 6, 1.5, 0.05
# Coordinates are often wrong, so they move the odds by no more than these factors.
_LEAST_FACTOR, _MOST_FACTOR = 0.05, 200
_CHUNK = 20_000
# Typical unexplained shares of an area's load: of a loss, and of a shortfall from other causes.
_USUAL_LOSS, _USUAL_SHORTFALL = 0.10, 0.03
_UNDERBILLED_ODDS = 0.05


@dataclass(frozen=True)
class Neighbours(Arrays):
    """A row of other assets, nearest first and padded with `NOWHERE`, for each of some places."""

    assets: Array
    log_odds: Array


def neighbours_of(
    assets: pd.DataFrame, filed_under: Array, place: Array | None = None
) -> Neighbours:
    """Assets of the same kind around each place, or around the asset where there is no place.

    An asset with no coordinates gets the siblings that are next to it in the order of ids.
    """
    site = points_of(assets)
    is_sited = ~np.isnan(site[:, 1])
    place = site[filed_under] if place is None else place
    is_placed = ~np.isnan(place[:, 1])
    place = np.where(is_placed[:, None], place, site[filed_under])

    nearest = _siblings(assets)[filed_under]
    for members in assets.groupby("kind").indices.values():
        members = members[is_sited[members]]
        asking = np.isin(filed_under, members)
        # A slot that the tree cannot fill comes back as one past the last member.
        found = KDTree(site[members]).query(place[asking], _NEAREST + 1)[1]
        nearest[asking] = np.append(members, NOWHERE)[found]
    own_last = np.argsort(nearest == filed_under[:, None], axis=1, kind="stable")
    nearest = np.take_along_axis(nearest, own_last[:, :_NEAREST], axis=1)

    own_km = np.linalg.norm(site[filed_under] - place, axis=1)[is_placed & is_sited[filed_under]]
    reach_km = max(_REACH * np.median(own_km) if len(own_km) else 0, _LEAST_REACH_KM)

    def around(asset: Array) -> Array:
        return crowding(np.linalg.norm(site[asset] - place[:, None], axis=2), reach_km)

    factor = (around(nearest) / around(filed_under[:, None])).clip(_LEAST_FACTOR, _MOST_FACTOR)
    by_rank = 1 / np.arange(1, _NEAREST + 1)
    factor = np.where(is_placed[:, None] & ~np.isnan(factor), factor, by_rank)
    return Neighbours(nearest, np.log(_MISFILED_ODDS * factor))


def crowding(km: Array, reach_km: float) -> Array:
    """How densely an asset's customers lie at this distance from it, up to a factor."""
    return (km**2 + reach_km**2) ** (-_THINNING / 2)


def _siblings(assets: pd.DataFrame) -> Array:
    family = assets.groupby(["kind", "parent"]).ngroup().to_numpy()
    order = np.argsort(family, kind="stable")
    steps = np.array(sorted(range(-_NEAREST // 2, _NEAREST // 2 + 1), key=abs))
    position = np.argsort(order)[:, None] + steps
    sibling = order[position.clip(0, len(order) - 1)]
    is_sibling = (position >= 0) & (position < len(order)) & (family[sibling] == family[:, None])
    return np.where(is_sibling, sibling, NOWHERE)


class Plausibility:
    """How much likelier an asset's unexplained months are with, or without, a customer's bills.

    Months are likely if they are steady, at about nothing or at a loss. Gains are in
    log-likelihood, and an asset with no known months neither gains nor loses.
    """

    def __init__(self, unexplained: Unexplained) -> None:
        self._is_known, self._months = unexplained.is_known, unexplained.months
        self._kwh = np.nan_to_num(unexplained.kwh)
        months = np.maximum(self._months, 1)
        self._load = np.nan_to_num(unexplained.total(unexplained.load)).clip(1) / months
        self._noise = np.nan_to_num(unexplained.total(unexplained.noise**2)).clip(1)
        bias = np.nan_to_num(unexplained.total(unexplained.bias))
        self._error = np.sqrt(self._noise + bias**2) / months
        # A loss may follow the load through the seasons, so that much of its movement is no sign.
        swing = (unexplained.load - self._load[:, None]) * self._is_known
        self._swing = np.nan_to_num(ratio(swing, np.linalg.norm(swing, axis=1, keepdims=True)))
        self._as_filed = self._judged(np.arange(len(months)), self._kwh)

    def could_feed(self, asset: Array, kwh_a_month: Array) -> Array:
        most_lost = self._kwh.sum(axis=1) / np.maximum(self._months, 1) + 8 * self._error
        return (self._months[asset] == 0) | (kwh_a_month < most_lost[asset])

    def gain_with(self, asset: Array, kwh: Array, rows: Array) -> Array:
        """If each asset also feeds the customer in that row of `kwh`."""
        return self._gains(asset, -kwh, rows).sum(axis=0)

    def gain_without(self, asset: Array, kwh: Array) -> Array:
        """If each asset does not feed that customer.

        A steady user whose bills dip steadies the loss in the same way, so that counts for little.
        """
        steadiness, level = self._gains(asset, kwh, np.arange(len(asset)))
        return level + steadiness - np.logaddexp(0, steadiness + np.log(_UNDERBILLED_ODDS))

    def _gains(self, asset: Array, kwh: Array, rows: Array) -> Array:
        gains = np.zeros((2, len(asset)))
        for first in range(0, len(asset), _CHUNK):
            chunk = slice(first, first + _CHUNK)
            at = asset[chunk]
            changed = self._kwh[at] + kwh[rows[chunk]] * self._is_known[at]
            gains[:, chunk] = self._judged(at, changed) - self._as_filed[:, at]
        return gains

    def _judged(self, asset: Array, kwh: Array) -> Array:
        """The log-likelihoods of the months' steadiness and of their level."""
        months, load = self._months[asset], self._load[asset]
        mean = kwh.sum(axis=1) / np.maximum(months, 1)
        squares = np.vecdot(kwh, kwh) - months * mean**2 - np.vecdot(kwh, self._swing[asset]) ** 2
        steadiness = -(months - 2).clip(0) / 2 * np.log(squares.clip(0) + self._noise[asset] / 2)
        return np.array(
            [steadiness, np.log(_level_density(mean / load, self._error[asset] / load))]
        )


def _level_density(share: Array, error: Array) -> Array:
    """An area balances, or loses energy, or seldom bills more than it was supplied."""

    def long_tail(scale: float) -> Array:
        return 1 / scale / (1 + np.abs(share) / scale) ** 2

    balanced = np.exp(-((share / error) ** 2) / 2) / (error * np.sqrt(2 * np.pi))
    is_loss = ndtr(share / error)
    lossy, short = is_loss * long_tail(_USUAL_LOSS), (1 - is_loss) * long_tail(_USUAL_SHORTFALL)
    return 0.35 * balanced + 0.6 * lossy + 0.05 * short

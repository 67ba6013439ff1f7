"""Which other assets could be feeding a customer, and how likely each is by distance alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from metersift.balance.network import NOWHERE
from metersift.common.arrays import Array, numbers

_NEAREST = 6
_KM_A_DEGREE = 111.2
# The odds that a customer is fed by a given near asset, when it is no nearer than their own.
_MISFILED_ODDS = 0.008
# Customers thin out with this power of the distance from their transformer, beyond a reach that
# is this many times the utility's median distance.
_THINNING, _REACH, _LEAST_REACH_KM = 6, 1.5, 0.05
# Coordinates are often wrong, so they move the odds by no more than these factors.
_LEAST_FACTOR, _MOST_FACTOR = 0.05, 200


@dataclass(frozen=True)
class Neighbours:
    """A row of other assets, nearest first and padded with `NOWHERE`, for each of some places."""

    assets: Array
    log_odds: Array

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(self.assets[rows], self.log_odds[rows])


def places_of(rows: pd.DataFrame) -> Array:
    """Points in space, in kilometres from the centre of the Earth."""
    latitude, longitude = np.radians([numbers(rows, "latitude"), numbers(rows, "longitude")])
    north, east = np.sin(latitude), np.cos(latitude)
    on_sphere = np.column_stack([north, east * np.cos(longitude), east * np.sin(longitude)])
    return np.degrees(on_sphere) * _KM_A_DEGREE


def neighbours_of(
    assets: pd.DataFrame, filed_under: Array, place: Array | None = None
) -> Neighbours:
    """Assets of the same kind around each place, or around the asset where there is no place.

    An asset with no coordinates gets the siblings that are next to it in the order of ids.
    """
    site = places_of(assets)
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

    def crowding(asset: Array) -> Array:
        squared_km = ((site[asset] - place[:, None]) ** 2).sum(axis=2)
        return (squared_km + reach_km**2) ** (-_THINNING / 2)

    factor = (crowding(nearest) / crowding(filed_under[:, None])).clip(_LEAST_FACTOR, _MOST_FACTOR)
    by_rank = 1 / np.arange(1, _NEAREST + 1)
    factor = np.where(is_placed[:, None] & ~np.isnan(factor), factor, by_rank)
    return Neighbours(nearest, np.log(_MISFILED_ODDS * factor))


def _siblings(assets: pd.DataFrame) -> Array:
    family = assets.groupby(["kind", "parent"]).ngroup().to_numpy()
    order = np.argsort(family, kind="stable")
    steps = np.array(sorted(range(-_NEAREST // 2, _NEAREST // 2 + 1), key=abs))
    position = np.argsort(order)[:, None] + steps
    sibling = order[position.clip(0, len(order) - 1)]
    is_sibling = (position >= 0) & (position < len(order)) & (family[sibling] == family[:, None])
    return np.where(is_sibling, sibling, NOWHERE)

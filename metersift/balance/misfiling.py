"""Customers filed under the wrong asset: one area gains, month by month, what its neighbour loses.

A large customer is recognised by the ups and downs of their own bills. A group of small ones shows
only as an asset that bills more than it was supplied, which theft cannot cause, beside one whose
loss matches that shortfall.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metersift.balance import meters
from metersift.balance.accounts import Accounts
from metersift.balance.billed import Customers
from metersift.balance.misfiling_odds import Neighbours, Plausibility, neighbours_of
from metersift.balance.network import NOWHERE, Arrays
from metersift.balance.unexplained import Unexplained
from metersift.common.arrays import Array, ratio

_ROUNDS = 5
# A customer whose own asset would lose this much log-likelihood without them stays there.
_HOPELESS = -8
_LEAST_GAIN = 2
# The best of many tries flatters, so these are well above even: for a move, and to name who moves.
_LEAST_LOG_ODDS, _NAMING_LOG_ODDS = 2.5, 2
# A neighbour's loss fits somebody's bills by chance too often, so their own asset must gain this.
_NAMING_GAIN = 3
# For a group, the neighbour must lose at least this much of the shortfall.
_LEAST_MATCH = 0.6


@dataclass(frozen=True)
class Moves(Arrays):
    """Bills that are `filed_under` one asset and belong to another. A group has no customer id.

    `is_named` marks the customers who are sure enough to show.
    """

    customer_id: Array
    filed_under: Array
    fed_by: Array
    kwh: Array
    is_named: Array

    def correction(self, shape: tuple[int, ...]) -> Array:
        """What moving the bills adds to each asset's unexplained kWh."""
        kwh = np.zeros(shape)
        np.add.at(kwh, self.filed_under, self.kwh)
        np.subtract.at(kwh, self.fed_by, self.kwh)
        return kwh

    def applied_to(self, unexplained: Unexplained) -> Unexplained:
        return replace(unexplained, kwh=unexplained.kwh + self.correction(unexplained.kwh.shape))


def misfiled(accounts: Accounts, largest: Customers, assets: pd.DataFrame, window: slice) -> Moves:
    """The customers, then the groups, whose bills fit a neighbour better than their own asset."""
    is_read = ~np.isnan(accounts.unexplained_kwh) & ~meters.is_dead(accounts)
    # A customer's bills could be made to fit a meter that fails. A neighbour's months cannot.
    is_steady = is_read & ~meters.has_begun_to_read_low(accounts)
    moves = _customers(Unexplained.of_all_below(accounts, is_steady), largest, assets)
    left = moves.applied_to(Unexplained.of_all_below(accounts, is_read))
    return Moves.joined(moves, _groups(left, assets, window))


def _customers(unexplained: Unexplained, largest: Customers, assets: pd.DataFrame) -> Moves:
    """Each round moves at most one customer to or from an asset. The next looks at what is left."""
    moves = Moves(
        largest.ids[:0], largest.asset[:0], largest.asset[:0], largest.kwh[:0], np.zeros(0, bool)
    )
    neighbours = neighbours_of(assets, largest.asset, largest.place)
    for _ in range(_ROUNDS):
        customer, fed_by, is_named, is_open = _likeliest(
            moves.applied_to(unexplained), largest, neighbours
        )
        moved = largest[customer]
        moves = Moves.joined(moves, Moves(moved.ids, moved.asset, fed_by, moved.kwh, is_named))
        largest, neighbours = largest[is_open], neighbours[is_open]
    return moves


def _likeliest(
    unexplained: Unexplained, customers: Customers, neighbours: Neighbours
) -> tuple[Array, Array, Array, Array]:
    """The customers to move, where to, whether to name them, and who else is worth another look."""
    fit = Plausibility(unexplained)
    leaving = fit.gain_without(customers.asset, customers.kwh)
    is_possible = (neighbours.assets != NOWHERE) & (leaving > _HOPELESS)[:, None]
    is_possible &= fit.could_feed(neighbours.assets, customers.kwh.mean(axis=1, keepdims=True))
    customer, rank = np.nonzero(is_possible)
    fed_by = neighbours.assets[customer, rank]
    gain = leaving[customer] + fit.gain_with(fed_by, customers.kwh, customer)
    log_odds = gain + neighbours.log_odds[customer, rank]

    # The balance must speak for a move: distance alone makes none.
    # Even odds will do for one whom their own asset shows, or its shortfall would go to a guess.
    is_shown = leaving[customer] > _NAMING_GAIN
    likely = np.flatnonzero(
        (log_odds > np.where(is_shown, 0, _LEAST_LOG_ODDS)) & (gain > _LEAST_GAIN)
    )
    chosen, is_taken = [], np.zeros(len(unexplained.kwh), bool)
    for pair in likely[np.argsort(-log_odds[likely], kind="stable")]:
        ends = [customers.asset[customer[pair]], fed_by[pair]]
        if not is_taken[ends].any():
            chosen.append(pair)
            is_taken[ends] = True
    is_open = is_taken[customers.asset] | is_taken[neighbours.assets].any(axis=1)
    is_open[customer[chosen]] = False
    is_named = (log_odds > _NAMING_LOG_ODDS) & is_shown
    return customer[chosen], fed_by[chosen], is_named[chosen], is_open


def _groups(unexplained: Unexplained, assets: pd.DataFrame, window: slice) -> Moves:
    recent = unexplained[:, window]
    short = np.flatnonzero(recent.total(recent.kwh) < -recent.uncertainty)
    neighbours = neighbours_of(assets, short).assets
    row, rank = np.nonzero(neighbours != NOWHERE)
    pairs = _matched(unexplained, window, short[row], neighbours[row, rank])
    pairs = pairs.sort_values("misfit", kind="stable")
    best = pairs.drop_duplicates("asset").drop_duplicates("neighbour")
    filed_under, fed_by = best["asset"].to_numpy(), best["neighbour"].to_numpy()

    shortfall = -unexplained.kwh[filed_under]
    usual = ratio(np.nansum(shortfall, axis=1), unexplained.months[filed_under])[:, None]
    kwh = np.where(np.isnan(shortfall), usual, shortfall) * best[["match"]].to_numpy().clip(max=1)
    return Moves(np.full(len(best), None), filed_under, fed_by, kwh, np.zeros(len(best), bool))


def _matched(
    unexplained: Unexplained, window: slice, asset: Array, neighbour: Array
) -> pd.DataFrame:
    """The pairs in which the neighbour's loss is large enough, and moves as the shortfall does."""
    is_shared = unexplained.is_known[asset] & unexplained.is_known[neighbour]
    shortfall = np.where(is_shared, -unexplained.kwh[asset], 0)
    loss = np.where(is_shared, unexplained.kwh[neighbour], 0)
    months = is_shared.sum(axis=1)

    def mean(values: Array) -> Array:
        return ratio(np.where(is_shared, values, 0).sum(axis=1), months)

    def variance(values: Array) -> Array:
        return mean((values - mean(values)[:, None]) ** 2)

    noise = mean(unexplained.noise[asset] ** 2)
    left, apart = variance(loss - shortfall), variance(loss) + variance(shortfall)
    match = ratio(loss[:, window].sum(axis=1), shortfall[:, window].sum(axis=1))
    is_match = (match >= _LEAST_MATCH) & (left <= variance(loss) + 2 * noise)
    # Of several, the one that the shortfall explains best, in its movements and then in its size.
    floor = noise / np.maximum(months, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        misfit = months / 2 * np.log((left + floor) / (apart + floor)) + np.abs(np.log(match))
    pairs = pd.DataFrame({"asset": asset, "neighbour": neighbour, "match": match, "misfit": misfit})
    return pairs[is_match]

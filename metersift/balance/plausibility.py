"""How plausible an asset's unexplained months are, with and without a customer's bills.

They are plausible if they are steady, and if their level is about nothing or a loss.
"""

import numpy as np
from scipy.special import ndtr

from metersift.balance.residue import Residue
from metersift.common.arrays import Array, ratio

_CHUNK = 20_000
# Typical unexplained shares of an area's load: of a loss, and of a shortfall from other causes.
_USUAL_LOSS, _USUAL_SHORTFALL = 0.10, 0.03
_UNDERBILLED_ODDS = 0.05


class Plausibility:
    """Gains are in log-likelihood. An asset with no known months neither gains nor loses."""

    def __init__(self, residue: Residue) -> None:
        self._is_known, self._months = residue.is_known, residue.months
        self._kwh = np.nan_to_num(residue.kwh)
        months = np.maximum(self._months, 1)
        self._load = np.nan_to_num(residue.total(residue.load)).clip(1) / months
        self._noise = np.nan_to_num(residue.total(residue.noise**2)).clip(1)
        bias = np.nan_to_num(residue.total(residue.bias))
        self._error = np.sqrt(self._noise + bias**2) / months
        # A loss may follow the load through the seasons, so that much of its movement is no sign.
        swing = (residue.load - self._load[:, None]) * self._is_known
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

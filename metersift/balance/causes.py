"""The possible causes of an area's unexplained energy, and how likely each is, given the months.

A cause is a profile of kWh by month, times a weight. Each customer brings two:

- Unmarked: they have always hidden a share of their use, so the loss moves as their bills do.
  With a weight of -1, they are filed here and fed from elsewhere.
- Fall: they have taken what their bills lack since those fell.

The area brings connections on no account: steady, following its load, or new.
"""

from dataclasses import dataclass, replace

import numpy as np

from metersift.balance.inference import Mixture, Propagation
from metersift.balance.unexplained import Unexplained
from metersift.common.arrays import Array, ratio

# With no model: the odds of a theft that left no mark on the bills.
UNMARKED_ODDS = 0.03
_ROUNDS = 6
# For each kind of cause, three sizes of weight: (share of the cases, mean, standard deviation).
_UNMARKED_WEIGHTS = [(0.35, 0.45, 0.15), (0.4, 1.0, 0.3), (0.25, 2.5, 1.0)]
_FALL_WEIGHTS = [(0.15, 0.6, 0.2), (0.7, 1.0, 0.15), (0.15, 1.5, 0.4)]
_UNREGISTERED_WEIGHTS = [(0.5, 0.06, 0.03), (0.35, 0.2, 0.08), (0.15, 0.6, 0.4)]
# A weight's mixture starts with two spikes, for absent and misfiled. The sizes follow.
_SIZES = slice(2, None)
_AREA_CAUSES = 3
_UNREGISTERED_ODDS, _MISFILED_ODDS = 0.08, 0.02
# Theft clusters. An area's prior rate counts for as much as this many thieves found there.
_PRIOR_THIEVES = 2.0
# What no profile follows, as a share of the area's mean unexplained energy.
_UNMODELLED_SHARE = 0.06


@dataclass(frozen=True)
class SuspectGrid:
    """Areas × customers, padded with customers who use nothing. Some have an axis of months too.

    `use`, `before_fall` and `after_fall` are multiples of `usual_kwh`, the seasonal mean.
    """

    usual_kwh: Array
    use: Array
    prior: Array
    fall_months_ago: Array
    before_fall: Array
    after_fall: Array
    fall_odds: Array
    failed_meter_odds: Array


def attribute(unexplained: Unexplained, onset_months_ago: Array, suspects: SuspectGrid) -> Array:
    """Three matrices, areas × customers: the chance of theft, its kWh, and whether a fall shows it.

    Arrays of causes hold every customer's unmarked one, then their falls, then the area's.
    """
    unmarked = suspects.usual_kwh * suspects.use
    kinds = [unmarked, _fall(suspects), _unregistered(unexplained, onset_months_ago)]
    profiles = np.concatenate(kinds, axis=1)
    theft_odds, other_odds = _prior_odds(suspects)
    scale, bias = _errors(unexplained)
    observed = np.nan_to_num(unexplained.kwh - unexplained.doubtful / 2) * scale

    unit = _unit_mixture(suspects.prior.shape[1])
    propagation = Propagation(
        profiles * scale[:, None], observed, _at(unit, theft_odds + other_odds)
    )
    expected_thieves = (theft_odds / (1 + theft_odds)).sum(axis=1, keepdims=True)
    rate, roughness = np.ones((len(observed), 1), np.float32), np.ones((len(observed), 1, 1))
    for _ in range(_ROUNDS):
        odds = theft_odds * rate + other_odds
        posterior = propagation.step(_at(unit, odds), roughness * np.eye(scale.shape[1]) + bias)
        present = posterior.mass[_SIZES].sum(axis=0)
        chance = present * theft_odds * rate / odds
        found_thieves = chance.sum(axis=1, keepdims=True)
        rate = (_PRIOR_THIEVES + found_thieves) / (_PRIOR_THIEVES + expected_thieves)
        roughness = np.maximum(roughness * np.sqrt(posterior.misfit)[:, None, None], 1)

    weight = (posterior.mass * posterior.mean)[_SIZES].sum(axis=0) / present
    return _by_customer(chance, weight.clip(0) * profiles.sum(axis=2))


def _by_customer(chance: Array, kwh: Array) -> Array:
    unmarked, fall = np.hsplit(chance[:, :-_AREA_CAUSES].astype(float), 2)
    unmarked_kwh, fall_kwh = np.hsplit(kwh[:, :-_AREA_CAUSES], 2)
    mean_kwh = ratio(unmarked * unmarked_kwh + fall * fall_kwh, unmarked + fall)
    return np.array([1 - (1 - unmarked) * (1 - fall), mean_kwh, fall > unmarked])


def _fall(suspects: SuspectGrid) -> Array:
    """Halfway between hiding a fixed share of a varying use, and a varying share of a fixed one."""
    use = suspects.use
    before, after = suspects.before_fall[..., None], suspects.after_fall[..., None]
    # The small addition makes it flat for a meter that records next to nothing.
    movement = (use + before / 20) / (after + before / 20).clip(1e-6)
    hidden = ((before - after) * movement + (before - use)).clip(0) / 2
    has_fallen = _months_ago(use.shape[2]) <= suspects.fall_months_ago[..., None]
    return suspects.usual_kwh * hidden * has_fallen


def _unregistered(unexplained: Unexplained, onset_months_ago: Array) -> Array:
    mean_load = ratio(unexplained.total(unexplained.load), unexplained.months)[:, None]
    steady = np.broadcast_to(mean_load, unexplained.load.shape)
    has_begun = _months_ago(steady.shape[1]) <= onset_months_ago[:, None]
    return np.stack([steady, unexplained.load, steady * has_begun], axis=1)


def _months_ago(months: int) -> Array:
    return np.arange(months, 0, -1)


def _prior_odds(suspects: SuspectGrid) -> tuple[Array, Array]:
    """The odds of each cause as a customer's theft, and as anything else.

    A customer's prior is split between their two causes as their bills suggest.
    """
    marked = suspects.fall_odds + UNMARKED_ODDS / 20
    by_fall = marked / (marked + UNMARKED_ODDS)
    unmarked, fall = ((1 - suspects.prior) ** -share - 1 for share in (1 - by_fall, by_fall))
    area = np.ones((len(fall), _AREA_CAUSES))
    theft = np.hstack([unmarked, fall, 0 * area])
    other = np.hstack([0 * unmarked, suspects.failed_meter_odds, _UNREGISTERED_ODDS * area])
    return theft.astype(np.float32), other.astype(np.float32)


def _errors(unexplained: Unexplained) -> tuple[Array, Array]:
    """A scale that gives each month a noise of 1, and the covariance of the lasting errors."""
    unmodelled = _UNMODELLED_SHARE * ratio(
        unexplained.total(np.abs(unexplained.kwh)), unexplained.months
    )
    scale = unexplained.is_known / np.sqrt(unexplained.noise**2 + unmodelled[:, None] ** 2 + 1)
    lasting = np.stack([unexplained.bias, unexplained.doubtful / 2], axis=1) * scale[:, None]
    return scale, lasting.mT @ lasting


def _unit_mixture(customers: int) -> Mixture:
    """Every cause's mixture, at even odds of being present."""
    absent, misfiled, never = (1, 0, 0), (_MISFILED_ODDS, -1, 0), (0, 0, 0)
    kinds = [
        [absent, misfiled, *_UNMARKED_WEIGHTS],
        [absent, never, *_FALL_WEIGHTS],
        [absent, never, *_UNREGISTERED_WEIGHTS],
    ]
    causes = np.array(kinds, np.float32).repeat([customers, customers, _AREA_CAUSES], axis=0)
    mass, mean, deviation = np.ascontiguousarray(causes.T[:, :, None])
    return Mixture(mass, mean, deviation**2)


def _at(unit: Mixture, odds: Array) -> Mixture:
    mass = unit.mass.repeat(len(odds), axis=1)
    mass[_SIZES] *= odds
    return replace(unit, mass=mass)

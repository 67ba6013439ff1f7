"""The possible causes of an area's unexplained energy, and how likely each is, given the months.

A cause is a profile of kWh by month, times a weight. Each customer brings three:

- unmarked: they have always hidden a share of their use, so the loss moves as their bills do.
  With a weight of -1, they are filed here and fed from elsewhere.
- step: they have hidden a share since their bills fell.
- shortfall: they still use what they did before the fall, whatever each bill says.

The area brings connections on no account: steady, following its load, or new.
"""

from dataclasses import dataclass

import numpy as np

from metersift.balance.claims import UNMARKED_ODDS
from metersift.balance.inference import Mixture, Propagation
from metersift.balance.residue import Residue
from metersift.common.arrays import Array, ratio

_ROUNDS = 10
UNMARKED, STEP, SHORTFALL = range(3)
# For each kind of cause, three sizes of weight: (share of the cases, mean, standard deviation).
_HIDDEN_SHARE = [(0.35, 0.45, 0.15), (0.4, 1.0, 0.3), (0.25, 2.5, 1.0)]
_AS_THE_FALL = [(0.15, 0.6, 0.2), (0.7, 1.0, 0.15), (0.15, 1.5, 0.4)]
_SHARE_OF_LOAD = [(0.5, 0.06, 0.03), (0.35, 0.2, 0.08), (0.15, 0.6, 0.4)]
_CUSTOMER_WEIGHTS = np.array([_HIDDEN_SHARE, _AS_THE_FALL, _AS_THE_FALL])
_UNREGISTERED_CHANCE = 0.08
_MISFILED_CHANCE = 0.02
# Theft clusters. An area's prior rate counts for as much as this many thieves found there.
_PRIOR_THIEVES = 2.0
# What no profile follows, as a share of the area's mean unexplained energy.
_UNMODELLED_SHARE = 0.06


@dataclass(frozen=True)
class Suspects:
    """Areas × customers, padded with customers who use nothing. `use` also has an axis of months.

    `use`, `before` and `after` are multiples of `usual_kwh`, which follows the season.
    """

    prior: Array
    usual_kwh: Array
    use: Array
    fall_months_ago: Array
    before: Array
    after: Array
    fall_odds: Array
    failed_meter_odds: Array


@dataclass(frozen=True)
class Attribution:
    """For each suspect: the chance that they steal, and their kWh in the window if they do."""

    chance: Array
    kwh: Array
    is_by_fall: Array


def attribute(residue: Residue, onset_months_ago: Array, suspects: Suspects) -> Attribution:
    customers = suspects.prior.shape[1]
    own_profiles = _customer_profiles(suspects)
    profiles = np.concatenate([*own_profiles, _area_profiles(residue, onset_months_ago)], axis=1)
    theft, innocent = _priors(suspects)
    scale, noise, bias = _errors(residue, suspects)
    observed = np.nan_to_num(residue.kwh - residue.doubtful / 2) * scale

    prior = _mixture(theft + innocent)
    expected_thieves = _chance(theft.sum(axis=0)).sum(axis=1)
    propagation = Propagation(profiles * scale[:, None], observed, prior)
    rate, roughness = np.ones((2, len(observed)))
    for _ in range(_ROUNDS):
        lossy = theft * rate[:, None] + innocent
        posterior = propagation.step(_mixture(lossy), roughness[:, None, None] * noise + bias)
        present = _by_customer(posterior.mass[2:], customers)
        chance = present.sum(axis=0) * (1 - innocent / lossy)
        rate = (_PRIOR_THIEVES + chance.sum(axis=(0, 2))) / (_PRIOR_THIEVES + expected_thieves)
        roughness = np.maximum(roughness * np.sqrt(posterior.misfit), 1)

    weight = (present * _by_customer(posterior.mean[2:], customers)).sum(axis=0) / present.sum(
        axis=0
    )
    odds = chance / (1 - chance).clip(1e-6)
    total_odds = odds.sum(axis=0)
    kwh = (odds * weight.clip(0) * own_profiles.sum(axis=3)).sum(axis=0) / total_odds
    return Attribution(total_odds / (1 + total_odds), kwh, odds[UNMARKED] < total_odds / 2)


def _customer_profiles(suspects: Suspects) -> Array:
    use, before, after = suspects.use, suspects.before[..., None], suspects.after[..., None]
    has_fallen = np.arange(use.shape[2], 0, -1) <= suspects.fall_months_ago[..., None]
    # The small addition makes the step flat for a meter that records next to nothing.
    movement = (use + before / 20) / (after + before / 20).clip(1e-6)
    step = (before - after).clip(0) * movement
    return suspects.usual_kwh * np.array(
        [use, step * has_fallen, (before - use).clip(0) * has_fallen]
    )


def _area_profiles(residue: Residue, onset_months_ago: Array) -> Array:
    mean_load = ratio(residue.total(residue.load), residue.months)[:, None]
    steady = np.broadcast_to(mean_load, residue.load.shape)
    has_begun = np.arange(steady.shape[1], 0, -1) <= onset_months_ago[:, None]
    return np.stack([steady, residue.load, steady * has_begun], axis=1)


def _priors(suspects: Suspects) -> tuple[Array, Array]:
    """The odds of each customer's three causes: as theft, and as a failed meter."""
    marked = suspects.fall_odds + UNMARKED_ODDS / 20
    share = marked / (marked + UNMARKED_ODDS)
    odds = suspects.prior / (1 - suspects.prior) * np.array([1 - share, share / 2, share / 2])
    return odds, suspects.failed_meter_odds * np.array([0, 0.5, 0.5])[:, None, None]


def _errors(residue: Residue, suspects: Suspects) -> tuple[Array, Array, Array]:
    """A scale that gives each month a noise of 1, and the covariances of noise and of bias."""
    unmodelled = _UNMODELLED_SHARE * ratio(residue.total(np.abs(residue.kwh)), residue.months)
    noise = np.sqrt(residue.noise**2 + unmodelled[:, None] ** 2 + 1)
    scale = residue.is_known / noise
    lasting = np.stack([residue.bias, residue.doubtful / 2], axis=1) * scale[:, None]
    return scale, np.eye(scale.shape[1])[None], lasting.mT @ lasting


def _mixture(lossy: Array) -> Mixture:
    """Components: absent, misfiled, and the three sizes. Causes: the customers', then the area's."""
    kinds, areas, customers = lossy.shape
    present = np.hstack(
        [*(lossy / (1 + lossy.sum(axis=0))), np.full((areas, kinds), _UNREGISTERED_CHANCE)]
    )
    weights = np.concatenate(
        [_CUSTOMER_WEIGHTS.repeat(customers, axis=0), [_SHARE_OF_LOAD] * kinds]
    )
    share, mean, deviation = weights.T[:, :, None]
    misfiled = _MISFILED_CHANCE * (np.arange(present.shape[1]) < customers) * (1 - present)
    spike = np.zeros((1, *mean.shape[1:]))
    return Mixture(
        mass=np.concatenate([[1 - present - misfiled, misfiled], share * present]),
        mean=np.concatenate([spike, spike - 1, mean]),
        variance=np.concatenate([spike, spike, deviation**2]),
    )


def _chance(odds: Array) -> Array:
    return odds / (1 + odds)


def _by_customer(values: Array, customers: int) -> Array:
    """Components × areas × causes, to components × kinds of cause × areas × customers."""
    components, areas, _ = values.shape
    return values[..., : 3 * customers].reshape(components, areas, 3, customers).swapaxes(1, 2)

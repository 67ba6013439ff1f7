"""The possible causes of an area's unexplained energy, and how likely each is, given the months.

A cause is a profile of kWh by month, times a weight. Each customer brings three:

- Unmarked: they have always hidden a share of their use, so the loss moves as their bills do.
  With a weight of -1, they are filed here and fed from elsewhere.
- Fall: they have taken what their bills lack since those fell.
- Bypass: they feed a steady load past the meter, which looks just like a connection on no account.

The area brings connections on no account: steady, following its load, or steady between the
months in which its loss began and ended. A visit that found nothing makes a cause less likely.
"""

from dataclasses import dataclass

import numpy as np

from metersift.balance.inference import Prior, posterior
from metersift.balance.network import Arrays
from metersift.balance.unexplained import Unexplained
from metersift.common.arrays import Array, ratio

# With no model: the odds of a theft that left no mark on the bills.
UNMARKED_ODDS = 0.03
# For each kind of cause, three sizes of weight: (share of the cases, mean, standard deviation).
_UNMARKED_WEIGHTS = [(0.35, 0.45, 0.15), (0.4, 1.1, 0.4), (0.25, 2.8, 1.3)]
_FALL_WEIGHTS = [(0.15, 0.6, 0.2), (0.7, 1.0, 0.15), (0.15, 1.5, 0.4)]
_BYPASS_WEIGHTS = [(0.5, 0.4, 0.2), (0.35, 1.2, 0.5), (0.15, 3.0, 1.3)]
_UNREGISTERED_WEIGHTS = [(0.45, 0.07, 0.035), (0.48, 0.2, 0.07), (0.07, 0.6, 0.35)]
# A weight's mixture starts with two spikes, for absent and misfiled. The sizes follow.
_SIZES = slice(2, None)
_AREA_CAUSES = 3
_UNREGISTERED_ODDS, _MISFILED_ODDS = 0.04, 0.02
# The share of a customer's chance of theft that goes to a bypass.
_BYPASS_SHARE = 0.15
# The chances that a visit misses a theft or a failed meter, and a patrol a connection.
_MISSED_BY_A_VISIT, _MISSED_BY_A_PATROL = 0.12, 0.3
# An area's scenarios pair one of each list, as (chance, value). Theft clusters, so all its
# customers' odds have a factor. And what no profile follows is a share of its mean loss.
_CLUSTERING = [(0.68, 0.6), (0.24, 2), (0.08, 9)]
_ROUGHNESS = [(0.6, 0.05), (0.28, 0.17), (0.12, 0.5)]


@dataclass(frozen=True)
class SuspectGrid:
    """Areas × customers, padded with customers who use nothing. Some have an axis of months too.

    `use`, `before_fall` and `after_fall` are multiples of `usual_kwh`, the seasonal mean.
    `clean_months_ago` is NaN where no visit found nothing.
    """

    usual_kwh: Array
    use: Array
    prior: Array
    fall_months_ago: Array
    before_fall: Array
    after_fall: Array
    fall_odds: Array
    failed_meter_odds: Array
    clean_months_ago: Array
    is_caught: Array


@dataclass(frozen=True)
class AreaFacts(Arrays):
    """Each area's first and last month of loss, or NaN, and whether a patrol found nothing."""

    began_months_ago: Array
    ended_months_ago: Array
    is_patrolled: Array


@dataclass(frozen=True)
class Attribution:
    """Who took some areas' unexplained energy.

    Attributes:
        suspects: Three matrices, areas × customers: the chance of theft; if it is theft, its kWh
            in the area's known months; and whether a fall shows it.
        caught_kwh: Areas × months, what those who were caught took.
        no_account_chance: Areas × 2, the least and the most chance that most of the rest went
            through connections on no account.
    """

    suspects: Array
    caught_kwh: Array
    no_account_chance: Array


def attribute(unexplained: Unexplained, facts: AreaFacts, suspects: SuspectGrid) -> Attribution:
    """Weighs every cause against the areas' months.

    Arrays of causes hold the area's, then every customer's unmarked one, fall and bypass.
    """
    is_running = _is_running(facts, unexplained.kwh.shape[1])
    unmarked = suspects.usual_kwh * suspects.use
    bypass = (suspects.usual_kwh > 0) * suspects.usual_kwh.mean(axis=2, keepdims=True)
    kinds = [_unregistered(unexplained, is_running), unmarked, _fall(suspects)]
    profiles = np.concatenate([*kinds, bypass * is_running[:, None]], axis=1)
    theft_odds, other_odds = _prior_odds(suspects)
    unfound = _unfound(suspects, facts)
    scale = unexplained.is_known / np.sqrt(unexplained.noise**2 + 1)
    observed = np.nan_to_num(unexplained.kwh - unexplained.doubtful / 2) * scale
    prior = _prior(unexplained, scale, theft_odds, other_odds, unfound)
    found = posterior(profiles * scale[:, None], observed, prior, first=_AREA_CAUSES)

    kwh = np.matvec(profiles, unexplained.is_known)
    present = found.mass[..., _SIZES].sum(axis=2)
    weight = (np.vecdot(found.mass[..., _SIZES], found.mean[..., _SIZES]) / present).clip(0)
    is_caught = np.pad(np.tile(suspects.is_caught, 3), [(0, 0), (_AREA_CAUSES, 0)])
    taken = (found.weights * (kwh * (1 - is_caught))[:, None]).clip(0)
    is_mostly = taken[..., :_AREA_CAUSES].sum(axis=2) > taken[..., _AREA_CAUSES:].sum(axis=2)
    # A loss that jumps about is no sign of a connection: it only fits nothing else.
    is_smooth = found.scenario % len(_ROUGHNESS) == 0
    return Attribution(
        _by_customer(present * theft_odds / (theft_odds + other_odds), weight * kwh),
        np.vecmat(is_caught * np.vecmat(found.chance, found.weights).clip(0), profiles),
        np.vecmat(found.chance, np.stack([is_mostly & is_smooth, is_mostly], axis=2)),
    )


def _by_customer(chance: Array, kwh: Array) -> Array:
    """`Attribution.suspects`, from the chance and the kWh of each cause."""
    chance, kwh = (np.array(np.hsplit(each[:, _AREA_CAUSES:], 3)) for each in (chance, kwh))
    mean_kwh = ratio((chance * kwh).sum(axis=0), chance.sum(axis=0))
    return np.array([1 - (1 - chance).prod(axis=0), mean_kwh, chance.argmax(axis=0) == 1])


def _fall(suspects: SuspectGrid) -> Array:
    """Halfway between hiding a fixed share of a varying use, and a varying share of a fixed one."""
    use = suspects.use
    before, after = suspects.before_fall[..., None], suspects.after_fall[..., None]
    # The small addition makes it flat for a meter that records next to nothing.
    movement = (use + before / 20) / (after + before / 20).clip(1e-6)
    hidden = ((before - after) * movement + (before - use)).clip(0) / 2
    has_fallen = _months_ago(use.shape[2]) <= suspects.fall_months_ago[..., None]
    return suspects.usual_kwh * hidden * has_fallen


def _unregistered(unexplained: Unexplained, is_running: Array) -> Array:
    """In multiples of the honest load. The whole load holds the loss, and so would fit any."""
    honest = (unexplained.load - np.nan_to_num(unexplained.kwh)).clip(0)
    steady = np.broadcast_to(
        ratio(unexplained.total(honest), unexplained.months)[:, None], honest.shape
    )
    return np.stack([steady, honest, steady * is_running], axis=1)


def _is_running(facts: AreaFacts, months: int) -> Array:
    """Areas × months: all but those before a loss's known start and after its known end."""
    ago = _months_ago(months)
    return ~(ago > facts.began_months_ago[:, None]) & ~(ago < facts.ended_months_ago[:, None])


def _months_ago(months: int) -> Array:
    return np.arange(months, 0, -1)


def _prior_odds(suspects: SuspectGrid) -> tuple[Array, Array]:
    """The odds of each cause as a customer's theft, and as anything else.

    A customer's prior is split between their causes as their bills suggest.
    """
    marked = suspects.fall_odds + UNMARKED_ODDS / 20
    by_fall = marked / (marked + UNMARKED_ODDS)
    shares = (1 - _BYPASS_SHARE) * (1 - by_fall), by_fall, _BYPASS_SHARE * (1 - by_fall)
    unmarked, fall, bypass = ((1 - suspects.prior) ** -share - 1 for share in shares)
    area = np.ones((len(fall), _AREA_CAUSES))
    other = [_UNREGISTERED_ODDS * area, 0 * unmarked, suspects.failed_meter_odds, 0 * bypass]
    return np.hstack([0 * area, unmarked, fall, bypass]), np.hstack(other)


def _unfound(suspects: SuspectGrid, facts: AreaFacts) -> Array:
    """The chance that each cause, if it is present, would have gone unfound by the visits made."""
    clean = np.where(suspects.is_caught, np.nan, suspects.clean_months_ago)
    by_any = np.where(np.isnan(clean), 1, _MISSED_BY_A_VISIT)
    since_the_fall = np.where(clean <= suspects.fall_months_ago, _MISSED_BY_A_VISIT, 1)
    area = np.where(facts.is_patrolled, _MISSED_BY_A_PATROL, 1)[:, None].repeat(_AREA_CAUSES, 1)
    return np.hstack([area, by_any, since_the_fall, by_any])


def _prior(
    unexplained: Unexplained, scale: Array, theft_odds: Array, other_odds: Array, unfound: Array
) -> Prior:
    """`scale` gives each month's own errors a size of 1."""
    scenarios = np.array(
        [(p * q, rate, rough) for p, rate in _CLUSTERING for q, rough in _ROUGHNESS]
    )
    chance, rate, roughness = scenarios.T[..., None]

    absent, misfiled, never = (1, 0, 0), (_MISFILED_ODDS, -1, 0), (0, 0, 0)
    kinds = [
        [absent, never, *_UNREGISTERED_WEIGHTS],
        [absent, misfiled, *_UNMARKED_WEIGHTS],
        [absent, never, *_FALL_WEIGHTS],
        [absent, never, *_BYPASS_WEIGHTS],
    ]
    customers = (theft_odds.shape[1] - _AREA_CAUSES) // 3
    causes = np.array(kinds).repeat([_AREA_CAUSES, customers, customers, customers], axis=0)
    share, mean, deviation = np.moveaxis(causes, 2, 0)
    odds = theft_odds[:, None] * rate + other_odds[:, None]
    # Visits that found nothing speak against their own causes, and against a cluster of thieves.
    log_chance = np.log(chance.T) + (np.log1p(odds * unfound[:, None]) - np.log1p(odds)).sum(axis=2)
    odds *= unfound[:, None]
    mass = share * np.where(np.arange(share.shape[1]) < _SIZES.start, 1, odds[..., None])

    mean_loss = ratio(unexplained.total(np.abs(unexplained.kwh)), unexplained.months)[:, None]
    monthly = 1 + (roughness * (mean_loss * scale)[:, None]) ** 2
    lasting = np.stack([unexplained.bias, unexplained.doubtful / 2], axis=1) * scale[:, None]
    noise = monthly[..., None] * np.eye(scale.shape[1]) + (lasting.mT @ lasting)[:, None]
    return Prior(log_chance, mass / mass.sum(axis=3, keepdims=True), mean, deviation**2, noise)

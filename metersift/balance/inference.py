"""Which of many possible causes add up to a series: sparse regression by beam search.

    observed = the sum of weight[k] * profile[k], plus Gaussian noise

Each weight is drawn from a mixture of Gaussians, one of which is a spike at zero: that cause is
absent. At first, one Gaussian stands in for each mixture. The causes that could matter most are
then decided in turn, and the likeliest *stories* are kept. Given a story, all is Gaussian,
so its causes add up to the series, and causes that fit equally share the credit between stories.

The first axis of every array is a batch of separate problems. Components come last.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from metersift.common.arrays import Array

_DECIDED, _STORIES = 12, 16
_TINY = 1e-9


@dataclass(frozen=True)
class Prior:
    """The weights' mixtures and the noise, in each of a few scenarios.

    Attributes:
        log_chance: Problems × scenarios, up to a constant.
        mass: Problems × scenarios × causes × components.
        mean: Causes × components, as is `variance`.
        noise: Problems × scenarios × months × months, a covariance.
    """

    log_chance: Array
    mass: Array
    mean: Array
    variance: Array
    noise: Array


@dataclass(frozen=True)
class Posterior:
    """The stories, as problems × stories: each one's `chance`, `scenario` and causes' `weights`.

    Over them all, `mass` and `mean` are problems × causes × components.
    """

    chance: Array
    scenario: Array
    weights: Array
    mass: Array
    mean: Array


@dataclass(frozen=True)
class _Stories:
    """Problems × stories. `mean` and `variance` are each weight's, before the data are seen."""

    log_chance: Array
    scenario: Array
    mean: Array
    variance: Array
    left: Array
    precision: Array


def posterior(profiles: Array, observed: Array, prior: Prior, first: int) -> Posterior:
    """`profiles` is problems × causes × months. The `first` few causes are always decided."""
    stories = _undecided(profiles, observed, prior)
    reach = stories.variance[:, 0] * np.vecdot(profiles, profiles)
    reach[:, :first] = np.inf
    for cause in np.argsort(-reach, axis=1, kind="stable").T[:_DECIDED]:
        stories = _decided(stories, cause, profiles, prior)
    return _summed_up(stories, profiles, prior)


def _undecided(profiles: Array, observed: Array, prior: Prior) -> _Stories:
    """A story for each scenario."""
    mean = np.vecdot(prior.mass, prior.mean)
    variance = np.vecdot(prior.mass, prior.variance + prior.mean**2) - mean**2
    covariance = prior.noise + (profiles[:, None] * variance[..., None]).mT @ profiles[:, None]
    precision, left = np.linalg.inv(covariance), observed[:, None] - mean @ profiles
    surprise = np.linalg.slogdet(covariance)[1] + np.vecdot(left, np.matvec(precision, left))
    scenario = np.indices(surprise.shape)[1]
    return _Stories(prior.log_chance - surprise / 2, scenario, mean, variance, left, precision)


def _decided(stories: _Stories, cause: Array, profiles: Array, prior: Prior) -> _Stories:
    """Each story goes on with each component of one cause: a change of rank 1 in its covariance."""
    problem = np.arange(len(cause))
    profile, rows = profiles[problem, cause][:, None], problem[:, None]
    direction = np.matvec(stories.precision, profile)
    sharpness, pull = (np.vecdot(direction, each)[..., None] for each in (profile, stories.left))
    shift = prior.mean[cause, None] - stories.mean[problem, :, cause, None]
    widening = prior.variance[cause, None] - stories.variance[problem, :, cause, None]
    growth = np.maximum(1 + widening * sharpness, _TINY**2)
    surprise = np.log(growth) + shift * (shift * sharpness - 2 * pull)
    surprise -= widening * (pull - shift * sharpness) ** 2 / growth
    with np.errstate(divide="ignore"):
        log_mass = np.log(prior.mass[rows, stories.scenario, cause[:, None]])
    log_chance = stories.log_chance[..., None] + log_mass - surprise / 2

    best = np.argsort(-log_chance.reshape(len(cause), -1), axis=1, kind="stable")[:, :_STORIES]
    story, component = np.divmod(best, log_chance.shape[2])
    kept, chosen = (rows, story), (rows, story, component)
    mean, variance, direction = stories.mean[kept], stories.variance[kept], direction[kept]
    mean[problem, :, cause] = prior.mean[cause[:, None], component]
    variance[problem, :, cause] = prior.variance[cause[:, None], component]
    change = (widening / growth)[chosen][..., None] * direction
    left = stories.left[kept] - shift[chosen][..., None] * profile
    precision = stories.precision[kept] - change[..., None] * direction[..., None, :]
    return _Stories(log_chance[chosen], stories.scenario[kept], mean, variance, left, precision)


def _summed_up(stories: _Stories, profiles: Array, prior: Prior) -> Posterior:
    """Each weight's mixture is set against what the data say of it, given the rest of a story."""
    chance = softmax(stories.log_chance, axis=1)
    pull = np.matvec(stories.precision, stories.left) @ profiles.mT
    with np.errstate(divide="ignore"):
        log_mass = np.log(prior.mass)
    mass, moment = np.zeros((2, *log_mass[:, 0].shape))
    # One at a time, since a feeder may have a great many causes.
    for story in range(chance.shape[1]):
        sharpness = np.vecdot(profiles @ stories.precision[:, story], profiles) + _TINY
        seen = stories.mean[:, story] + pull[:, story] / sharpness
        seen_variance = np.maximum(1 / sharpness - stories.variance[:, story], _TINY)
        gap, spread = seen[..., None] - prior.mean, seen_variance[..., None] + prior.variance
        expected = log_mass[np.arange(len(chance)), stories.scenario[:, story]]
        own = softmax(expected - (gap**2 / spread + np.log(spread)) / 2, axis=2)
        own = own * chance[:, story, None, None] + _TINY**2
        mass += own
        moment += own * (prior.mean + prior.variance / spread * gap)
    weights = stories.mean + stories.variance * pull
    return Posterior(chance, stories.scenario, weights, mass, moment / mass)

"""Which of many possible causes add up to a series: sparse regression by expectation propagation.

    observed = the sum of weight[k] * profile[k], plus Gaussian noise

Each weight is drawn from a mixture of Gaussians, one of which is a spike at zero: that cause is
absent. Each round stands a Gaussian in for every weight, asks what the data say of one weight given
all the others, and matches its Gaussian to the answer (Minka's expectation propagation). So causes
that fit equally share the credit, and one that explains the series clears the rest.

The first axis of every array is a batch of separate problems. A round costs causes × months².
"""

from dataclasses import dataclass

import numpy as np

from metersift.common.arrays import Array

_DAMPING = 0.6
_TINY = 1e-9
_MOST_SURPRISE = 60
# A stand-in Gaussian is never wider than this many times the prior of a cause that is present.
_WIDEST = 4


@dataclass(frozen=True)
class Mixture:
    """Each weight's prior, as components × problems × causes. The masses need not add up to 1."""

    mass: Array
    mean: Array
    variance: Array


@dataclass(frozen=True)
class Posterior:
    """Each component's probability and mean. `misfit` is about 1 where the noise is as given."""

    mass: Array
    mean: Array
    misfit: Array


class Propagation:
    """`profiles` is problems × causes × months, and `observed` problems × months.

    The linear algebra needs double precision. The mixtures, which take most of the time, do not.
    """

    def __init__(self, profiles: Array, observed: Array, prior: Mixture) -> None:
        self._profiles, self._observed = profiles, observed
        moments = _moments(prior.mass / prior.mass.sum(axis=0), prior.mean, prior.variance)
        self._mean, self._variance = np.array(moments, float)
        self._widest = _WIDEST * (prior.variance + prior.mean**2).max(axis=0)

    def step(self, prior: Mixture, noise: Array) -> Posterior:
        """One round. `noise` is a covariance of months, and may change from round to round."""
        seen, seen_variance, misfit = self._evidence(noise)
        spread = prior.variance + seen_variance.astype(np.float32)
        gap = seen.astype(np.float32) - prior.mean
        surprise = gap**2 / spread
        surprise = np.minimum(surprise - surprise.min(axis=0), _MOST_SURPRISE)
        mass = prior.mass * np.exp(-surprise / 2) / np.sqrt(spread)
        mass /= mass.sum(axis=0)
        trust = prior.variance / spread
        mean = prior.mean + trust * gap
        variance = prior.variance * (1 - trust)
        self._match(*_moments(mass, mean, variance), seen, seen_variance)
        return Posterior(mass, mean, misfit)

    def _evidence(self, noise: Array) -> tuple[Array, Array, Array]:
        """Each weight as the data and all the other weights put it, and the variance of that."""
        profiles = self._profiles
        covariance = noise + (profiles * self._variance[..., None]).mT @ profiles
        precision = np.linalg.inv(covariance)
        left = self._observed - np.vecmat(self._mean, profiles)
        pull = np.matvec(precision, left)
        sharpness = np.einsum("bkt,bkt->bk", profiles @ precision, profiles) + _TINY
        seen = self._mean + np.matvec(profiles, pull) / sharpness
        seen_variance = np.maximum(1 / sharpness - self._variance, _TINY)
        misfit = np.vecdot(pull, np.matvec(noise, pull)) / np.einsum("bst,bst->b", precision, noise)
        return seen, seen_variance, misfit

    def _match(self, mean: Array, variance: Array, seen: Array, seen_variance: Array) -> None:
        """Move each stand-in to the Gaussian that, with the evidence, has these moments."""
        precision = np.maximum(1 / (variance + _TINY) - 1 / seen_variance, 1 / self._widest)
        matched_mean = mean + (mean - seen) / (precision * seen_variance)
        self._mean += _DAMPING * (matched_mean - self._mean)
        self._variance += _DAMPING * (1 / precision - self._variance)


def _moments(mass: Array, mean: Array, variance: Array) -> tuple[Array, Array]:
    overall = (mass * mean).sum(axis=0)
    return overall, (mass * (variance + (mean - overall) ** 2)).sum(axis=0)

"""Figures with 95 % intervals from resampling customers, and who won a comparison."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from metersift.common.arrays import Array
from metersift.evaluation.metrics import RESAMPLES, Ranking


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    @property
    def is_beyond_noise(self) -> bool:
        """For a difference: whether its interval leaves out zero."""
        return self.low > 0 or self.high < 0


@dataclass(frozen=True)
class Contest:
    """`lead` is the ROC AUC of `first` less that of `second`, on the same rows."""

    first: str
    second: str
    lead: Estimate


def row_weights(ids: pd.Series, seed: int, resamples: int = RESAMPLES) -> Iterator[Array]:
    """How often each row counts: once in the data as they are, and then in each resample.

    Customers are drawn, not rows, since one customer's visits are not independent.
    """
    customer, known = pd.factorize(ids)
    rng = np.random.default_rng(seed)
    yield np.ones(len(ids))
    for _ in range(resamples):
        drawn = rng.integers(len(known), size=len(known))
        yield np.bincount(drawn, minlength=len(known))[customer]


def estimate_of(values: ArrayLike) -> Estimate | None:
    """From a figure's value under each of `row_weights`. None where it is not defined."""
    value, *resampled = np.asarray(values, float)
    if np.isnan(value) or np.isnan(resampled).all():
        return None
    low, high = np.nanpercentile(resampled, [2.5, 97.5])
    return Estimate(float(value), float(low), float(high))


def contest(
    first: str, second: str, scores: Mapping[str, Array], visits: pd.DataFrame, seed: int
) -> Contest | None:
    """Both are judged on the same resamples, so luck that they share cancels out."""
    is_fraud = (visits["outcome"] == "fraud").to_numpy()
    ahead, behind = Ranking(is_fraud, scores[first]), Ranking(is_fraud, scores[second])
    lead = estimate_of(
        [
            ahead.metrics(weight)["roc_auc"] - behind.metrics(weight)["roc_auc"]
            for weight in row_weights(visits["customer_id"], seed)
        ]
    )
    return Contest(first, second, lead) if lead else None

"""A ranking for a utility with no inspection outcomes yet. It gives no probabilities."""

from typing import Self

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, ratio
from metersift.features import columns
from metersift.features.falls import falls_in
from metersift.features.inputs import InputSpec
from metersift.features.series import Aligned, aligned
from metersift.modelling.model import TheftModel, typical_values, usual_ranges

SAMPLE_CUSTOMERS = 4000
# A fall counts in full once it has lasted this long.
_LASTING_MONTHS = 3
_RECENT_MONTHS = 6
# The odds of the lowest and least steady use. Its signs are weak, so any clean fall outranks it.
_OLD_THEFT_ODDS = 0.15
# A fall in a home that exports is nearly always its solar panels.
_SOLAR_WEIGHT = 0.1


class Suspicion:
    """A score from 0 to 1, from the odds of two kinds of theft.

    One that began lately shows as a clean, partial and lasting fall. One that is older than the
    bills shows only as use that is low and unsteady beside similar customers'.
    """

    def fit(self, inputs: pd.DataFrame) -> Self:
        self.references_ = [np.sort(sign) for sign in _signs_of_old_theft(aligned(inputs))]
        return self

    def decision_function(self, inputs: pd.DataFrame) -> Array:
        series = aligned(inputs)
        lowness, unsteadiness = map(_percentile, _signs_of_old_theft(series), self.references_)
        old_theft = _OLD_THEFT_ODDS * (lowness + unsteadiness) / 2

        falls = falls_in(net_of_season(series))
        lasting = np.minimum(falls.months_ago / _LASTING_MONTHS, 1)
        # A fall to far below the peers' level says more than a fall to it.
        new_theft = falls.theft_odds * lasting * (0.5 + lowness)
        odds = old_theft + new_theft * np.where(exports(inputs), _SOLAR_WEIGHT, 1)
        return np.asarray(odds / (1 + odds))


def exports(inputs: pd.DataFrame) -> Array:
    return inputs[columns.EVENTS + "exports_last_year"].to_numpy() > 0


def _signs_of_old_theft(series: Aligned) -> list[Array]:
    """How far recent use is under the peers', and how much that distance varies."""
    gap = columns.log_use(series.peer_use) - columns.log_use(series.use)
    return [gap[-_RECENT_MONTHS:].mean(axis=0), gap.std(axis=0)]


def _percentile(values: Array, reference: Array) -> Array:
    return np.interp(values, reference, np.linspace(0, 1, len(reference)))


def net_of_season(series: Aligned) -> Array:
    """Customers by months: use over the peers', as a multiple of its mean. NaN where unread."""
    relative = np.where(series.is_known, series.use / series.peer_use.clip(1e-6), 0)
    mean = ratio(relative.sum(axis=0), series.is_known.sum(axis=0))
    return np.where(series.is_known, ratio(relative, mean), np.nan).T


def day_one_model(sample: pd.DataFrame, spec: InputSpec) -> TheftModel:
    ranker = Suspicion().fit(sample)
    return TheftModel(ranker, spec, typical_values(sample), usual_range=usual_ranges(sample))

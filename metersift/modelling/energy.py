"""The kWh that a visit would recover if it found theft."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.svm import SVR

from metersift.common.arrays import Array
from metersift.features import columns
from metersift.features.series import aligned
from metersift.svm.kernels import Kernel, kernel_expansion

RECOVERY_DAYS = 365
FEWEST_RECOVERIES = 30
_MOST_RECOVERIES = 1500
# Theft older than the window leaves no shortfall to see; it is taken as this share of billed use.
_HIDDEN_SHARE = 0.25
_GAMMA = 0.1


def _levels(inputs: pd.DataFrame) -> Array:
    """kWh a day: recently, at the customer's own best three months, on average, and of peers."""
    series = aligned(inputs)
    use = series.use
    best = (use[2:] + use[1:-1] + use[:-2]).max(axis=0) / 3
    recent, peers = use[-3:].mean(axis=0), series.peer_use[-3:].mean(axis=0)
    return np.array([recent, best, use.mean(axis=0), peers])


def shortfall_kwh(inputs: pd.DataFrame) -> Array:
    """A year of the gap between recent use and what the customer's past and peers suggest."""
    recent, best, usual, peers = _levels(inputs)
    own_gap = (best + usual) / 2 - recent
    # Peers say less than the customer's own past: many honest homes are simply small.
    gap = np.max([own_gap, (peers - recent) / 2, _HIDDEN_SHARE * recent], axis=0)
    return np.asarray(gap * RECOVERY_DAYS)


class RecoverableEnergy:
    """Support vector regression on past recoveries, as a correction to the log of the shortfall.

    Unfitted, or with too few recoveries, it is the shortfall itself.
    """

    def fit(self, inputs: pd.DataFrame, recovered_kwh: Array) -> Self:
        rows = np.flatnonzero(recovered_kwh > 0)[-_MOST_RECOVERIES:]
        if len(rows) < FEWEST_RECOVERIES:
            return self
        inputs, recovered_kwh = inputs.iloc[rows], recovered_kwh[rows]
        x = columns.log_use(_levels(inputs).T)
        self.mean_, self.spread_ = x.mean(axis=0), x.std(axis=0).clip(0.1)
        correction = np.log1p(recovered_kwh) - np.log1p(shortfall_kwh(inputs))
        machine = SVR(gamma=_GAMMA, epsilon=0.3).fit((x - self.mean_) / self.spread_, correction)
        self.vectors_, self.coef_ = machine.support_vectors_, machine.dual_coef_.T
        # A fit in logs gives the median; Duan's smearing turns it into the mean.
        residuals = correction - machine.predict((x - self.mean_) / self.spread_)
        self.intercept_ = float(machine.intercept_[0] + np.log(np.exp(residuals).mean()))
        return self

    @property
    def is_learned(self) -> bool:
        return hasattr(self, "coef_")

    def predict(self, inputs: pd.DataFrame) -> Array:
        shortfall = shortfall_kwh(inputs)
        if not self.is_learned or not len(inputs):
            return shortfall
        x = (columns.log_use(_levels(inputs).T) - self.mean_) / self.spread_
        correction = kernel_expansion(Kernel("rbf", _GAMMA), x, self.vectors_, self.coef_)[:, 0]
        return np.asarray((1 + shortfall) * np.exp(correction + self.intercept_))

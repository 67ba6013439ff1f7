"""Unexplained energy by month with its errors, and what can be said of it beyond doubt."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from metersift.balance.accounts import STANDARD_ERRORS, Accounts
from metersift.balance.network import Arrays, Tree
from metersift.common.arrays import Array, ratio

# A step in the loss must be this many standard errors, as every month has been tried for it.
_ONSET_ERRORS = 4
_LEAST_ONSET_SHARE = 0.03
_LEAST_MONTHS_A_SIDE = 2
# The end of a loss is judged against this many months before it, as it may have begun lately too.
_MONTHS_BEFORE_THE_END = 5


@dataclass(frozen=True)
class Unexplained(Arrays):
    """Matrices of kWh, with `kwh` NaN in the months that say nothing.

    `noise` and `bias` are standard errors: one is new each month, the other stays.
    """

    kwh: Array
    noise: Array
    bias: Array
    doubtful: Array
    load: Array

    @classmethod
    def of_all_below(cls, accounts: Accounts, is_sound: Array) -> Self:
        errors = accounts.errors
        kwh = np.where(is_sound, accounts.unexplained_kwh, np.nan)
        return cls(kwh, errors.noise_kwh, errors.bias_kwh, errors.possible_kwh, _load(accounts))

    @classmethod
    def of_areas(
        cls, accounts: Accounts, unexplained_kwh: Array, tree: Tree, is_sound: Array
    ) -> Self:
        """An asset's area is what hangs from its meter and from no sound meter further down."""

        def own(values: Array) -> Array:
            return values - tree.below(values, is_sound)

        errors = accounts.errors
        meters = errors.meter_variance + tree.below(errors.meter_variance, is_sound)
        bills = own(errors.billing_variance).clip(0) + own(errors.shared_billing_kwh) ** 2
        lasting = own(errors.lasting_kwh) ** 2 + own(errors.unplaced_variance).clip(0)
        return cls(
            kwh=np.where(is_sound, own(unexplained_kwh), np.nan),
            noise=np.sqrt(meters + bills),
            bias=np.sqrt(errors.lasting_meter_kwh**2 + lasting),
            doubtful=own(errors.doubtful_kwh).clip(0) + own(errors.unplaced_kwh).clip(0),
            load=_load(accounts),
        )

    @property
    def is_known(self) -> Array:
        return ~np.isnan(self.kwh)

    @property
    def months(self) -> Array:
        return self.is_known.sum(axis=1)

    def total(self, values: Array) -> Array:
        """Each asset's sum over its known months, or NaN if it has none."""
        return np.where(self.months > 0, np.where(self.is_known, values, 0).sum(axis=1), np.nan)

    @property
    def uncertainty(self) -> Array:
        """Of each total, from the months' real scatter if it exceeds the expected."""
        change = np.diff(self.kwh, axis=1)
        scatter = ratio(np.nansum(change**2, axis=1), 2 * (~np.isnan(change)).sum(axis=1))
        variance = np.fmax(self.total(self.noise**2), self.months * scatter)
        error = np.sqrt(variance + self.total(self.bias) ** 2)
        return STANDARD_ERRORS * error + self.total(self.doubtful)

    def before(self, column: Array) -> Self:
        """Without each asset's months from that column on."""
        is_earlier = np.arange(self.kwh.shape[1]) < column[:, None]
        return replace(self, kwh=np.where(is_earlier, self.kwh, np.nan))

    def onset(self) -> tuple[Array, Array]:
        """For each asset, the column in which a loss began, or -1, and its least share of the load.

        That is the best single step up in the share that is lost, which no lasting error can make.
        """
        before, after, error = self._steps(reach=self.kwh.shape[1])
        # A shortfall that ends, as when a record is put right, is no loss that begins.
        step = after - before.clip(0)
        is_onset = (step > _ONSET_ERRORS * error) & (step > _LEAST_ONSET_SHARE)
        best = np.where(is_onset, ratio(after - before, error), 0).argmax(axis=1)
        at_best = (np.arange(len(best)), best)
        least_share = step[at_best] - STANDARD_ERRORS * error[at_best]
        has_onset = is_onset[at_best]
        return np.where(has_onset, best, -1), np.where(has_onset, least_share, 0)

    def ending(self) -> Array:
        """For each asset, the first column after a loss that is over, or the number of columns.

        That is the best step down, by two thirds or more, to months that show no loss beyond doubt.
        """
        before, after, error = self._steps(reach=_MONTHS_BEFORE_THE_END)
        step = before - after.clip(0)
        is_end = (step > _ONSET_ERRORS * error) & (step > np.maximum(2 * after, _LEAST_ONSET_SHARE))
        for column in np.flatnonzero(is_end.any(axis=0)):
            later = self[:, column:]
            is_end[:, column] &= later.total(later.kwh) <= later.uncertainty
        best = np.where(is_end, ratio(before - after, error), 0).argmax(axis=1)
        return np.where(is_end.any(axis=1), best, is_end.shape[1])

    def _steps(self, reach: int) -> tuple[Array, Array, Array]:
        """The share lost in the `reach` months before each column, and from it on, and the standard
        error of their difference. That is NaN where too few months are known.
        """
        share = np.nan_to_num(ratio(self.kwh, self.load))
        weight = np.nan_to_num(ratio(self.load**2, self.noise**2 + self.doubtful**2))
        weight *= self.is_known
        months, weights = _either_side(self.is_known, reach), _either_side(weight, reach)
        sums, squares = _either_side(weight * share, reach), _either_side(weight * share**2, reach)
        means = ratio(sums, weights)
        misfit = ratio((squares - means * sums).sum(axis=0), months.sum(axis=0) - 2)
        error = np.sqrt(np.fmax(misfit, 1) * ratio(1, weights).sum(axis=0))
        is_judged = self.is_known & (months.min(axis=0) >= _LEAST_MONTHS_A_SIDE)
        return means[0], means[1], np.where(is_judged, error, np.nan)


def _load(accounts: Accounts) -> Array:
    return np.fmax(accounts.supplied_kwh, accounts.use_kwh)


def _either_side(values: Array, reach: int) -> Array:
    """For each column, the sum of the `reach` before it, and that of itself and all after."""
    ahead = np.arange(values.shape[1])[:, None] - np.arange(values.shape[1])
    return np.array(
        [values @ (1.0 * side) for side in ((ahead < 0) & (ahead >= -reach), ahead >= 0)]
    )

"""Unexplained energy by month with its errors, and what can be said of it beyond doubt."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from metersift.balance.accounts import STANDARD_ERRORS, Accounts
from metersift.balance.network import Arrays, Tree
from metersift.common.arrays import Array, ratio

# A step in the loss must be this many standard errors, as every month has been tried for it.
_ONSET_ERRORS = 4
_LEAST_ONSET_SHARE = 0.03
_LEAST_MONTHS_A_SIDE = 2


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

    def onset(self) -> tuple[Array, Array]:
        """For each asset, the column in which a loss began, or -1, and its least share of the load.

        That is the best single step up in the share that is lost, which no lasting error can make.
        """
        share = np.nan_to_num(ratio(self.kwh, self.load))
        weight = np.nan_to_num(ratio(self.load**2, self.noise**2 + self.doubtful**2))
        weight *= self.is_known
        months_before, months_after = _either_side(self.is_known)
        weight_before, weight_after = _either_side(weight)
        sum_before, sum_after = _either_side(weight * share)
        before, after = ratio(sum_before, weight_before), ratio(sum_after, weight_after)

        squares = (weight * share**2).sum(axis=1, keepdims=True)
        misfit = ratio(squares - before * sum_before - after * sum_after, self.months[:, None] - 2)
        step_variance = np.fmax(misfit, 1) * (ratio(1, weight_before) + ratio(1, weight_after))
        # A shortfall that ends, as when a record is put right, is no loss that begins.
        step, error = after - before.clip(0), np.sqrt(step_variance)
        is_onset = (step > _ONSET_ERRORS * error) & (step > _LEAST_ONSET_SHARE) & self.is_known
        is_onset &= np.minimum(months_before, months_after) >= _LEAST_MONTHS_A_SIDE
        best = np.where(is_onset, ratio(after - before, error), 0).argmax(axis=1)
        at_best = (np.arange(len(best)), best)
        least_share = step[at_best] - STANDARD_ERRORS * error[at_best]
        has_onset = is_onset[at_best]
        return np.where(has_onset, best, -1), np.where(has_onset, least_share, 0)


def _load(accounts: Accounts) -> Array:
    return np.fmax(accounts.supplied_kwh, accounts.use_kwh)


def _either_side(values: Array) -> tuple[Array, Array]:
    """For each column, the sum of those before it, and of itself and those after."""
    running = np.cumsum(values, axis=1, dtype=float)
    return running - values, np.cumsum(values[:, ::-1], axis=1, dtype=float)[:, ::-1]

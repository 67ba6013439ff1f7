"""Which months of a supply meter can be believed, and why the others cannot."""

import numpy as np

from metersift.balance.accounts import STANDARD_ERRORS, Accounts
from metersift.balance.network import NOWHERE, Tree
from metersift.common.arrays import Array

# An asset's status in a month is a position in this list.
STATUSES = (
    "measured",
    "unmetered",
    "not_read",
    "too_few_bills",
    "dead_meter",
    "meter_reads_low",
    "meter_reads_high",
)
MEASURED, UNMETERED, NOT_READ, TOO_FEW_BILLS, DEAD, READS_LOW, READS_HIGH = range(len(STATUSES))

# As shares of the customers' use. A lost phase reads a third low, and a wrong ratio far high.
_DEAD_SHARE, _LOW_SHARE, _HIGH_SHARE = 0.02, 0.15, 0.3
_SOUND_MONTHS = 3


def is_dead(accounts: Accounts) -> Array:
    """Next to nothing passed the meter, although the customers drew more than they exported."""
    recorded = accounts.supplied_kwh + accounts.flow_back_kwh
    return recorded < _DEAD_SHARE * accounts.expected_kwh


def has_begun_to_read_low(accounts: Accounts) -> Array:
    """The latest months, if they read low after some that did not."""
    is_known = ~np.isnan(accounts.unexplained_kwh)
    is_low = _reads_low(accounts, accounts.unexplained_kwh)
    is_low_since = np.logical_and.accumulate(is_low[:, ::-1], axis=1)[:, ::-1]
    sound_months = (is_known & ~is_low).sum(axis=1, keepdims=True)
    return is_low_since & (sound_months >= _SOUND_MONTHS)


def statuses_of(accounts: Accounts, unexplained_kwh: Array, tree: Tree) -> Array:
    """Each asset's status by month. `unexplained_kwh` allows for the misfiled customers."""
    is_unread = np.isnan(accounts.supplied_kwh)
    causes = {
        UNMETERED: is_unread.all(axis=1, keepdims=True),
        NOT_READ: is_unread,
        DEAD: is_dead(accounts),
        TOO_FEW_BILLS: accounts.has_too_few_bills,
        READS_LOW: _reads_low(accounts, unexplained_kwh),
        READS_HIGH: _reads_high(accounts, unexplained_kwh, tree),
    }
    status = np.full(is_unread.shape, MEASURED, np.int8)
    for code, applies in reversed(causes.items()):
        status = np.where(applies, np.int8(code), status)
    return status


def _reads_low(accounts: Accounts, unexplained_kwh: Array) -> Array:
    """Far less went in than was billed, which no theft can cause."""
    shortfall, low = -unexplained_kwh, _LOW_SHARE * accounts.use_kwh
    is_clear = shortfall > np.maximum(low, accounts.errors.uncertainty_kwh)
    return _lasting(is_clear, has_ended=shortfall <= low / 2)


def _reads_high(accounts: Accounts, unexplained_kwh: Array, tree: Tree) -> Array:
    """The asset seems to lose more than the sound meter above it lost in all."""
    errors = accounts.errors
    above = (tree.parent, np.arange(unexplained_kwh.shape[1]))
    is_parent_sound = (tree.parent != NOWHERE) & (unexplained_kwh > -errors.uncertainty_kwh)[above]
    most_lost = (accounts.loss_kwh + STANDARD_ERRORS * errors.noise_kwh)[above]
    most_lost += errors.unplaced_kwh + STANDARD_ERRORS * np.sqrt(errors.unplaced_variance.clip(0))
    high = _HIGH_SHARE * accounts.use_kwh
    is_clear = is_parent_sound & (unexplained_kwh > np.maximum(high, most_lost))
    return _lasting(is_clear, has_ended=unexplained_kwh <= high / 2)


def _lasting(is_clear: Array, has_ended: Array) -> Array:
    """A fault begins with two clear months running, since one alone may be a late read."""
    is_faulty = np.zeros(is_clear.shape, bool)
    is_faulty[:, :-1] = is_clear[:, :-1] & is_clear[:, 1:]
    for month in range(1, is_clear.shape[1]):
        is_faulty[:, month] |= is_faulty[:, month - 1] & ~has_ended[:, month]
    return is_faulty

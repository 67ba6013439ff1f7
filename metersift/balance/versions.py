"""Which version of a dated record, a customer's or an asset's, holds in each month."""

import numpy as np
import pandas as pd

from metersift.common.arrays import NO_DAY, Array, continues, days_of, first_day_of, month_of

# A version counts for a month if it holds on this day of it.
_DECIDING_DAY = 15


def versions_by(rows: pd.DataFrame, months: range) -> pd.DataFrame:
    """The versions that hold from before the months' end, oldest first, with `since_month`."""
    order = [name for name in ("valid_from", "known_on", "delivery") if name in rows]
    rows = rows.sort_values(order, na_position="first", kind="stable") if order else rows
    since = days_of(rows["valid_from"]) if "valid_from" in rows else np.full(len(rows), NO_DAY)
    first_day, end = first_day_of(np.array([months.start - 1, months.stop]))
    since_month = month_of(since.clip(first_day, end) - _DECIDING_DAY) + 1
    return rows.assign(since_month=since_month)[since < end].reset_index(drop=True)


def version_by_month(owner: Array, since_month: Array, months: range) -> Array:
    """The row that holds for each owner (numbered from 0) and month, given rows oldest first.

    The first version also stands for the months before it: the energy was used somewhere.
    """
    by_owner = np.argsort(owner, kind="stable")
    firsts = by_owner[~continues(owner[by_owner])]
    held = np.repeat(firsts[:, None], len(months), axis=1)
    if len(firsts) == len(owner):
        return held
    column = np.maximum(since_month - months.start, 0)
    rows = np.flatnonzero(column < len(months))
    np.maximum.at(held, (owner[rows], column[rows]), rows)
    return np.maximum.accumulate(held, axis=1)

"""Use after each visit, against use before it and against similar customers."""

import pandas as pd

from metersift.common.arrays import Array, ratio
from metersift.common.months import Month
from metersift.fieldwork.relapses import aftermath

_LEVELS = ["before_kwh", "after_kwh", "recent_kwh", "peers_before_kwh", "peers_after_kwh"]


def use_after(visits: pd.DataFrame, use: Array, peer_use: Array, first: Month) -> pd.DataFrame:
    """Each visit's levels in kWh a month, and their `course`.

    The arrays hold kWh a day, with a row for each visit and a column for each month from `first`.
    `change` is after over before, less 1, once the peers' own change is taken out.
    """
    since = aftermath(use, peer_use, visits["month"].to_numpy() - first)
    found = since[[*_LEVELS, "course"]].set_axis(visits.index)
    found = found.assign(change=_change(found).round(3)).round(dict.fromkeys(_LEVELS, 1))
    return visits[["customer_id", "inspected_on", "outcome", "is_latest"]].join(found)


def use_by_outcome(visits: pd.DataFrame) -> pd.DataFrame:
    """Mean levels of the visits that have bills both before and after.

    `gain_kwh` is how far use ended above where the peers' own change would have taken it.
    """
    judged = visits.dropna(subset=["before_kwh", "after_kwh"]).groupby("outcome")
    means = judged[_LEVELS].mean()
    expected = means["before_kwh"] * ratio(means["peers_after_kwh"], means["peers_before_kwh"])
    return means.assign(visits=judged.size(), gain_kwh=means["after_kwh"] - expected)


def _change(levels: pd.DataFrame) -> pd.Series:
    own = ratio(levels["after_kwh"], levels["before_kwh"])
    peers = ratio(levels["peers_after_kwh"], levels["peers_before_kwh"])
    return pd.Series(ratio(own, peers) - 1, levels.index)

"""The billing that repairs regain: what a customer is billed after one, over what would have been.

Without the repair, use as billed before the visit would have moved as similar customers' did.
Visits that found nothing show how far customers stray from that by themselves.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, ratio
from metersift.common.months import DAYS_A_MONTH
from metersift.fieldwork.relapses import LEVEL_MONTHS, SETTLING_MONTHS

REPAIRED = ["fraud", "fault"]
# An error that no number of repairs averages out, as when thefts were still deepening.
_SHARED_ERROR = 0.03
# Until clean visits show otherwise, this many are taken to have strayed by all of their use.
_PRIOR_VISITS = 2
# Fewer measured repairs than this are no guide to others.
_FEWEST_TO_GO_BY = 20


@dataclass(frozen=True)
class Regained:
    """Money a year, with its 95 % interval, from the repairs that bills have `measured`.

    `awaited` is what the `unmeasured` would add if they regained as much `for_each_kwh` recovered,
    or without a figure, as much as the measured that had none. NaN is what nothing shows.
    """

    amount: float
    low: float
    high: float
    measured: int
    unmeasured: int
    for_each_kwh: float
    awaited: float


def year_after(levels: pd.DataFrame, use: Array, peer_use: Array, visit: Array) -> pd.DataFrame:
    """Each visit's `year_after_kwh`, and the `unrepaired_kwh` that its earlier level would give.

    The arguments are those of `use_around_visits`, after its result. Part of a year is scaled up to
    a whole one, and under three months of bills give NaN.
    """
    months_since = np.arange(use.shape[1]) - visit[:, None] - SETTLING_MONTHS
    counts = (months_since > 0) & (months_since <= 12) & ~np.isnan(use + peer_use)
    months = counts.sum(axis=1)
    to_a_year = np.where(months >= LEVEL_MONTHS, ratio(12 * DAYS_A_MONTH, months), np.nan)
    own, peers = (each.sum(axis=1, where=counts) * to_a_year for each in (use, peer_use))
    unrepaired = peers * ratio(levels["before_kwh"], levels["peers_before_kwh"])
    return pd.DataFrame({"year_after_kwh": own, "unrepaired_kwh": unrepaired}, levels.index)


def repairs_among(visits: pd.DataFrame) -> pd.DataFrame:
    """Each customer's first fraud or fault, with the `regained_kwh` and `regained_amount` a year.

    `visits` are oldest first, with the columns of `year_after` and a `price`. A second finding adds
    nothing: what it regains is in the bills that follow the first.
    """
    repairs = visits[visits["outcome"].isin(REPAIRED)].drop_duplicates("customer_id")
    kwh = repairs["year_after_kwh"] - repairs["unrepaired_kwh"]
    return repairs.assign(regained_kwh=kwh, regained_amount=kwh * repairs["price"])


def regained_by(visits: pd.DataFrame) -> Regained:
    """From the same visits as `repairs_among`, with their `recovered_kwh`."""
    repairs = repairs_among(visits)
    is_measured = repairs["regained_kwh"].notna()
    measured, unmeasured = repairs[is_measured], repairs[~is_measured]
    amount = measured["regained_amount"].sum(min_count=1)

    clean = visits[visits["outcome"] == "clean"]
    strayed = ((clean["year_after_kwh"] - clean["unrepaired_kwh"]) / _size(clean)).dropna()
    variance = ((strayed**2).sum() + _PRIOR_VISITS) / (len(strayed) + _PRIOR_VISITS)
    at_stake = _size(measured) * measured["price"]
    margin = 1.96 * np.sqrt(variance * (at_stake**2).sum() + (_SHARED_ERROR * at_stake.sum()) ** 2)

    guide = measured if len(measured) >= _FEWEST_TO_GO_BY else measured[:0]
    has_kwh = guide["recovered_kwh"] > 0
    with_kwh = guide[has_kwh]
    for_each_kwh = float(ratio(with_kwh["regained_amount"].sum(), with_kwh["recovered_kwh"].sum()))
    by_kwh = for_each_kwh * unmeasured["recovered_kwh"].replace(0, np.nan)
    awaited = by_kwh.fillna(guide.loc[~has_kwh, "regained_amount"].mean()).sum(min_count=1)
    counts = len(measured), len(unmeasured)
    return Regained(amount, amount - margin, amount + margin, *counts, for_each_kwh, awaited)


def _size(visits: pd.DataFrame) -> pd.Series:
    return visits[["year_after_kwh", "unrepaired_kwh"]].max(axis=1)

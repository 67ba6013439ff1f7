"""Frauds whose use never recovered after the visit, or fell again.

A repaired meter should record more than it did. Every level here is the customer's use as a
multiple of similar customers' in the same months, so that a season is not taken for a fall.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from metersift.common.arrays import Array, days_of, month_of, ratio
from metersift.common.months import DAYS_A_MONTH
from metersift.features import columns
from metersift.language import Language, message
from metersift.tables import LABELLED_OUTCOMES

Course = Literal["unknown", "recovered", "unchanged", "never_recovered", "fell_again"]
RELAPSES = {
    "never_recovered": message(
        "Fraud was found in {month}, and use has not recovered: "
        "{before} kWh a month before the visit, {recent} now."
    ),
    "fell_again": message(
        "Fraud was found in {month}. Use was {best} kWh a month after the visit, "
        "and has fallen again to {recent}."
    ),
}
# A level is the mean of this many months.
LEVEL_MONTHS = 3
# The bill that spans a visit reaches into the next month, and mixes before with after.
_SETTLING_MONTHS = 1
_CLEAR_RISE = 1.2
_CLEAR_FALL = 0.6
# Added to every level, so that a move from nothing to next to nothing is no rise.
_TRICKLE = 0.05


@dataclass(frozen=True)
class Level:
    kwh_a_month: float
    peers_kwh_a_month: float

    @property
    def relative(self) -> float:
        return float(ratio(self.kwh_a_month, self.peers_kwh_a_month)) + _TRICKLE


@dataclass(frozen=True)
class Aftermath:
    """Levels just before a visit and just after it, at their best since, and most recently."""

    course: Course
    before: Level
    after: Level
    best: Level
    recent: Level


def aftermath(use: Array, peer_use: Array, visit: int) -> Aftermath:
    """From kWh a day by month, NaN where unknown. `visit` is the position of the visit's month."""
    earlier = _levels(use[:visit], peer_use[:visit])
    settled = visit + 1 + _SETTLING_MONTHS
    later = _levels(use[settled:], peer_use[settled:])
    unknown = Level(np.nan, np.nan)
    before = earlier[-1] if earlier else unknown
    if not later:
        return Aftermath("unknown", before, unknown, unknown, unknown)

    best, recent = max(later, key=lambda level: level.relative), later[-1]
    # Bills reissued for the theft make `before` look sound, so a relapse must also be well below
    # a level of the customer's own.
    usual = max((level.relative for level in earlier), default=np.nan)
    has_risen = best.relative >= _CLEAR_RISE * before.relative
    course: Course = "unchanged" if earlier else "unknown"
    if recent.relative >= _CLEAR_RISE * before.relative:
        course = "recovered"
    elif recent.relative < _CLEAR_FALL * best.relative and recent.kwh_a_month < best.kwh_a_month:
        course = "fell_again"
    elif recent.relative < _CLEAR_FALL * usual and not has_risen:
        course = "never_recovered"
    return Aftermath(course, before, later[0], best, recent)


def _levels(use: Array, peer_use: Array) -> list[Level]:
    """One for each run of known months, oldest first."""
    months = np.array([use, peer_use])[:, ~np.isnan(use + peer_use)] * DAYS_A_MONTH
    if months.shape[1] < LEVEL_MONTHS:
        return []
    means = sliding_window_view(months, LEVEL_MONTHS, axis=1).mean(axis=2)
    return [Level(own, peers) for own, peers in means.T]


def relapses(
    inspections: pd.DataFrame, ids: pd.Series, inputs: pd.DataFrame, language: Language
) -> pd.DataFrame:
    """`customer_id`, `found_on`, `course` and `reason`, under the labels of their rows in `inputs`.

    `ids` names the customer of each row of the model's `inputs`. Only a customer's last visit that
    reached the meter counts, so the visit that follows a relapse closes it.
    """
    reached = inspections[inspections["outcome"].isin(LABELLED_OUTCOMES)]
    rows = inputs[["cutoff_month"]].assign(customer_id=ids, row=np.arange(len(inputs)))
    visits = rows.merge(reached[["customer_id", "inspected_on", "outcome"]], on="customer_id")
    visits["month"] = month_of(days_of(visits["inspected_on"]))
    visits = visits[visits["month"] < visits["cutoff_month"]].sort_values("inspected_on")
    latest = visits.drop_duplicates("customer_id", keep="last")
    first_month = latest["cutoff_month"].astype(int) - columns.window_of(inputs)
    latest = latest.assign(position=latest["month"] - first_month)
    frauds = latest[(latest["outcome"] == "fraud") & (latest["position"] >= 0)]

    use, peer_use = columns.series(inputs), columns.series(inputs, columns.PEER_USE)
    found = {}
    for fraud in frauds.sort_values("row").itertuples():
        since = aftermath(use[fraud.row], peer_use[fraud.row], fraud.position)
        if since.course in RELAPSES:
            reason = relapse_in_words(since, fraud.month, language)
            label = inputs.index[fraud.row]
            found[label] = (fraud.customer_id, fraud.inspected_on, since.course, reason)
    names = ["customer_id", "found_on", "course", "reason"]
    relapsed = pd.DataFrame(list(found.values()), list(found), names)
    return relapsed.astype({"customer_id": "str", "course": "str", "reason": "str"})


def relapse_in_words(since: Aftermath, visit_month: int, language: Language) -> str:
    return language.say(
        RELAPSES[since.course],
        month=language.month(visit_month),
        before=language.number(since.before.kwh_a_month),
        best=language.number(since.best.kwh_a_month),
        recent=language.number(since.recent.kwh_a_month),
    )

"""Frauds whose use never recovered after the visit, or fell again.

A repaired meter should record more than it did. Every level here is the customer's use as a
multiple of similar customers' in the same months, so that a season is not taken for a fall.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from metersift.common.arrays import Array, days_of, month_of, ratio
from metersift.common.months import DAYS_A_MONTH
from metersift.features import columns
from metersift.language import Language, message
from metersift.tables import LABELLED_OUTCOMES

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
class Levels:
    """A row for each visit, and a column for each run of its known months, oldest first.

    The columns that a visit does not fill are NaN, and the last one always is.
    """

    kwh_a_month: Array
    peers_kwh_a_month: Array

    @classmethod
    def of(cls, use: Array, peer_use: Array, is_wanted: Array) -> "Levels":
        is_known = is_wanted & ~np.isnan(use + peer_use)
        known_first = np.argsort(~is_known, axis=1, kind="stable")

        def means(kwh_a_day: Array) -> Array:
            months = np.take_along_axis(np.where(is_known, kwh_a_day, np.nan), known_first, axis=1)
            months = np.pad(months, [(0, 0), (0, LEVEL_MONTHS)], constant_values=np.nan)
            runs = sliding_window_view(months, LEVEL_MONTHS, axis=1)
            return np.asarray(runs.mean(axis=2) * DAYS_A_MONTH)

        return cls(means(use), means(peer_use))

    @property
    def relative(self) -> Array:
        return ratio(self.kwh_a_month, self.peers_kwh_a_month) + _TRICKLE

    def first(self) -> "Levels":
        return self._at(0)

    def last(self) -> "Levels":
        return self._at((~np.isnan(self.kwh_a_month)).sum(axis=1) - 1)

    def best(self) -> "Levels":
        return self._at(np.nan_to_num(self.relative).argmax(axis=1))

    def _at(self, column: Array | int) -> "Levels":
        cell = (np.arange(len(self.kwh_a_month)), column)
        return Levels(self.kwh_a_month[cell], self.peers_kwh_a_month[cell])


def use_around_visits(use: Array, peer_use: Array, visit: Array) -> pd.DataFrame:
    """Each visit's `course`, and its levels in kWh a month.

    The arrays hold kWh a day, NaN where unknown, with a row for each visit and a column for each
    month. `visit` is the column of the visit's month.
    """
    months_since = np.arange(use.shape[1]) - visit[:, None]
    earlier = Levels.of(use, peer_use, months_since < 0)
    later = Levels.of(use, peer_use, months_since > _SETTLING_MONTHS)
    before, after, best, recent = earlier.last(), later.first(), later.best(), later.last()

    # Bills reissued for the theft make `before` look sound, so a relapse must also be well below
    # a level of the customer's own.
    is_below_usual = recent.relative < _CLEAR_FALL * earlier.best().relative
    is_below_best = recent.relative < _CLEAR_FALL * best.relative
    risen = _CLEAR_RISE * before.relative
    first_that_holds = {
        "recovered": recent.relative >= risen,
        "fell_again": is_below_best & (recent.kwh_a_month < best.kwh_a_month),
        "never_recovered": is_below_usual & (best.relative < risen),
        "unknown": np.isnan(before.relative + recent.relative),
    }
    course = np.select(list(first_that_holds.values()), list(first_that_holds), "unchanged")
    return pd.DataFrame(
        {
            "before_kwh": before.kwh_a_month,
            "after_kwh": after.kwh_a_month,
            "best_kwh": best.kwh_a_month,
            "recent_kwh": recent.kwh_a_month,
            "peers_before_kwh": before.peers_kwh_a_month,
            "peers_after_kwh": after.peers_kwh_a_month,
            "course": pd.array(course, dtype="str"),
        }
    )


def relapses(
    inspections: pd.DataFrame,
    ids: pd.Series,
    inputs: pd.DataFrame,
    language: Language | None = None,
) -> pd.DataFrame:
    """The customers who relapsed, with `found_on`, `course` and, given a language, `reason`.

    `ids` names the customer of each row of the model's `inputs`, whose index the result has. Only
    the last visit that reached the meter counts, so the visit that follows a relapse closes it.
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

    frauds = frauds.sort_values("row", ignore_index=True)
    own = inputs.iloc[frauds["row"]]
    use, peer_use = columns.series(own), columns.series(own, columns.PEER_USE)
    since = frauds.join(use_around_visits(use, peer_use, frauds["position"].to_numpy())).set_axis(
        own.index
    )
    since = since[since["course"].isin(list(RELAPSES))]
    found = since[["customer_id", "inspected_on", "course"]]
    found = found.rename(columns={"inspected_on": "found_on"})
    return found.assign(reason=_reasons(since, language)) if language else found


def _reasons(relapsed: pd.DataFrame, language: Language) -> pd.Series:
    sentences = [
        language.say(
            RELAPSES[each.course],
            month=language.month(each.month),
            before=language.number(each.before_kwh),
            best=language.number(each.best_kwh),
            recent=language.number(each.recent_kwh),
        )
        for each in relapsed.itertuples()
    ]
    return pd.Series(sentences, relapsed.index, "str")

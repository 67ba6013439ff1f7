"""Frauds whose use never recovered after the visit, or fell again.

A repaired meter should record more than it did. Every level here is the customer's use as a
multiple of similar customers' in the same months, so that a season is not taken for a fall.

The bills of the year before a fraud may have been reissued with the stolen energy added, and not
every export says so. That year is therefore believed only where it still shows the theft.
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
        "Fraud was found in {month}. Use was {repaired} kWh a month after the visit, "
        "and has fallen again to {recent}."
    ),
}
# A level is the mean of this many months.
LEVEL_MONTHS = 3
# The bill that spans a visit reaches into the next month, and mixes before with after.
SETTLING_MONTHS = 1
_BACK_BILLED_MONTHS = 12
# What a repaired meter records is judged by this many of its first levels, which span half a year.
_REPAIRED_LEVELS = 4
_CLEAR_RISE = 1.2
_CLEAR_FALL = 0.65
_DEEP_FALL = 0.5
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

    def at_first(self) -> "Levels":
        """The mean of the first few runs, but for those that share a month with the last."""
        runs, column = (~np.isnan(self.kwh_a_month)).sum(axis=1), np.arange(self.relative.shape[1])
        counts = column < np.minimum(runs - LEVEL_MONTHS, _REPAIRED_LEVELS)[:, None]

        def mean(levels: Array) -> Array:
            return ratio(levels.sum(axis=1, where=counts), counts.sum(axis=1))

        return Levels(mean(self.kwh_a_month), mean(self.peers_kwh_a_month))

    def _at(self, column: Array | int) -> "Levels":
        cell = (np.arange(len(self.kwh_a_month)), column)
        return Levels(self.kwh_a_month[cell], self.peers_kwh_a_month[cell])


def use_around_visits(use: Array, peer_use: Array, visit: Array) -> pd.DataFrame:
    """Each visit's `course`, and its levels in kWh a month.

    The arrays hold kWh a day, NaN where unknown, with a row for each visit and a column for each
    month. `visit` is the column of the visit's month.
    """
    months_since = np.arange(use.shape[1]) - visit[:, None]
    months_ago = np.arange(use.shape[1], 0, -1)
    is_later = months_since > SETTLING_MONTHS
    earlier, later = (Levels.of(use, peer_use, each) for each in (months_since < 0, is_later))
    before, after, repaired, recent = earlier.last(), later.first(), later.at_first(), later.last()
    a_year_ago = Levels.of(use, peer_use, is_later & (months_ago > 12)).last()

    has_fallen = recent.relative < _CLEAR_FALL * repaired.relative
    has_fallen &= recent.kwh_a_month < repaired.kwh_a_month
    is_own_season = _CLEAR_RISE * recent.relative > a_year_ago.relative

    shows_the_theft = before.relative < _DEEP_FALL * earlier.best().relative
    never_reissued = Levels.of(use, peer_use, months_since < -_BACK_BILLED_MONTHS)
    usual = np.where(shows_the_theft, earlier.best().relative, never_reissued.best().relative)
    risen = _CLEAR_RISE * before.relative
    first_that_holds = {
        "fell_again": has_fallen & ~is_own_season,
        "recovered": recent.relative >= risen,
        "never_recovered": later.best().relative < np.minimum(_CLEAR_FALL * usual, risen),
        "unknown": np.isnan(before.relative + recent.relative),
    }
    course = np.select(list(first_that_holds.values()), list(first_that_holds), "unchanged")
    return pd.DataFrame(
        {
            "before_kwh": before.kwh_a_month,
            "after_kwh": after.kwh_a_month,
            "repaired_kwh": repaired.kwh_a_month,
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
            repaired=language.number(each.repaired_kwh),
            recent=language.number(each.recent_kwh),
        )
        for each in relapsed.itertuples()
    ]
    return pd.Series(sentences, relapsed.index, "str")

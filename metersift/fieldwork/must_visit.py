"""Customers who get a visit whatever their score, once: after a tip, say, or a relapse."""

from collections.abc import Sequence

import pandas as pd

from metersift.common.arrays import Array, days_of, month_of
from metersift.common.months import DAYS_A_MONTH, Month
from metersift.features.signals import kind_names
from metersift.fieldwork.rechecks import RECHECK
from metersift.language import Language
from metersift.tables import LABELLED_OUTCOMES

RELAPSE = "relapse"
LAPSES_MONTHS = 12
# A new event outweighs these reasons not to visit. It outweighs none of the others.
WAIVED = ("recent_visit",)
# A kind starts as if it had had this many visits, with the hit rate of all visits.
_VISITS_ASSUMED = 10


def by_hit_rate(kinds: Sequence[str], visits: pd.DataFrame, events: pd.DataFrame) -> list[str]:
    """The kinds of event, and `RELAPSE`, with those whose visits found fraud most often first.

    An event's visit is the first to reach the meter before the event lapses, whatever sent it.
    """
    reached = visits[visits["outcome"].isin(LABELLED_OUTCOMES)].sort_values("inspected_on")
    reached = reached.assign(is_fraud=reached["outcome"] == "fraud")
    events = events[["customer_id", "occurred_on"]].assign(kind=kind_names(events["kind"]))
    pairs = reached.merge(events, on="customer_id")
    wait = days_of(pairs["inspected_on"]) - days_of(pairs["occurred_on"])
    answers = pairs[(wait >= 0) & (wait < LAPSES_MONTHS * DAYS_A_MONTH)]
    answers = answers.drop_duplicates(list(events)).drop_duplicates(["visit_id", "kind"])
    answers = pd.concat([answers, reached[reached["source"] == RELAPSE].assign(kind=RELAPSE)])
    usual = reached["is_fraud"].mean() if len(reached) else 0

    def hit_rate(kind: str) -> float:
        hits = answers.loc[answers["kind"] == kind, "is_fraud"]
        return float((hits.sum() + _VISITS_ASSUMED * usual) / (len(hits) + _VISITS_ASSUMED))

    return sorted(dict.fromkeys([*kind_names(kinds), RELAPSE]), key=hit_rate, reverse=True)


def turns(called_for: pd.Series, kinds: Sequence[str]) -> pd.Series:
    """Where each call comes: rechecks, then the kinds in their order, then any other."""
    order = list(dict.fromkeys([RECHECK, *kind_names(kinds)]))
    return called_for.map({kind: turn for turn, kind in enumerate(order)}).fillna(len(order))


def open_events(
    events: pd.DataFrame,
    inspections: pd.DataFrame,
    exclusions: pd.DataFrame,
    month: Month,
    kinds: Sequence[str],
) -> pd.DataFrame:
    """Each customer's unanswered event: of the first of these kinds, and then the latest."""
    events = events.assign(source=kind_names(events["kind"]))
    age = month - month_of(days_of(events["occurred_on"]))
    # Crews work the queue in the month after, so an event from then that is in hand counts too.
    is_current = (age >= -1) & (age < LAPSES_MONTHS)
    events = events[events["source"].isin(kind_names(kinds)) & is_current]
    is_open = is_unanswered(events["customer_id"], events["occurred_on"], inspections, exclusions)
    events = events[is_open].assign(turn=lambda rows: turns(rows["source"], kinds))
    events = events.sort_values(["turn", "occurred_on"], ascending=[True, False])
    return events.drop_duplicates("customer_id").set_index("customer_id")


def is_unanswered(
    ids: pd.Series, since: pd.Series, inspections: pd.DataFrame, exclusions: pd.DataFrame
) -> Array:
    """For each id: no crew has reached the meter since, and none is on its way there."""

    def latest(rows: pd.DataFrame, column: str) -> Array:
        rows = rows[rows["customer_id"].isin(ids)]
        days = pd.Series(days_of(rows[column]), rows["customer_id"].array)
        return days.groupby(level=0).max().reindex(ids).to_numpy(float)

    day = days_of(since)
    is_reached = ~inspections["outcome"].isin(["pending", "no_access"])
    was_reached = latest(inspections[is_reached], "inspected_on") >= day
    was_sent = latest(exclusions[exclusions["list"] == "sent"], "answers_until") >= day
    turned_away = latest(inspections[inspections["outcome"] == "no_access"], "inspected_on") >= day
    return ~was_reached & (~was_sent | turned_away)


def event_reasons(events: pd.DataFrame, language: Language) -> pd.Series:
    """A sentence for each of `open_events`. Its note is left out: it may name an informant."""
    sentences = [
        language.say("Reported on {day}: {event}.", day=language.day(day), event=kind)
        for day, kind in zip(events["occurred_on"], events["kind"], strict=True)
    ]
    return pd.Series(sentences, events.index, dtype="str")

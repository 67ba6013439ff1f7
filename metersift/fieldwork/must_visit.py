"""Customers who get a visit whatever their score, once: after a tip, say, or a relapse."""

from collections.abc import Sequence

import pandas as pd

from metersift.common.arrays import Array, days_of, month_of, texts
from metersift.common.months import Month
from metersift.features.signals import kind_names
from metersift.language import Language

RELAPSE = "relapse"
LAPSES_MONTHS = 12
# A new event outweighs these reasons not to visit. It outweighs none of the others.
WAIVED = ("recent_visit",)
_NOTE_LETTERS = 120


def open_events(
    events: pd.DataFrame,
    inspections: pd.DataFrame,
    exclusions: pd.DataFrame,
    month: Month,
    kinds: Sequence[str],
) -> pd.DataFrame:
    """Each customer's latest event of these kinds that no visit or earlier queue has answered."""
    events = events.assign(source=kind_names(events["kind"]))
    age = month - month_of(days_of(events["occurred_on"]))
    # Crews work the queue in the month after, so an event from then that is in hand counts too.
    is_current = (age >= -1) & (age < LAPSES_MONTHS)
    events = events[events["source"].isin(kind_names(kinds)) & is_current]
    events = events.sort_values(["occurred_on", "source"]).drop_duplicates(
        "customer_id", keep="last"
    )
    is_open = is_unanswered(events["customer_id"], events["occurred_on"], inspections, exclusions)
    return events[is_open].set_index("customer_id")


def is_unanswered(
    ids: pd.Series, since: pd.Series, inspections: pd.DataFrame, exclusions: pd.DataFrame
) -> Array:
    """For each id: no crew has reached the meter since, and none is on its way there."""

    def latest(rows: pd.DataFrame, column: str) -> Array:
        days = pd.Series(days_of(rows[column]), rows["customer_id"].array)
        return days.groupby(level=0).max().reindex(ids).to_numpy(float)

    day = days_of(since)
    is_reached = ~inspections["outcome"].isin(["pending", "no_access"])
    was_reached = latest(inspections[is_reached], "inspected_on") >= day
    was_sent = latest(exclusions[exclusions["list"] == "sent"], "answers_until") >= day
    turned_away = latest(inspections[inspections["outcome"] == "no_access"], "inspected_on") >= day
    return ~was_reached & (~was_sent | turned_away)


def event_reasons(events: pd.DataFrame, language: Language) -> pd.Series:
    """A sentence for each of `open_events`."""
    notes = texts(events, "note").fillna("").str.slice(0, _NOTE_LETTERS)
    sentences = [
        language.say(
            "Reported on {day}: {event}.",
            day=language.day(day),
            event=f"{kind} ({note})" if note else kind,
        )
        for day, kind, note in zip(events["occurred_on"], events["kind"], notes, strict=True)
    ]
    return pd.Series(sentences, events.index, dtype="str")

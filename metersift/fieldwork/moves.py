"""Giving an order to another crew or day, and which day a crew is on."""

from collections.abc import Collection

from metersift.fieldwork.rechecks import RECHECK
from metersift.fieldwork.records import History, Order
from metersift.fieldwork.visits import crew_key

# Where nobody was in, a crew may be sent again.
MOVABLE = ("open", "no_access")


def move(history: History, order: Order, crew: str, day: int, stop: int) -> bool:
    """False, and nothing changes, if the order is over or this crew must not have it."""
    if order.state not in MOVABLE or crew == barred_crew(history, order):
        return False
    order.crew, order.day, order.stop = crew, day, stop
    return True


def barred_crew(history: History, order: Order) -> str | None:
    """For a recheck, the crew whose visit it repeats. One with a name goes by its route."""
    clean = [each for each in history.visits if each.outcome == "clean"]
    if order.source != RECHECK or not clean:
        return None
    named = crew_key(clean[-1].crew) or ""
    planned = (each.crew for each in history.all(Order) if each.id == clean[-1].order_id)
    return named if named.isdecimal() else crew_key(next(planned, None))


def current_day(waiting: Collection[int], begun: Collection[int], today: Collection[int]) -> int:
    """Of a crew's days: those with open stops, those with visits, and those visited today.

    Until its first report of the day, a crew is taken to go on from where it left off.
    """
    if today:
        return max(today)
    ahead = [day for day in waiting if day >= max(begun, default=1)]
    return min(ahead or waiting, default=max(begun, default=0))

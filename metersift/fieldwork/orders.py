"""An order's life: it is placed, and then answered by a visit, cancelled or left to lapse."""

from dataclasses import replace
from datetime import date
from typing import Literal, NamedTuple

from metersift.common.errors import UsageError
from metersift.common.months import Month
from metersift.fieldwork.records import History, Order, Visit
from metersift.tables.inspections import LABELLED_OUTCOMES

# A visit that comes later than this after its queue's month was not sent by it.
ANSWERED_WITHIN_MONTHS = 12
# Crews work a queue in the month after it, and their reports may take one more.
AWAITED_MONTHS = 2
VISITED = ("done", "no_access")
# The sources of the visits that nothing called for, as an event, a sweep or a recheck does. A queue
# sends none of them to a customer who was just visited.
UNCALLED = ("model", "random", "pilot")


class Round(NamedTuple):
    """One queue's orders, as crews work them: each queue numbers their days afresh.

    The main round is the latest monthly queue's, and also holds the orders that no queue made.
    Before the first queue its month is 0.
    """

    month: int
    campaign: str | None
    is_main: bool = False


def order_for(history: History, day: date) -> Order | None:
    """The order that sent a visit made on this day. This is the only rule that says so."""
    month = Month.of(day)
    in_reach = [o for o in history.all(Order) if 1 <= month - o.month <= ANSWERED_WITHIN_MONTHS]
    if not in_reach:
        return None
    order = max(in_reach, key=_claim_to_a_visit)
    earlier = [each for each in _visits_of(history, order) if each.inspected_on < day]
    return None if any(map(_has_reached, earlier)) else order


def _claim_to_a_visit(order: Order) -> tuple[bool, int, bool, bool]:
    """One that is still awaited comes first, then the latest, then one that was planned."""
    is_awaited = not (order.is_reserve or order.closed_as or order.state == "done")
    return is_awaited, order.month, not order.is_reserve, order.closed_as != "cancelled"


def _visits_of(history: History, order: Order) -> list[Visit]:
    return [each for each in history.visits if each.order_id == order.id]


def _has_reached(visit: Visit) -> bool:
    return visit.outcome != "no_access"


def follow_visits(history: History) -> None:
    """Sets each order's state from its visits, and marks the visit that answers it."""
    for order in history.all(Order):
        visits = _visits_of(history, order)
        answer = next(filter(_has_reached, visits), visits[0] if visits else None)
        for visit in visits:
            visit.is_answer = visit is answer
        if answer is None:
            order.state = order.closed_as or "open"
        else:
            order.state = "done" if _has_reached(answer) else "no_access"


def follow_late_report(history: History, visit: Visit) -> None:
    """Cancels what a later queue ordered only because it had not heard of this new visit."""
    if visit.order_id and visit.outcome in LABELLED_OUTCOMES and not visit.is_withdrawn:
        for order in history.all(Order):
            is_later = order.state == "open" and order.month >= Month.of(visit.inspected_on)
            if is_later and order.source in UNCALLED:
                cancel(order, f"already visited on {visit.inspected_on}")


def follow_queue(history: History, month: int, campaign: str | None, entry: Order | None) -> None:
    """Brings the subject's orders in line with a new revision of a queue. Safe to repeat.

    `entry` is what the revision lists for the subject, if anything. An order that has had a visit
    is never touched, nor is one that was cancelled for a reason placed again. An open one that is
    listed again stays the same order, unless it now counts for another side: the random draw, or
    an arm of a pilot.
    """
    own = _of_queue(history, month, campaign)
    if any(order.state in VISITED or (order.state == "cancelled" and order.note) for order in own):
        entry = None
    for order in (each for each in own if each.state == "open"):
        if entry and (entry.selected_as, entry.pilot_arm) == (order.selected_as, order.pilot_arm):
            # A queue with no routes leaves an order with the crew that the dispatcher gave it.
            if entry.crew:
                order.crew, order.day, order.stop = entry.crew, entry.day, entry.stop
            entry = None
        else:
            _close(order, "cancelled")
    if entry:
        place(history, entry)


def where_it_was_moved(history: History, entry: Order, planned_from: object) -> Order:
    """A queue's entry, at its open order's stop if the queue was planned without knowing of that.

    `planned_from` is the (crew, day, stop) at which the plan found the order, if it did.
    """
    for order in _of_queue(history, entry.month, entry.campaign):
        is_news = order.crew and (order.crew, order.day, order.stop) != planned_from
        if order.state == "open" and is_news and not entry.is_reserve:
            return replace(entry, crew=order.crew, day=order.day, stop=order.stop)
    return entry


def _of_queue(history: History, month: int, campaign: str | None) -> list[Order]:
    placed = (each for each in history.all(Order) if each.revision)
    return [each for each in placed if (each.month, each.campaign) == (month, campaign)]


def place(history: History, order: Order) -> Order:
    """Adds an order. It takes the place of any that is still open from an earlier month."""
    for earlier in history.all(Order):
        if earlier.state == "open" and earlier.month < order.month and not order.is_reserve:
            _close(earlier, "lapsed")
    return history.add(order)


def lapse(history: History, latest_month: int) -> None:
    """Closes the open orders that nobody waits for once this month's queue is out."""
    for order in history.all(Order):
        awaited = AWAITED_MONTHS if order.revision else ANSWERED_WITHIN_MONTHS
        if order.state == "open" and latest_month - order.month >= awaited:
            _close(order, "lapsed")


def cancel(order: Order, reason: str) -> None:
    if order.state != "open":
        raise UsageError(f"Order {order.id} is {order.state}, so it cannot be cancelled.")
    order.note = " ".join(filter(None, [order.note, f"Cancelled: {reason}"]))
    _close(order, "cancelled")


def _close(order: Order, how: Literal["cancelled", "lapsed"]) -> None:
    order.state = order.closed_as = how

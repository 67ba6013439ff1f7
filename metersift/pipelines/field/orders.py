"""Orders: those that a published queue places, and those that the office places or cancels."""

from datetime import date
from pathlib import Path

from metersift.common.errors import UsageError
from metersift.common.months import Month
from metersift.fieldwork import orders
from metersift.fieldwork.records import Order, Subject
from metersift.ledger import at_work
from metersift.pipelines.field.visits import require_known
from metersift.pipelines.job import Job
from metersift.pipelines.months import month_or_latest
from metersift.store.queues import (
    EARLIER_STOPS,
    folder_of,
    frame_in,
    make_current,
    manifest_in,
    orders_listed_in,
    ready_queues,
)


class AlreadyOrderedError(UsageError):
    """An open order is waiting for the same subject."""


def finish_publishing(job: Job) -> None:
    """Puts each complete queue's orders on record, and then moves the queue into place.

    Both are safe to repeat, so after a crash the next command ends what is left.
    """
    for folder in ready_queues(job.workspace):
        if manifest_in(folder).changes_orders:
            _record_queue(job, folder)
        make_current(folder)


def _record_queue(job: Job, folder: Path) -> None:
    manifest, listed = manifest_in(folder), dict(orders_listed_in(folder))
    month, replaced = Month.parse(manifest.month), folder_of(job.workspace, manifest)
    # Other crews, or days of another length, need new routes. Otherwise the board's moves stand.
    field = manifest.settings.get("field")
    keeps_routes = replaced.exists() and manifest_in(replaced).settings.get("field") == field
    found_at = {
        row.customer_id: (str(row.crew), row.day, row.stop)
        for row in frame_in(folder, EARLIER_STOPS).itertuples()
    }
    with job.ledger.changing() as changes:
        latest = max(month, changes.latest_queue_month())
        for history in changes.histories([*listed, *changes.subjects(Order, state="open")]):
            entry, name = listed.get(history.subject), history.subject.name
            if entry and keeps_routes:
                entry = orders.where_it_was_moved(history, entry, found_at.get(name))
            orders.follow_queue(history, month, manifest.campaign, entry)
            orders.lapse(history, latest)


def order_visit(
    job: Job, subject: Subject, note: str | None, crew: str | None, day: int | None, by: str = ""
) -> Order:
    """An order by the office, for the month that crews are working."""
    require_known(job, subject)
    # An order sends visits from the month after its own, and today's must be among them.
    month = min(int(month_or_latest(job.dataset.deliveries)), Month.of(date.today()) - 1)
    order = Order(month=month, source="office", note=note, crew=crew, day=day)
    if crew and day:
        order.stop = at_work.next_stop(job.ledger, at_work.rounds(job.ledger)[0], crew, day)
    with job.ledger.changing(by) as changes:
        for history in changes.histories([subject]):
            awaited = [o for o in history.all(Order) if o.state == "open" and not o.is_reserve]
            if awaited and awaited[-1].month >= month:
                raise AlreadyOrderedError(
                    f"Order {awaited[-1].id} for this {subject.kind} is still open.",
                    "Cancel it first, if it is to be replaced.",
                )
            orders.place(history, order)
    return order


def cancel_order(job: Job, order_id: int, reason: str) -> None:
    with job.ledger.changing() as changes:
        if not (subjects := changes.subjects_of_orders([order_id])):
            raise UsageError(f"There is no order {order_id}.", "See 'metersift export orders'.")
        for history in changes.histories(subjects):
            orders.cancel(next(o for o in history.all(Order) if o.id == order_id), reason)

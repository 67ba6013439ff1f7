"""What the dispatcher does to a round's orders, and its pages and workbook as they now stand."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from metersift.common.errors import UsageError
from metersift.fieldwork import moves, orders
from metersift.fieldwork.orders import Round
from metersift.fieldwork.records import History, Order
from metersift.ledger import at_work
from metersift.ledger.transaction import Transaction
from metersift.pipelines.field.doors import Door, folder_of_round, records_and_bills, with_doors
from metersift.pipelines.job import Job
from metersift.pipelines.queue.contents import contents_of, kept_frames
from metersift.reports.queue.contents import QueueContents
from metersift.reports.queue.days import days_page
from metersift.reports.queue.workbook import write_workbook
from metersift.routing.routes import ROUTE, shared_out
from metersift.store.queues import manifest_in


def move_stops(job: Job, of: Round, ids: Collection[int], crew: int, day: int, by: str) -> int:
    """Adds them to the end of that day, in the order given. Gives how many could be moved."""
    first = at_work.next_stop(job.ledger, of, str(crew), day)
    stops = dict(zip(ids, count(first), strict=False))
    with job.ledger.changing(by) as changes:
        return sum(moves.move(h, o, str(crew), day, stops[o.id]) for h, o in _each(changes, ids))


def cancel_stops(job: Job, ids: Collection[int], reason: str, by: str) -> int:
    """Gives how many were still open."""
    with job.ledger.changing(by) as changes:
        cancelled = 0
        for _, order in _each(changes, ids):
            if order.state == "open":
                orders.cancel(order, reason)
                cancelled += 1
    return cancelled


def replan_stops(job: Job, of: Round, ids: Collection[int], by: str) -> int:
    """Routes these stops among the other crews. Gives how many were moved.

    They fill the days that have room and have not begun, and then make new days.
    """
    field, rows = job.settings.field, at_work.orders(job.ledger, of)
    rows = with_doors(job, of, rows[rows["state"].isin(["done", *moves.MOVABLE])]).set_index("id")
    leaving = rows[rows.index.isin(ids) & rows["state"].isin(moves.MOVABLE)]
    crews = [n for n in range(1, (field.crews or 0) + 1) if str(n) not in leaving["crew"].array]
    if not crews:
        raise UsageError(job.language.say("There is no other crew with routes to take them."))
    staying = rows[rows["crew"].isin(map(str, crews)) & (rows["day"] > 0)]
    staying = staying.assign(is_open=staying["state"] == "open", stop=staying["stop"].fillna(0))
    with job.ledger.changing(by) as changes:
        barred = {o.id: moves.barred_crew(h, o) for h, o in _each(changes, leaving.index.tolist())}
    leaving = leaving.assign(not_for_crew=pd.to_numeric(pd.Series(barred), errors="coerce"))
    # The search takes seconds, and reports must not wait for it.
    planned = shared_out(leaving, staying, crews, field, job.settings.queue.seed)
    moved = 0
    with job.ledger.changing(by) as changes:
        for history, order in _each(changes, planned.index.tolist()):
            crew, day, stop = planned.loc[order.id].tolist()
            if order.id in leaving.index:
                moved += moves.move(history, order, str(crew), day, stop)
            elif (order.crew, order.day) == (str(crew), day):
                moves.move(history, order, str(crew), day, stop)
    return moved


def _each(changes: Transaction, ids: Collection[int]) -> Iterator[tuple[History, Order]]:
    """These orders, to be changed in place. Run the loop to its end."""
    wanted = set(ids)
    for history in changes.histories(changes.subjects_of_orders(wanted)):
        yield from ((history, each) for each in history.all(Order) if each.id in wanted)


def printed_days(job: Job, of: Round, crew: str | None = None, day: int | None = None) -> str:
    """The day pages of the stops that are left: all of them, or one crew's, or one day's."""
    left = at_work.orders(job.ledger, of, {crew: day} if crew else None)
    contents = _as_it_stands(job, of, left[left["crew"] != ""])
    return days_page(contents, contents.plan.queue)


def workbook(job: Job, of: Round) -> bytes:
    """The crews' workbook of the customers who are left. With no crews it goes by zone."""
    left = at_work.orders(job.ledger, of).query("subject_kind == 'customer'")
    is_routed = bool(job.settings.field.crews) and (left["crew"] != "").any()
    contents = _as_it_stands(job, of, left[left["crew"] != ""] if is_routed else left)
    plan = contents.plan
    reserve = plan.reserve[
        plan.reserve["customer_id"].isin(at_work.reserve(job.ledger, of)["subject"])
    ]
    near = reserve.reindex(columns=["near_crew", "near_day"])
    queue = plan.queue if is_routed else plan.queue.drop(columns=ROUTE)
    plan = replace(plan, queue=queue, reserve=reserve.assign(**near))
    with TemporaryDirectory() as folder:
        write_workbook(replace(contents, plan=plan), path := Path(folder) / "queue.xlsx")
        return path.read_bytes()


def _as_it_stands(job: Job, of: Round, listed: pd.DataFrame) -> QueueContents:
    """The published queue's contents, with the open ones of these orders in place of its own."""
    folder, listed = folder_of_round(job, of), listed[listed["state"].isin(moves.MOVABLE)]
    if folder is None or listed.empty:
        raise UsageError(job.language.say("There are no stops left to print."))
    frames = kept_frames(folder)
    rows = with_doors(job, of, listed.sort_values("crew", key=in_order_of_number, kind="stable"))
    rows["customer_id"] = rows["subject"].where(rows["subject_kind"] == "customer")
    rows["flags"] = rows["customer_id"].map(frames["queue"].set_index("customer_id")["flags"])
    rows["stop"] = rows["stop"].fillna(rows.groupby(["crew", "day"]).cumcount() + 1)
    rows["crew"] = pd.Categorical(rows["crew"], rows["crew"].unique(), ordered=True)
    frames["queue"] = rows[["customer_id", "flags", *ROUTE, *Door._fields]]
    if others := set(rows["customer_id"].dropna()) - set(frames["bills"]["customer_id"]):
        frames["bills"] = pd.concat([frames["bills"], records_and_bills(job, others)[1]])
    return contents_of(frames, manifest_in(folder), job.settings, [])


def in_order_of_number(crews: pd.Series) -> pd.Series:
    """A key that sorts crew 2 before crew 10, and those with names last."""
    return pd.to_numeric(crews, errors="coerce")

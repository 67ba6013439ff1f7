"""Formats 1 and 2 had no ledger: its orders come from the queues, and its visits from the outcomes.

They inferred which outcome stood, and which queue sent a visit, from the files. Those rules are
applied here one last time, so that past results stay as they were.
"""

import json
from collections import defaultdict
from typing import Any

import pandas as pd

from metersift.cases import life
from metersift.common.arrays import as_records, texts
from metersift.common.months import Month
from metersift.fieldwork import orders, visits
from metersift.fieldwork.records import OBSERVED, History, Order, Report, Subject, Visit
from metersift.ledger.database import FILE, MARK, Ledger
from metersift.ledger.transaction import Transaction
from metersift.store.dataset import Dataset, latest_outcomes
from metersift.store.deliveries import MANIFEST, Delivery, deliveries_in_use, of_table
from metersift.store.files import commit, write_text
from metersift.store.parts import bucket_ranges
from metersift.store.queues import orders_listed_in, published_queues
from metersift.store.workspace import Workspace


def make_ledger(workspace: Workspace) -> None:
    """It is made aside, so it appears whole or not at all."""
    if not ((workspace / FILE).exists() or (workspace / MARK).exists()):
        with workspace.staging() as scratch:
            ledger = Ledger.in_file(scratch / FILE)
            ledger.upgrade()
            with ledger.changing(by="the conversion to format 3") as changes:
                _add_orders(workspace, changes)
                _add_visits(of_table(deliveries_in_use(workspace), "inspections"), changes)
            commit(scratch / FILE, workspace / FILE)
    write_text(workspace / MARK, "")


def _add_orders(workspace: Workspace, changes: Transaction) -> None:
    queues = published_queues(workspace)
    for queue in queues:
        listed = dict(orders_listed_in(queue.folder))
        for history in changes.histories(listed):
            orders.place(history, listed[history.subject])
            orders.lapse(history, queues[-1].month)


def _add_visits(deliveries: list[Delivery], changes: Transaction) -> None:
    id_of = {each.number: each.id for each in deliveries}
    replaced = _replaced_sheets(deliveries)
    for buckets in bucket_ranges(sum(each.parts for each in deliveries if each.parts > 1)):
        rows = Dataset(deliveries).rows("inspections", buckets)
        sheets = zip(rows["delivery"].map(id_of), texts(rows, "sheet_code"), strict=True)
        is_replaced = pd.Series([sheet in replaced for sheet in sheets], rows.index, bool)
        changes.note_uncopied(map(Subject.of, rows.loc[is_replaced, "customer_id"]))
        by_customer: dict[Subject, list[Report]] = defaultdict(list)
        for row in as_records(latest_outcomes(rows[~is_replaced]).query("outcome != 'pending'")):
            given: Any = {name: row.get(name) for name in (*OBSERVED, "sheet_code")}
            report = Report(**given, through=id_of[row["delivery"]])
            by_customer[Subject.of(row["customer_id"])].append(report)
        for history in changes.histories(by_customer):
            _add_reports(history, by_customer[history.subject])
    for delivery in deliveries:
        changes.note_delivery(delivery.id, is_on_record=True)


def _replaced_sheets(deliveries: list[Delivery]) -> set[tuple[str, str]]:
    """A crews' workbook that was sent again took back these sheets: (delivery id, sheet code)."""
    manifests = (json.loads((each.folder / MANIFEST).read_bytes()) for each in deliveries)
    taken_back = (pair for each in manifests for pair in each.get("replaces", {}).items())
    return {(delivery, code) for delivery, codes in taken_back for code in codes}


def _add_reports(history: History, reports: list[Report]) -> None:
    """A visit belonged to the last queue before it, unless an earlier one had reached the meter."""
    reached: set[int] = set()
    for report in reports:
        month = Month.of(report.inspected_on)
        in_reach = [order for order in history.all(Order) if 1 <= month - order.month <= 12]
        order = max(in_reach[::-1], key=lambda o: (o.month, not o.is_reserve), default=None)
        order_id = order.id if order and order.id not in reached else None
        if order_id and report.outcome != "no_access":
            reached.add(order_id)
        visit = history.add(Visit(inspected_on=report.inspected_on, order_id=order_id))
        history.add(report).visit_id = visit.id
    visits.merge(history)
    life.follow(history)

"""Keeps the ledger and the stored deliveries in step, both ways.

Delivered outcomes, payments and tips go into the ledger. Where the ledger then holds something
other than the rows delivered last, it delivers its own, so that training reads only Parquet.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import Any

import pandas as pd

from metersift.cases import life
from metersift.common.arrays import as_records
from metersift.common.months import Month
from metersift.features.signals import kind_names
from metersift.fieldwork import orders, visits
from metersift.fieldwork.records import OBSERVED, History, Order, Payment, Report, Subject
from metersift.findings import field as kinds
from metersift.ledger import frames
from metersift.ledger.transaction import Transaction
from metersift.pipelines.job import Job, log
from metersift.store.dataset import ALL_BUCKETS, Dataset
from metersift.store.deliveries import FROM_LEDGER, Delivery, all_deliveries, store_together
from metersift.store.parts import as_arrow, bucket_ranges, buckets_of, write_part

Row = dict[str, Any]
_VISIT = ["customer_id", "inspected_on"]
_COPIED = [name for name in OBSERVED if name not in ("inspected_on", "known_on")]
_PAYMENT_COLUMNS = {"customer_id", "inspected_on", "outcome", "collected_amount"}
_CUSTOMERS_AT_ONCE = 20_000
_WITHDRAWN = "its event was withdrawn"


def catch_up(job: Job) -> None:
    """Safe to repeat, and to cut off: each delivery is taken in whole or not at all."""
    in_use = [d for d in job.dataset.deliveries if d.table in _TAKERS and not d.is_from_ledger]
    on_record = job.ledger.deliveries()
    for withdrawn in sorted(on_record - {each.id for each in in_use}):
        with job.ledger.changing() as changes:
            subjects = _withdraw(changes, withdrawn)
            _cancel_tips(job, changes, withdrawn, in_use)
            # A row that only repeated the withdrawn one was not kept, and now stands for itself.
            for delivery in (each for each in in_use if subjects and each.id in on_record):
                _take(job, changes, delivery, set(subjects))
    for delivery in (each for each in in_use if each.id not in on_record):
        with job.ledger.changing() as changes:
            counts = _take(job, changes, delivery)
            changes.note_delivery(delivery.id, is_on_record=True)
        _warn_of(delivery, counts)
    if job.ledger.has_uncopied():
        _copy_outcomes(job)


def _withdraw(changes: Transaction, delivery_id: str) -> list[Subject]:
    subjects = [
        s for kind in (Report, Payment) for s in changes.subjects(kind, through=delivery_id)
    ]
    for history in changes.histories(subjects):
        for record in history.records:
            if isinstance(record, (Report, Payment)) and record.through == delivery_id:
                record.is_withdrawn = True
        visits.merge(history)
        life.follow(history)
    changes.note_uncopied(subjects)
    changes.note_delivery(delivery_id, is_on_record=False)
    return subjects


def _cancel_tips(job: Job, changes: Transaction, withdrawn: str, in_use: list[Delivery]) -> None:
    """Cancels the open orders that only the withdrawn delivery asked for."""
    gone = _tips_in(job, [each for each in all_deliveries(job.workspace) if each.id == withdrawn])
    gone -= _tips_in(job, in_use if gone else [])
    for history in changes.histories(subject for subject, _, _ in gone):
        for order in history.all(Order):
            if order.state == "open" and (history.subject, order.month, order.source) in gone:
                orders.cancel(order, _WITHDRAWN)


def _tips_in(job: Job, deliveries: list[Delivery]) -> set[tuple[Subject, int, str]]:
    events = (each for each in deliveries if each.table == "events")
    lots = (rows for each in events for rows in _rows_for_the_ledger(job, each, None))
    return {(_subject_of(row), *_ordered_by(row)) for rows in lots for row in as_records(rows)}


def _subject_of(row: Row) -> Subject:
    return Subject.of(row.get("customer_id"), row.get("asset_id"), row.get("place"))


def _ordered_by(tip: Row) -> tuple[int, str]:
    """The month and source of a tip's order: it is for the month that crews are then working."""
    return Month.of(tip["occurred_on"]) - 1, tip["kind"]


def _take(
    job: Job, changes: Transaction, delivery: Delivery, only: Collection[Subject] | None = None
) -> Counter[str]:
    """Hands each subject's rows to the table's taker. Gives what they counted."""
    counts = Counter[str]()
    for rows in _rows_for_the_ledger(job, delivery, only):
        by_subject: dict[Subject, list[Row]] = defaultdict(list)
        for row in as_records(rows):
            subject = _subject_of(row)
            if only is None or subject in only:
                by_subject[subject].append(row)
        for history in changes.histories(by_subject):
            counts += _TAKERS[delivery.table](history, by_subject[history.subject], delivery)
        if delivery.table == "inspections":
            changes.note_uncopied(by_subject)
    return counts


def _rows_for_the_ledger(
    job: Job, delivery: Delivery, only: Collection[Subject] | None
) -> Iterator[pd.DataFrame]:
    dataset = Dataset([delivery])
    if only is not None and all(subject.kind == "customer" for subject in only):
        dataset = dataset.of_customers(subject.name for subject in only)
    if delivery.table == "events" and not {"asset_id", "place"} & set(delivery.columns):
        return
    for buckets in bucket_ranges(delivery.parts):
        rows = dataset.rows_as_stored(delivery.table, buckets)
        if delivery.table == "events":
            # A queue sees to the customers' own events.
            rows = rows[rows["customer_id"].isna()].assign(kind=lambda r: kind_names(r["kind"]))
            rows = rows[rows["kind"].isin(kind_names(["tip", *job.settings.queue.must_visit]))]
        dated_by = [name for name in ("inspected_on", "known_on") if name in rows]
        yield rows.sort_values([*dated_by, "line"])


def _take_reports(history: History, rows: list[Row], delivery: Delivery) -> Counter[str]:
    payments, reported = [], set()
    for row in rows:
        given: Row = {name: row.get(name) for name in (*OBSERVED, "sheet_code")}
        report = Report(**given, through=delivery.id)
        if _PAYMENT_COLUMNS.issuperset(delivery.columns) and life.is_a_payment(history, report):
            amount = row["collected_amount"]
            payments.append(
                Payment(paid_on=report.inspected_on, amount=amount, through=delivery.id)
            )
        elif report.outcome != "pending":
            reported.add(visits.record(history, report).id)
    life.follow(history)
    life.record_payments(history, payments)
    unsettled = [v for v in history.visits if v.id in reported and v.outcome == visits.UNSETTLED]
    return Counter(unsettled=len(unsettled), as_payments=len(payments))


def _take_payments(history: History, rows: list[Row], delivery: Delivery) -> Counter[str]:
    names = ("paid_on", "amount", "reference")
    given: list[Row] = [{name: row.get(name) for name in names} for row in rows]
    payments = [Payment(**each, through=delivery.id) for each in given]
    life.record_payments(history, payments)
    return Counter(without_case=sum(1 for each in payments if each.id and not each.case_id))


def _take_tips(history: History, rows: list[Row], _: Delivery) -> Counter[str]:
    """A tip on an asset or a place is an order, once."""
    for row in rows:
        month, source = _ordered_by(row)
        placed = (o for o in history.all(Order) if not (o.note or "").endswith(_WITHDRAWN))
        if not any((o.month, o.source) == (month, source) for o in placed):
            orders.place(history, Order(month=month, source=source, note=row.get("note")))
    return Counter()


_TAKERS: dict[str, Callable[[History, list[Row], Delivery], Counter[str]]] = {
    "inspections": _take_reports,
    "payments": _take_payments,
    "events": _take_tips,
}


def _warn_of(delivery: Delivery, counts: Counter[str]) -> None:
    findings = {
        "unsettled": kinds.UNSETTLED_VISITS(visits=counts["unsettled"]),
        "as_payments": kinds.TAKEN_AS_PAYMENTS(rows=counts["as_payments"]),
        "without_case": kinds.PAYMENTS_WITHOUT_CASE(payments=counts["without_case"]),
    }
    for name in +counts:
        log.warning("%s: %s", delivery.file_name, findings[name])


def _copy_outcomes(job: Job) -> None:
    """The ledger's lock is held throughout, so that no report falls between two copies."""
    with job.ledger.changing() as changes:
        ids = changes.take_uncopied()
        lots = (ids[at : at + _CUSTOMERS_AT_ONCE] for at in range(0, len(ids), _CUSTOMERS_AT_ONCE))
        differing = [_differences(job, lot) for lot in lots]
        if sum(map(len, differing)):
            store_inspections(
                job, pd.concat(differing, ignore_index=True), FROM_LEDGER, "(the ledger)"
            )


def _differences(job: Job, ids: list[str]) -> pd.DataFrame:
    """The visits that Parquet lacks or has otherwise, and a blank outcome for each that is gone."""
    ledgers = frames.outcomes(job.ledger, ids)
    stored = job.dataset.of_customers(ids).inspections(ALL_BUCKETS)
    stored = stored.reindex(columns=[*_VISIT, *_COPIED]).astype(ledgers.dtypes[_VISIT + _COPIED])
    is_news = ~_is_among(ledgers, stored, _VISIT + _COPIED)
    is_gone = ~_is_among(stored, ledgers, _VISIT) & (stored["outcome"] != "pending")
    return pd.concat([ledgers[is_news], stored.loc[is_gone, _VISIT]]).astype(ledgers.dtypes)


def _is_among(rows: pd.DataFrame, others: pd.DataFrame, columns: list[str]) -> Any:
    both = rows[columns].merge(others[columns].drop_duplicates(), "left", indicator=True)
    return (both["_merge"] == "both").to_numpy()


def store_inspections(job: Job, rows: pd.DataFrame, origin: str, file_name: str) -> str:
    """Stores rows that need no checks as one delivery, and gives its id."""
    number = max((each.number for each in all_deliveries(job.workspace)), default=0) + 1
    placed = rows.assign(line=rows.index + 1, bucket=buckets_of(pd.Index(rows["customer_id"])))
    with job.workspace.staging() as scratch:
        delivery = Delivery(
            id=f"{number:06d}-{origin}",
            table="inspections",
            file_name=file_name,
            columns=list(rows.columns),
            parts=1,
            rows_read=len(rows),
            rows_stored=len(rows),
            folder=scratch / origin,
        )
        write_part(delivery.folder, 0, as_arrow(placed.sort_values("bucket", kind="stable")))
        store_together(job.workspace, [delivery])
    return delivery.id

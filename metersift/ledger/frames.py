"""The ledger's records as frames. A subject is in `customer_id`, `asset_id` or `place`."""

from collections.abc import Collection
from datetime import date
from typing import Any

import pandas as pd
import pyarrow as pa
import sqlalchemy as sql

from metersift.fieldwork.records import OBSERVED
from metersift.ledger.database import Ledger
from metersift.ledger.schema import CASES, EVENTS, ORDERS, PAYMENTS, REPORTS, VISITS

_SUBJECTS = {"customer_id": "customer", "asset_id": "asset", "place": "place"}
_OF_CASE = (
    *("notified_amount", "owed_amount", "due_on", "instalments"),
    *("paid", "written_off", "dropped_by"),
)
_DTYPES = {int: "Int64", float: "float64", bool: "boolean", str: "str"}


def orders(ledger: Ledger, first_month: int = 0) -> pd.DataFrame:
    """Those from a month on, the reserve too."""
    query = sql.select(*_columns(ORDERS, "order_id")).where(ORDERS.c.month >= first_month)
    return frame_of(ledger, query.order_by(ORDERS.c.id))


def visits(ledger: Ledger, since: date = date.min, is_withdrawn: bool = False) -> pd.DataFrame:
    """Those that stand, or else the withdrawn: oldest first, each with its order and its case.

    The order's month is in `queue`, and its crew in `planned_crew`. The case's columns are
    `case_state`, and those of `Case` that say what is owed and paid.
    """
    order, case = ORDERS.c, CASES.c
    of_order = ("campaign", "selected_as", "source", "pilot_arm", "probability", "expected_kwh")
    query = (
        sql.select(
            *_columns(VISITS, "visit_id", but=("is_withdrawn",)),
            order.month.label("queue"),
            order.revision,
            order.crew.label("planned_crew"),
            *(order[name] for name in of_order),
            case.state.label("case_state"),
            *(case[name] for name in _OF_CASE),
        )
        .select_from(VISITS)
        .outerjoin(ORDERS, order.id == VISITS.c.order_id)
        .outerjoin(CASES, case.visit_id == VISITS.c.id)
        .where(VISITS.c.is_withdrawn == is_withdrawn, VISITS.c.inspected_on >= since)
        .order_by(VISITS.c.inspected_on, VISITS.c.subject, VISITS.c.id)
    )
    return frame_of(ledger, query)


def visits_to_assets(ledger: Ledger, since: date, before: date) -> pd.DataFrame:
    """The patrols that stand, oldest first."""
    visit = VISITS.c
    query = sql.select(visit.subject.label("asset_id"), *visit[*OBSERVED])
    query = query.filter_by(subject_kind="asset", is_withdrawn=False)
    query = query.where(visit.inspected_on >= since, visit.inspected_on < before)
    return frame_of(ledger, query.order_by(visit.inspected_on, visit.subject, visit.id))


def outcomes(ledger: Ledger, customer_ids: Collection[str]) -> pd.DataFrame:
    """These customers' visits, as rows of the inspections table."""
    query = sql.select(VISITS.c.subject.label("customer_id"), *VISITS.c[*OBSERVED])
    query = query.filter_by(subject_kind="customer", is_withdrawn=False)
    return frame_of(ledger, query.where(VISITS.c.subject.in_(customer_ids)).order_by(VISITS.c.id))


def cases(ledger: Ledger) -> pd.DataFrame:
    """Each with its visit's day, outcome and figures, and without its frozen claim."""
    of_visit = ("inspected_on", "outcome", "is_confirmed", "recovered_kwh", "billed_amount")
    query = sql.select(*_columns(CASES, "case_id", but=("claim",)), *VISITS.c[*of_visit])
    return frame_of(
        ledger, query.join(VISITS, VISITS.c.id == CASES.c.visit_id).order_by(CASES.c.id)
    )


def payments(ledger: Ledger) -> pd.DataFrame:
    query = sql.select(*_columns(PAYMENTS, "payment_id", but=("is_withdrawn",)))
    return frame_of(ledger, query.where(~PAYMENTS.c.is_withdrawn).order_by(PAYMENTS.c.id))


def reports(ledger: Ledger) -> pd.DataFrame:
    return frame_of(ledger, sql.select(*_columns(REPORTS, "report_id")).order_by(REPORTS.c.id))


def events(ledger: Ledger) -> pd.DataFrame:
    return frame_of(ledger, sql.select(*_columns(EVENTS, "event_id")).order_by(EVENTS.c.id))


def _columns(table: sql.Table, id_name: str, but: Collection[str] = ()) -> list[Any]:
    subject = [
        sql.case((table.c.subject_kind == kind, table.c.subject)).label(name)
        for name, kind in _SUBJECTS.items()
    ]
    others = [each for each in table.c if each.name not in ("id", "subject_kind", "subject", *but)]
    return [table.c.id.label(id_name), *subject, *others]


def frame_of(ledger: Ledger, query: Any) -> pd.DataFrame:
    """With the types that the columns declare, whatever the rows hold."""
    dtypes = {
        each.name: _DTYPES.get(each.type.python_type, "datetime64[s]")
        for each in query.selected_columns
    }
    with ledger.snapshot() as connection:
        rows = connection.execute(query).fetchall()
    columns = zip(*rows, strict=True) if rows else [()] * len(dtypes)
    # Through Arrow, which types a column of Python's values many times faster than pandas.
    table = pa.table(list(map(pa.array, columns)), list(dtypes))
    return table.to_pandas(date_as_object=False).astype(dtypes)

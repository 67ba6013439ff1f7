"""The ledger's tables. Each record's columns are its dataclass's fields, after its subject.

A change here needs a revision in `revisions/versions/`; a test compares the two.
"""

from dataclasses import fields
from datetime import date
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

import sqlalchemy as sql

from metersift.fieldwork.records import Case, Order, Payment, Record, Report, Visit

REVISION = "0003"
METADATA = sql.MetaData()
_TYPES: dict[type, Any] = {int: sql.Integer, float: sql.Double, bool: sql.Boolean, date: sql.Date}


class _WithoutNul(sql.TypeDecorator[str]):
    """PostgreSQL cannot hold a NUL, which a delivered text may. A non-character stands for it."""

    impl, cache_ok = sql.Text, True

    def process_bind_param(self, value: str | None, dialect: object) -> str | None:
        return value and value.replace("\0", "\uffff")

    def process_result_value(self, value: str | None, dialect: object) -> str | None:
        return value and value.replace("\uffff", "\0")


_TEXT = sql.Text().with_variant(_WithoutNul(), "postgresql")


def _subject_columns() -> list[sql.Column[Any]]:
    return [
        sql.Column("subject_kind", sql.Text, nullable=False),
        sql.Column("subject", _TEXT, nullable=False, index=True),
    ]


def _table(name: str, record: type[Record], *indexed: str) -> sql.Table:
    columns: list[sql.Column[Any]] = [
        sql.Column("id", sql.Integer, primary_key=True, autoincrement=False)
    ]
    for each in fields(record)[1:]:
        is_union = get_origin(each.type) in (Union, UnionType)
        types: Any = get_args(each.type) if is_union else (each.type,)
        kind, is_indexed = _TYPES.get(types[0], _TEXT), each.name in indexed
        columns.append(sql.Column(each.name, kind, nullable=NoneType in types, index=is_indexed))
    return sql.Table(name, METADATA, *columns, *_subject_columns())


ORDERS = _table("orders", Order, "month", "state")
REPORTS = _table("reports", Report, "through")
VISITS = _table("visits", Visit, "order_id", "inspected_on", "outcome")
CASES = _table("cases", Case, "visit_id", "state")
PAYMENTS = _table("payments", Payment, "through")
TABLE_OF: dict[type[Record], sql.Table] = {
    Order: ORDERS,
    Report: REPORTS,
    Visit: VISITS,
    Case: CASES,
    Payment: PAYMENTS,
}
# For the web app: a crew's day, the orders that no queue made, and a crew's recent reports.
sql.Index("ix_orders_route", *ORDERS.c["month", "campaign", "crew", "day", "state"])
sql.Index("ix_orders_revision", *ORDERS.c["revision", "state"])
sql.Index(
    "ix_reports_from_phones",
    *REPORTS.c["crew", "inspected_on"],
    sqlite_where=REPORTS.c.version.is_not(None),
    postgresql_where=REPORTS.c.version.is_not(None),
)

# Append-only, but for erasure. `changes` gives each field's value before and after, as JSON.
EVENTS = sql.Table(
    "events",
    METADATA,
    sql.Column("id", sql.Integer, primary_key=True, autoincrement=False),
    sql.Column("at", sql.DateTime, nullable=False),
    sql.Column("by", sql.Text, nullable=False),
    sql.Column("record", sql.Text, nullable=False),
    sql.Column("record_id", sql.Integer, nullable=False),
    sql.Column("changes", sql.Text),
    *_subject_columns(),
)
# The deliveries whose rows are on record.
DELIVERIES = sql.Table("deliveries", METADATA, sql.Column("id", sql.Text, primary_key=True))
# The customers whose visits may differ from the copy in Parquet that training reads.
UNCOPIED = sql.Table("uncopied", METADATA, sql.Column("customer_id", _TEXT, nullable=False))
# One row. All records draw their ids from it, and updating it is the writers' lock.
COUNTER = sql.Table("counter", METADATA, sql.Column("next_id", sql.Integer, nullable=False))
# In PostgreSQL, one row: the key of the workspace that the ledger belongs to.
OWNER = sql.Table("owner", METADATA, sql.Column("key", sql.Text, nullable=False))
# The web app's accounts. The columns are the fields of `users.User`.
USERS = sql.Table(
    "users",
    METADATA,
    sql.Column("name", sql.Text, primary_key=True),
    sql.Column("role", sql.Text, nullable=False),
    sql.Column("crew", sql.Text),
    sql.Column("session_key", sql.Text, nullable=False, unique=True),
    sql.Column("password_hash", sql.Text),
    sql.Column("link_hash", sql.Text),
    sql.Column("link_expires_at", sql.DateTime),
)

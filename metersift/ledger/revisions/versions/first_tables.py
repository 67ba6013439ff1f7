"""The first tables. A revision never changes, so it spells out its columns."""

from typing import Any

from alembic import op
from sqlalchemy import Boolean, Column, Date, DateTime, Double, Integer, Text

revision, down_revision = "0001", None


def _optional(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names]


def _required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _observations() -> list[Column[Any]]:
    return [
        *_required(Date, "inspected_on"),
        *_optional(Date, "known_on"),
        *_optional(Text, "outcome", "finding", "seals", "note", "crew"),
        *_optional(Boolean, "is_confirmed"),
        *_optional(Double, "meter_read", "recovered_kwh", "connections_removed", "accounts_opened"),
        *_optional(Double, "billed_amount", "collected_amount", "cost"),
    ]


def _create_records(table: str, *columns: Column[Any], indexed: tuple[str, ...] = ()) -> None:
    key = Column("id", Integer, primary_key=True, autoincrement=False)
    op.create_table(table, key, *_required(Text, "subject_kind", "subject"), *columns)
    for name in ("subject", *indexed):
        op.create_index(f"ix_{table}_{name}", table, [name])


def upgrade() -> None:
    _create_records(
        "orders",
        *_required(Integer, "month"),
        *_required(Text, "source", "selected_as", "state"),
        *_optional(Text, "campaign", "pilot_arm", "crew", "note", "closed_as"),
        *_optional(Integer, "revision", "day", "stop"),
        *_optional(Double, "probability", "expected_kwh"),
        indexed=("month", "state"),
    )
    _create_records(
        "reports",
        *_observations(),
        *_required(Integer, "visit_id"),
        *_required(Text, "through"),
        *_optional(Text, "sheet_code"),
        *_required(Boolean, "is_decision", "is_withdrawn"),
        indexed=("through",),
    )
    _create_records(
        "visits",
        *_observations(),
        *_optional(Integer, "order_id"),
        *_required(Boolean, "is_answer", "is_withdrawn"),
        indexed=("order_id", "inspected_on", "outcome"),
    )
    _create_records(
        "cases",
        *_required(Integer, "visit_id", "instalments"),
        *_required(Text, "state"),
        *_optional(Text, "claim", "dropped_by"),
        *_optional(Date, "notified_on", "appealed_on", "decided_on", "due_on", "dropped_on"),
        *_optional(Double, "notified_amount", "owed_amount", "paid"),
        *_required(Double, "written_off"),
        indexed=("visit_id",),
    )
    _create_records(
        "payments",
        *_required(Date, "paid_on"),
        *_required(Double, "amount"),
        *_required(Text, "through"),
        *_optional(Text, "reference"),
        *_optional(Integer, "case_id"),
        *_required(Boolean, "is_write_off", "is_withdrawn"),
        indexed=("through",),
    )
    _create_records(
        "events",
        *_required(DateTime, "at"),
        *_required(Text, "by", "record"),
        *_required(Integer, "record_id"),
        *_optional(Text, "changes"),
    )
    op.create_table("deliveries", Column("id", Text, primary_key=True))
    op.create_table("uncopied", *_required(Text, "customer_id"))
    op.create_table("owner", *_required(Text, "key"))
    op.bulk_insert(op.create_table("counter", *_required(Integer, "next_id")), [{"next_id": 1}])

"""Reports from phones, with their versions and photos, and the indexes that the app reads by."""

from alembic import op
from sqlalchemy import Column, Integer, Text, text

revision, down_revision = "0003", "0002"


def upgrade() -> None:
    op.add_column("reports", Column("version", Integer))
    op.add_column("reports", Column("photos", Text))
    is_from_phone = text("version IS NOT NULL")
    op.create_index(
        "ix_reports_from_phones",
        "reports",
        ["crew", "inspected_on"],
        sqlite_where=is_from_phone,
        postgresql_where=is_from_phone,
    )
    op.create_index("ix_orders_route", "orders", ["month", "campaign", "crew", "day", "state"])
    op.create_index("ix_orders_revision", "orders", ["revision", "state"])
    op.create_index("ix_cases_state", "cases", ["state"])

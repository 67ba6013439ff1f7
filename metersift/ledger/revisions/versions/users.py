"""The web app's accounts."""

from alembic import op
from sqlalchemy import Column, DateTime, Text

revision, down_revision = "0002", "0001"


def upgrade() -> None:
    op.create_table(
        "users",
        Column("name", Text, primary_key=True),
        Column("role", Text, nullable=False),
        Column("crew", Text),
        Column("session_key", Text, nullable=False, unique=True),
        Column("password_hash", Text),
        Column("link_hash", Text),
        Column("link_expires_at", DateTime),
    )

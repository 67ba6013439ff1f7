"""The web app's accounts. They are in the ledger's database, so they move and back up with it."""

import secrets
from dataclasses import asdict, dataclass, field
from datetime import datetime

from metersift.ledger.database import Ledger
from metersift.ledger.schema import USERS
from metersift.ledger.transaction import Transaction


@dataclass(frozen=True)
class User:
    """Someone who may sign in.

    Attributes:
        crew: The crew's number, as its orders have it. None in any other role.
        session_key: Every session holds it, so a new key ends them all.
        link_hash: Of the one-time link with which they choose a password.
    """

    name: str
    role: str
    crew: str | None = None
    session_key: str = field(default_factory=secrets.token_hex, repr=False)
    password_hash: str | None = field(default=None, repr=False)
    link_hash: str | None = field(default=None, repr=False)
    link_expires_at: datetime | None = None


def users_with(source: Ledger | Transaction, **values: str) -> list[User]:
    """Those whose fields have these values, by name."""
    query = USERS.select().filter_by(**values).order_by(USERS.c.name)
    if isinstance(source, Transaction):
        return [User(*row) for row in source.connection.execute(query)]
    with source.snapshot() as connection:
        return [User(*row) for row in connection.execute(query)]


def store_user(changes: Transaction, user: User, action: str) -> None:
    """Adds or replaces the user. The event says `action`, and holds no secret."""
    changes.connection.execute(USERS.delete().filter_by(name=user.name))
    changes.connection.execute(USERS.insert().values(asdict(user)))
    changes.note("users", user.name, action=action, role=user.role, crew=user.crew)


def delete_user(changes: Transaction, name: str) -> None:
    changes.connection.execute(USERS.delete().filter_by(name=name))
    changes.note("users", name, action="removed")

"""Opening the ledger: field.db in the workspace, or the database that the settings name."""

import secrets
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from filelock import FileLock

from metersift.common.errors import MetersiftError, UsageError, private
from metersift.fieldwork.records import History, Subject
from metersift.ledger.schema import (
    DELIVERIES,
    EVENTS,
    METADATA,
    ORDERS,
    OWNER,
    REVISION,
    UNCOPIED,
    VISITS,
)
from metersift.ledger.transaction import Transaction, histories_of
from metersift.store.files import current_user, write_text
from metersift.store.workspace import Workspace

FILE = "field.db"
# Says that the workspace has had a ledger, so that a lost one is never taken for an empty one.
MARK = ".has-ledger"
# A random word that a ledger in PostgreSQL also holds. No other workspace can open that ledger.
KEY = ".ledger-key"
_WAIT_SECONDS, _CONNECT_SECONDS = 120, 10
_ROWS_AT_ONCE = 10_000
_POSTGRESQL = ("postgres", "postgresql")


class Ledger:
    """It has locks of its own, so recording a visit never waits for the monthly run."""

    def __init__(self, url: sql.URL) -> None:
        self._is_sqlite = url.get_backend_name() == "sqlite"
        # Only these parts are ever shown, since others may hold a password.
        self._place = "/".join(filter(None, [url.host, url.database]))
        patience = (
            {"timeout": _WAIT_SECONDS} if self._is_sqlite else {"connect_timeout": _CONNECT_SECONDS}
        )
        # No customer's data may reach a log through an error's text.
        self._engine = sql.create_engine(
            url, poolclass=sql.NullPool, connect_args=patience, hide_parameters=True
        )
        if self._is_sqlite:
            sql.event.listen(self._engine, "begin", _begin_in_sqlite)

    @classmethod
    def in_file(cls, path: Path) -> "Ledger":
        if not path.exists():
            path.touch(mode=0o600)
        return cls(sql.URL.create("sqlite", database=str(path)))

    @classmethod
    def at(cls, address: str) -> "Ledger":
        try:
            return cls(_postgresql_url(address))
        except ImportError as error:
            raise UsageError(
                f"field.database_url needs the driver {error.name}.",
                "Install metersift with its 'postgres' extra.",
            ) from None

    @contextmanager
    def _connected(self, **options: Any) -> Iterator[sql.Connection]:
        try:
            with self._engine.connect().execution_options(**options) as link, link.begin():
                yield link
        except sql.exc.DBAPIError as error:
            cause = str(error.orig).strip().partition("\n")[0].rstrip(".")
            raise MetersiftError(
                f"The ledger at {self._place} failed: {private(cause)}.",
                "Nothing was changed in it. Check it, then run the command again.",
            ) from None

    @contextmanager
    def snapshot(self) -> Iterator[sql.Connection]:
        """A connection that reads the ledger as it stood at one moment."""
        options = {} if self._is_sqlite else {"isolation_level": "REPEATABLE READ"}
        with self._connected(**options) as connection:
            yield connection

    @contextmanager
    def changing(self, by: str = "") -> Iterator[Transaction]:
        """One writer at a time. By default the changes are in the name of the system's user."""
        with self._connected(writes=True) as connection:
            yield Transaction(connection, by or current_user())

    def history(self, subject: Subject) -> History:
        with self.snapshot() as connection:
            return histories_of(connection, [subject])[0]

    def deliveries(self) -> set[str]:
        """The ids of those whose rows are on record."""
        with self.snapshot() as connection:
            return set(connection.scalars(DELIVERIES.select()))

    def visits_with(self, outcome: str) -> list[tuple[Subject, date]]:
        """Whom each was to and when, oldest first."""
        query = sql.select(*VISITS.c["subject_kind", "subject", "inspected_on"])
        query = query.filter_by(outcome=outcome, is_withdrawn=False).order_by("inspected_on")
        with self.snapshot() as connection:
            return [(Subject(kind, name), day) for kind, name, day in connection.execute(query)]

    def order_states(self, month: int) -> Counter[str]:
        """How many of the monthly queue's orders are in each state, the reserve apart."""
        query = sql.select(ORDERS.c.state).filter_by(month=month, campaign=None)
        query = query.where(ORDERS.c.revision.is_not(None), ORDERS.c.selected_as != "reserve")
        with self.snapshot() as connection:
            return Counter(connection.scalars(query))

    def has_uncopied(self) -> bool:
        with self.snapshot() as connection:
            return connection.scalar(UNCOPIED.select().limit(1)) is not None

    def revision(self) -> str | None:
        """Of its schema. None for a database that holds no ledger."""
        with self.snapshot() as connection:
            if not sql.inspect(connection).has_table("alembic_version"):
                return None
            return connection.scalar(sql.text("SELECT version_num FROM alembic_version"))

    def owner(self) -> str | None:
        """The `KEY` of its workspace. None for a file, or a database that holds no ledger."""
        with self.snapshot() as connection:
            has_table = sql.inspect(connection).has_table(OWNER.name)
            return connection.scalar(OWNER.select()) if has_table else None

    def upgrade(
        self, copying: sql.Connection | None = None, owner: str | None = None, to: str = "head"
    ) -> None:
        """Creates or migrates the tables, and fills new ones from another ledger, all at once."""
        from alembic import command
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", "metersift.ledger:revisions")
        with self._connected(writes=True) as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, to)
            if copying:
                _copy(copying, connection)
            if owner:
                connection.execute(OWNER.insert().values(key=owner))

    @contextmanager
    def copying_to(self, path: Path) -> Iterator[None]:
        """As the block ends, writes a SQLite file of the ledger as it was when it began.

        It has this one's revision, so that a backup made before an upgrade suits the old release.
        """
        revision = self.revision() or "head"
        with self.snapshot() as source:
            _last_event(source)  # A snapshot is of the moment of its first read.
            yield
            Ledger.in_file(path).upgrade(copying=source, to=revision)

    def move_to(self, database: "Ledger", owner: str) -> None:
        """Copies this file into an empty database and removes it. Safe to repeat."""
        self.upgrade()
        # As a writer, so that no report comes in between the copy and the removal.
        with self._connected(writes=True) as source:
            if database.revision() is None:
                database.upgrade(copying=source, owner=owner)
            with database.snapshot() as copy:
                if _last_event(copy) != _last_event(source):
                    raise UsageError(
                        f"{FILE} and the database in field.database_url hold different ledgers.",
                        f"Name an empty database, or move {FILE} away if the database's is right.",
                    )
            Path(self._place).unlink()


def _postgresql_url(address: str) -> sql.URL:
    try:
        url = sql.make_url(address)
    except (sql.exc.ArgumentError, ValueError):
        url = None
    # After an unescaped @ in a password, the rest of it is taken for the host, which errors show.
    if not (url and url.get_backend_name() in _POSTGRESQL and address.count("@") <= 1):
        raise UsageError(
            "field.database_url is not the address of a PostgreSQL database.",
            "Write it as postgresql://user:password@host/database, with any other @ as %40.",
        )
    return url.set(drivername="postgresql+psycopg2")


def _begin_in_sqlite(connection: sql.Connection) -> None:
    """Python's driver would begin only at the first change, and never for a table's creation."""
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("PRAGMA secure_delete = ON")
    # Or a large change would shut readers out long before its commit, its own process's too.
    connection.exec_driver_sql("PRAGMA cache_spill = OFF")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


def _copy(source: sql.Connection, target: sql.Connection) -> None:
    stored = sql.inspect(source)
    for table in (t for t in METADATA.sorted_tables if t is not OWNER and stored.has_table(t.name)):
        target.execute(table.delete())
        columns = table.c[*(each["name"] for each in stored.get_columns(table.name))]
        rows = source.execute(sql.select(*columns).execution_options(yield_per=_ROWS_AT_ONCE))
        for lot in rows.mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in lot])


def _last_event(connection: sql.Connection) -> object:
    return connection.execute(EVENTS.select().order_by(EVENTS.c.id.desc()).limit(1)).first()


def open_ledger(workspace: Workspace, address: str | None) -> Ledger:
    """Creates it on first use. A database that is named later takes over what field.db holds."""
    return _in_database(workspace, Ledger.at(address)) if address else _in_workspace(workspace)


def _in_workspace(workspace: Workspace) -> Ledger:
    if (workspace / MARK).exists():
        if (ledger := _in_existing_file(workspace)) is None:
            raise _missing(FILE)
        if ledger.revision() == REVISION:
            return ledger
    with FileLock(workspace / ".ledger.lock"):
        ledger = Ledger.in_file(workspace / FILE)
        ledger.upgrade()
        write_text(workspace / MARK, "")
    return ledger


def _in_existing_file(workspace: Workspace) -> Ledger | None:
    ledger = Ledger.in_file(workspace / FILE) if (workspace / FILE).exists() else None
    return ledger if ledger and ledger.revision() else None


def _in_database(workspace: Workspace, ledger: Ledger) -> Ledger:
    is_moved = (workspace / MARK).exists() and not (workspace / FILE).exists()
    if is_moved and _revision_if_ours(workspace, ledger) == REVISION:
        return ledger
    with FileLock(workspace / ".ledger.lock"):
        revision, local = _revision_if_ours(workspace, ledger), _in_existing_file(workspace)
        if (workspace / MARK).exists() and not (revision or local):
            raise _missing("The database in field.database_url")
        if not (workspace / KEY).exists():
            write_text(workspace / KEY, secrets.token_hex(16))
        key = (workspace / KEY).read_text()
        if local:
            local.move_to(ledger, key)
        ledger.upgrade(owner=None if revision or local else key)
        write_text(workspace / MARK, "")
    return ledger


def _revision_if_ours(workspace: Workspace, ledger: Ledger) -> str | None:
    """None for an empty database. A run would withdraw all the reports in another's ledger."""
    revision, key = ledger.revision(), workspace / KEY
    if revision and not (key.exists() and key.read_text() == ledger.owner()):
        raise UsageError(
            "The database in field.database_url belongs to another workspace or program.",
            "Name an empty database. A restored workspace needs its own, or none.",
        )
    return revision


def _missing(where: str) -> MetersiftError:
    return MetersiftError(
        f"{where} does not hold this workspace's ledger of orders, visits and cases.",
        "Check field.database_url, or restore the workspace from a backup.",
    )

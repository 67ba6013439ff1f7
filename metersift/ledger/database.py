"""Opening the ledger: field.db in the workspace, or the database that the settings name."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from filelock import FileLock

from metersift.common.errors import MetersiftError, UsageError
from metersift.fieldwork.records import History, Subject
from metersift.ledger.schema import DELIVERIES, METADATA, ORDERS, REVISION, UNCOPIED, VISITS
from metersift.ledger.transaction import Transaction, histories_of
from metersift.store.files import current_user, write_text
from metersift.store.workspace import Workspace

FILE = "field.db"
# Says that the workspace has had a ledger, so that a lost one is never taken for an empty one.
MARK = ".has-ledger"
_WAIT_SECONDS = 120
_ROWS_AT_ONCE = 10_000


class Ledger:
    """It has locks of its own, so recording a visit never waits for the monthly run."""

    def __init__(self, url: sql.URL) -> None:
        self._url = url
        is_sqlite = url.get_backend_name() == "sqlite"
        options = {"timeout": _WAIT_SECONDS} if is_sqlite else {}
        # No customer's data may reach a log through an error's text.
        self._engine = sql.create_engine(
            url, poolclass=sql.NullPool, connect_args=options, hide_parameters=True
        )
        if is_sqlite:
            sql.event.listen(self._engine, "begin", _begin_in_sqlite)

    @classmethod
    def in_file(cls, path: Path) -> "Ledger":
        if not path.exists():
            path.touch(mode=0o600)
        return cls(sql.URL.create("sqlite", database=str(path)))

    @classmethod
    def at(cls, url: str) -> "Ledger":
        try:
            return cls(sql.make_url(url))
        except (sql.exc.ArgumentError, ValueError):
            raise UsageError(
                "field.database_url is not a database's address.",
                "Write it as postgresql+psycopg2://user:password@host/database.",
            ) from None
        except ImportError as error:
            raise UsageError(
                f"field.database_url needs the driver {error.name}.",
                "Install metersift with its 'postgres' extra, and write postgresql+psycopg2://.",
            ) from None

    @contextmanager
    def _connected(self, **options: Any) -> Iterator[sql.Connection]:
        try:
            with self._engine.connect().execution_options(**options) as link, link.begin():
                yield link
        except sql.exc.DatabaseError as error:
            cause = str(error.orig).strip().partition("\n")[0]
            raise MetersiftError(
                f"The ledger at {self._url} failed: {cause}.",
                "Nothing was changed in it. Check it, then run the command again.",
            ) from None

    @contextmanager
    def snapshot(self) -> Iterator[sql.Connection]:
        """A connection that reads the ledger as it stood at one moment."""
        is_sqlite = self._engine.name == "sqlite"
        with self._connected(
            **({} if is_sqlite else {"isolation_level": "REPEATABLE READ"})
        ) as link:
            yield link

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

    def upgrade(self, copying: "Ledger | None" = None) -> None:
        """Creates or migrates the tables, and fills new ones from another ledger, all at once."""
        from alembic import command
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", "metersift.ledger:revisions")
        with self._connected(writes=True) as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
            if copying:
                with copying.snapshot() as source:
                    _copy(source, connection)


def _begin_in_sqlite(connection: sql.Connection) -> None:
    """Python's driver would begin only at the first change, and never for a table's creation."""
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("PRAGMA secure_delete = ON")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


def _copy(source: sql.Connection, target: sql.Connection) -> None:
    for table in METADATA.sorted_tables:
        target.execute(table.delete())
        rows = source.execute(table.select().execution_options(yield_per=_ROWS_AT_ONCE))
        for lot in rows.mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in lot])


def open_ledger(workspace: Workspace, url: str | None) -> Ledger:
    """Creates it on first use. A database that is named later takes over what field.db holds."""
    file = workspace / FILE
    if (workspace / MARK).exists() and not (url or file.exists()):
        raise _missing(FILE)
    ledger = Ledger.at(url) if url else Ledger.in_file(file)
    if (
        ledger.revision() == REVISION
        and (workspace / MARK).exists()
        and not (url and file.exists())
    ):
        return ledger
    with FileLock(workspace / ".ledger.lock"):
        is_new = ledger.revision() is None
        local = Ledger.in_file(file) if url and file.exists() else None
        if is_new and not local and (workspace / MARK).exists():
            raise _missing("The database in field.database_url" if url else FILE)
        if local and not is_new and not _are_alike(local, ledger):
            raise UsageError(
                f"Both {FILE} and the database in field.database_url hold a ledger.",
                f"Name an empty database, or move {FILE} away if the database's is the right one.",
            )
        if local:
            local.upgrade()
        ledger.upgrade(copying=local if is_new else None)
        write_text(workspace / MARK, "")
        if local:
            file.unlink()
    return ledger


def _are_alike(one: Ledger, other: Ledger) -> bool:
    """True after a move that was cut off between the copy and the removal of field.db."""

    def last_events(ledger: Ledger) -> list[Any]:
        events = METADATA.tables["events"]
        with ledger.snapshot() as connection:
            return list(connection.execute(events.select().order_by(events.c.id.desc()).limit(1)))

    return last_events(one) == last_events(other)


def _missing(where: str) -> MetersiftError:
    return MetersiftError(
        f"{where} does not hold this workspace's ledger of orders, visits and cases.",
        "Check field.database_url, or restore the workspace from a backup.",
    )

"""The workspace's own MLflow store: a SQLite database, and a folder of artifacts.

All SQL on MLflow's tables is here. MLflow has no call that moves stored paths, and none that
answers `status` without an import of seconds. tests/tracking holds both against the installed one.
"""

import sqlite3
import tempfile
import zlib
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from metersift.common.errors import MetersiftError, UsageError
from metersift.store.files import folder_until_exit, rewriting, sha256_of
from metersift.store.workspace import Workspace

DATABASE, BACKUP, ARTIFACTS = "mlflow.db", "mlflow-before-upgrade.db", "mlartifacts"
_ABSOLUTE_PATHS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
    ("model_versions", "source"),
)


def embedded_uri(workspace: Workspace) -> str:
    return _uri_of(workspace / DATABASE)


def writable_store(workspace: Workspace) -> str:
    """The URI of the database, once it is created or migrated, and knows where it is."""
    with FileLock(workspace / ".mlflow.lock"):
        _migrate(workspace / DATABASE)
        (workspace / ARTIFACTS).mkdir(mode=0o700, exist_ok=True)
        _relocate(workspace / DATABASE, workspace / ARTIFACTS)
    return embedded_uri(workspace)


def store_snapshot(workspace: Workspace) -> str:
    """The URI of a private copy of the database. Nothing is written to the workspace."""
    database = workspace / DATABASE
    return _snapshot(workspace, sha256_of(database) if database.exists() else None)


@cache
def _snapshot(workspace: Workspace, digest: str | None) -> str:
    """Kept for each state of the database, since MLflow never closes one that it has opened."""
    copy = folder_until_exit() / DATABASE
    if digest:
        copy_database(workspace / DATABASE, copy)
    _migrate(copy)
    _relocate(copy, workspace / ARTIFACTS)
    return _uri_of(copy)


def aliased_version(workspace: Workspace, model: str, alias: str) -> int | None:
    path = workspace / DATABASE
    if not path.exists() or not path.stat().st_size:
        return None
    with _connected(path) as database:
        query = "SELECT version FROM registered_model_aliases WHERE name = ? AND alias = ?"
        row = database.execute(query, (model, alias)).fetchone()
    return int(row[0]) if row else None


def creation_ms(workspace: Workspace, model: str, number: int) -> int:
    with _connected(workspace / DATABASE) as database:
        query = "SELECT creation_time FROM model_versions WHERE name = ? AND version = ?"
        return int(database.execute(query, (model, number)).fetchone()[0])


def copy_database(source: Path, target: Path) -> None:
    """In one transaction, so the target changes whole or not at all, even while it is open."""
    with _connected(source) as old, _connected(target) as new:
        old.backup(new)


def run_server(arguments: Sequence[str]) -> None:
    """MLflow's own server, for its UI."""
    from mlflow.cli import cli

    cli.main(["server", *arguments])


def _connected(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(path, timeout=30))


def _uri_of(database: Path) -> str:
    """SQLAlchemy writes it, since 2.1 expects a path to be percent-encoded and 2.0 does not."""
    from sqlalchemy import URL, make_url

    uri = URL.create("sqlite", database=str(database)).render_as_string()
    if make_url(uri).database != str(database):
        raise UsageError(
            f"This version of SQLAlchemy cannot open a database at {database}.",
            "Take the '?' out of the folder's name, or upgrade to SQLAlchemy 2.1.",
        )
    return uri


def _migrate(path: Path) -> None:
    """Create the tables, or bring them up to the installed MLflow and keep a backup.

    A copy is migrated, because a database that is cut off while it migrates never opens again.
    SQLite's `user_version` remembers which MLflow did so last.
    """
    installed = zlib.crc32(version("mlflow").encode()) // 2
    if not path.exists():
        path.touch(mode=0o600)
    with _connected(path) as database:
        if database.execute("PRAGMA user_version").fetchone() == (installed,):
            return
    with tempfile.TemporaryDirectory() as folder:
        if path.stat().st_size:
            copy_database(path, copy := Path(folder) / DATABASE)
            _run_mlflows_migrations(copy)
        else:
            (copy := Path(folder) / DATABASE).write_bytes(_new_database())
        with _connected(copy) as database:
            database.execute(f"PRAGMA user_version = {installed}")
        if path.stat().st_size:
            with rewriting(path.with_name(BACKUP)) as draft:
                copy_database(path, draft)
        copy_database(copy, path)


@cache
def _new_database() -> bytes:
    """MLflow's empty tables. Making them takes over a second, and gives the same every time."""
    with tempfile.TemporaryDirectory() as folder:
        _run_mlflows_migrations(path := Path(folder) / DATABASE)
        with _connected(path) as database:
            return database.serialize()


def _run_mlflows_migrations(database: Path) -> None:
    from alembic.util import CommandError
    from mlflow.db import commands

    try:
        commands.main(["upgrade", _uri_of(database)], standalone_mode=False)
    except CommandError as error:
        raise MetersiftError(
            f"{DATABASE} was last used by a newer MLflow than {version('mlflow')} ({error}).",
            f"Install that one again, or go back to {BACKUP} and lose what was logged since.",
        ) from None


def _relocate(path: Path, artifacts: Path) -> None:
    """Point stored artifact paths at this folder. The workspace may have been moved or copied."""
    with _connected(path) as database, database:
        for table, column in _ABSOLUTE_PATHS:
            stored = f"SELECT DISTINCT {column} FROM {table} WHERE {column} LIKE '%/{ARTIFACTS}/%'"
            for (old,) in database.execute(stored).fetchall():
                new = f"{artifacts.as_uri()}/{old.rpartition(f'/{ARTIFACTS}/')[2]}"
                if new != old:
                    update = f"UPDATE {table} SET {column} = ? WHERE {column} = ?"
                    database.execute(update, (new, old))

"""A query's rows from any database that SQLAlchemy reaches, saved as Parquet. It only reads."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy as sql
from sqlalchemy.exc import ArgumentError, DBAPIError, NoSuchModuleError

from metersift.common.errors import MetersiftError, UsageError

Row = Sequence[Any]
BATCH_ROWS = 50_000
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_OPTION = re.compile(r"(?i)pass|pwd|token|secret|odbc_connect")


class ConnectionFailedError(MetersiftError):
    """The database could not be reached, or stopped answering. Trying again may help."""


@dataclass(frozen=True)
class Database:
    """`source` is its name in the settings. No message shows its address."""

    source: str
    url: sql.URL = field(repr=False)

    @classmethod
    def at(cls, source: str, address: str, folder: Path) -> "Database":
        """`${NAME}` stands for an environment variable. A SQLite file is looked for in `folder`."""
        url = _parsed(source, _with_variables(source, address))
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg2")
        if url.get_backend_name() == "sqlite" and "uri" not in url.query:
            file = folder / (url.database or "")
            # SQLite would create it, and then complain of a missing table.
            if not file.is_file():
                raise UsageError(f"There is no database {file}.", f"Correct sources.{source}.url.")
            url = url.set(database=str(file))
        return cls(source, url)

    @contextmanager
    def rows(
        self, query: str, new_by: str | None, since: object
    ) -> Iterator[tuple[list[str], Iterator[Row]]]:
        """The columns' names, and the rows from `since` on, in the order of `new_by`."""
        with self._connection() as connection:
            try:
                streaming = connection.execution_options(yield_per=BATCH_ROWS)
                result = streaming.execute(_statement(query, new_by, since))
                yield list(result.keys()), iter(result)
            except DBAPIError as error:
                if error.connection_invalidated:
                    raise self._unreachable("The connection was lost", error) from None
                raise UsageError(
                    f"The query of source '{self.source}' failed: {self._words_of(error)}",
                    f"Check sources.{self.source}.query and new_by. Nothing was stored.",
                ) from None

    def _connection(self) -> sql.Connection:
        try:
            return sql.create_engine(self.url, poolclass=sql.NullPool).connect()
        except (ImportError, NoSuchModuleError):
            raise UsageError(
                f"Source '{self.source}' needs a driver for {self.url.drivername}.",
                "Install it beside metersift. The 'postgres' extra has PostgreSQL's.",
            ) from None
        except (DBAPIError, ArgumentError) as error:
            raise self._unreachable("No connection could be made", error) from None

    def _unreachable(self, what: str, error: Exception) -> ConnectionFailedError:
        return ConnectionFailedError(
            f"{what} to the database of source '{self.source}': {self._words_of(error)}",
            "Nothing was stored. Check the database, then run again.",
        )

    def _words_of(self, error: Exception) -> str:
        """The driver's first line, without any secret that it may quote."""
        words = str(getattr(error, "orig", error))
        secrets = [self.url.password or ""]
        for option, values in self.url.normalized_query.items():
            secrets += values if _SECRET_OPTION.search(option) else ()
        for secret in filter(None, secrets):
            words = words.replace(secret, "***")
        first_line, _, _ = words.strip().partition("\n")
        return f"{first_line.rstrip('.')}."


def _statement(query: str, new_by: str | None, since: object) -> sql.Select[Any]:
    # A colon in the user's query is no parameter, and a comment at its end must not eat ours.
    theirs = sql.text(query.strip().rstrip(";").replace(":", r"\:") + "\n")
    if new_by is None:
        return sql.select(sql.text("*")).select_from(theirs.columns().subquery("fetched"))
    fetched = theirs.columns(sql.column(new_by)).subquery("fetched")
    mark = fetched.c[new_by]
    statement = sql.select(sql.text("*")).select_from(fetched).order_by(mark)
    if since is None:
        return statement
    # Rows without a mark are asked for too, so that they are refused and not lost in silence.
    return statement.where((mark >= sql.bindparam("since", since)) | mark.is_(None))


def _with_variables(source: str, address: str) -> str:
    for name in _VARIABLE.findall(address):
        if name not in os.environ:
            raise UsageError(
                f"Source '{source}' needs the environment variable {name}.",
                "Set it where metersift runs. 'serve' reads it when it starts.",
            )
    if whole := _VARIABLE.fullmatch(address):
        return os.environ[whole[1]]
    return _VARIABLE.sub(lambda found: quote(os.environ[found[1]], safe=""), address)


def _parsed(source: str, address: str) -> sql.URL:
    try:
        url = sql.make_url(address)
    except (ArgumentError, ValueError):
        url = None
    # After an unescaped @ in a password, the rest of it is taken for the host, which errors show.
    if url is None or "@" in (url.host or ""):
        raise UsageError(
            f"sources.{source}.url is not a database's address.",
            "Write it as postgresql://user:${PASSWORD}@host/database.",
        )
    return url


class RowSpool:
    """Collects rows on disk, a batch at a time, and writes them as one Parquet file.

    Drivers name no types, and a column may be empty at first, so types are settled at the end.
    """

    def __init__(self, folder: Path, columns: dict[int, str]) -> None:
        """`columns` names the positions in a row that are kept."""
        self._folder, self._columns = folder, columns
        self._batch: list[Row] = []
        self._parts: list[Path] = []
        self.count = 0

    def add(self, row: Row) -> None:
        self._batch.append(row)
        self.count += 1
        if len(self._batch) == BATCH_ROWS:
            self._spill()

    def clear(self) -> None:
        self._batch, self._parts, self.count = [], [], 0

    def write(self, target: Path) -> None:
        if self._batch:
            self._spill()
        types_by_part = [pq.read_schema(part).types for part in self._parts]
        types = map(_common_type, zip(*types_by_part, strict=True))
        schema = pa.schema(zip(self._columns.values(), types, strict=True))
        with pq.ParquetWriter(target, schema) as writer:
            for part in self._parts:
                rows = pq.ParquetFile(part).read().rename_columns(schema.names)
                writer.write_table(rows.cast(schema, safe=False))
                part.unlink()

    def _spill(self) -> None:
        values = list(zip(*self._batch, strict=True))
        part = self._folder / f"part-{len(self._parts)}.parquet"
        pq.write_table(pa.table({str(at): _array(values[at]) for at in self._columns}), part)
        self._parts.append(part)
        self._batch = []


def _array(values: Sequence[Any]) -> pa.Array:
    """Values as an array. Numbers and dates keep their types, and anything else is text."""
    try:
        array = pa.array(values)
        if _is_plain(array.type):
            return array
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    return pa.array([None if value is None else str(value) for value in values], pa.string())


def _is_plain(kind: pa.DataType) -> bool:
    # Arrow would give a whole column one offset, and move summer's midnights to the day before.
    if pa.types.is_timestamp(kind):
        return kind.tz is None
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    return is_number or kind in (pa.null(), pa.bool_(), pa.string(), pa.date32())


def _common_type(types: Sequence[pa.DataType]) -> pa.DataType:
    schemas = [pa.schema({"column": kind}) for kind in set(types)]
    try:
        common = pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()
    return pa.string() if common == pa.null() else common

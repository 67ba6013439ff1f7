"""A query's rows from any database that SQLAlchemy reaches, saved as Parquet. It only reads."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from tempfile import mkdtemp
from typing import Any
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy as sql
from sqlalchemy.exc import ArgumentError, DBAPIError, NoSuchModuleError, ResourceClosedError

from metersift.common.errors import MetersiftError, UsageError, private
from metersift.sources.formats.grid import typed_number

Row = Sequence[Any]
BATCH_ROWS = 50_000
_BINARY = {bytes, bytearray, memoryview}
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SELECT = re.compile(r"(?is)(\s|\(|;|--[^\n]*\n|/\*.*?\*/)*+(select|with|values|table)\b")
_OTHER_COLONS = re.compile(r"(?<=[:\w]):|:(?!since\b)")
_BAD_ENCODING = re.compile(r"(?i)byte sequence|(?:could not|can't) (?:de|en)code")
_SECRET_OPTION = re.compile(r"(?i)pass|pwd|token|secret|odbc_connect")


class ConnectionFailedError(MetersiftError):
    """The database could not be reached, or stopped answering. Trying again may help."""


class UnreadableDate(str):
    """A date that Python cannot hold, such as one in the year 20245, as the database wrote it."""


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
    def rows(self, query: str, since: object) -> Iterator[tuple[list[str], Iterator[Row]]]:
        """The columns' names and the rows. The query runs as written, but for its `:since`."""
        if not _SELECT.match(query):
            raise self._failed("It is not a SELECT.")
        statement = sql.text(_OTHER_COLONS.sub(r"\\:", query.strip().rstrip(";")))
        if "since" in statement.compile().params:
            statement = statement.bindparams(since=since)
        with self._connection() as connection:
            try:
                result = connection.execution_options(yield_per=BATCH_ROWS).execute(statement)
                yield list(result.keys()), map(_without_bytes, result)
            except (DBAPIError, ResourceClosedError, UnicodeError) as error:
                if getattr(error, "connection_invalidated", False):
                    raise self._unreachable("The connection was lost", error) from None
                raise self._failed(self._words_of(error)) from None

    def _connection(self) -> sql.Connection:
        try:
            engine = sql.create_engine(self.url, poolclass=sql.NullPool)
            if prepare := _PREPARATIONS.get(engine.driver):
                sql.event.listen(engine, "connect", lambda own, _: prepare(own), insert=True)
            return engine.connect()
        except (ImportError, NoSuchModuleError):
            raise UsageError(
                f"Source '{self.source}' needs a driver for {self.url.drivername}.",
                "Install it beside metersift. The 'postgres' extra has PostgreSQL's.",
            ) from None
        except DBAPIError as error:
            raise self._unreachable("No connection could be made", error) from None
        except (ArgumentError, TypeError, ValueError, LookupError) as error:
            raise UsageError(
                f"The driver refuses the settings in sources.{self.source}.url "
                f"({', '.join(self.url.query) or 'its address'}): {self._words_of(error)}",
                "Correct or remove the one at fault.",
            ) from None

    def _failed(self, words: str) -> UsageError:
        remedy = f"Check sources.{self.source}.query."
        if _BAD_ENCODING.search(words):
            remedy = (
                f"Its text is in another encoding: name that in sources.{self.source}.url, as "
                "with ?client_encoding=latin1 for PostgreSQL, or convert it in the query."
            )
        return UsageError(
            f"The query of source '{self.source}' failed: {private(words)}",
            f"{remedy} Nothing was stored.",
        )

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


def _prepare_postgresql(connection: Any) -> None:
    from psycopg2 import extensions

    def lenient(caster: Any) -> Any:
        def cast(text: str, cursor: object) -> object:
            try:
                return caster(text, cursor)
            except ValueError:
                return UnreadableDate(text)

        return extensions.new_type(caster.values, caster.name, cast)

    for caster in (extensions.PYDATE, extensions.PYDATETIME, extensions.PYDATETIMETZ):
        extensions.register_type(lenient(caster), connection)
    # Such a database holds any bytes, and most often they are UTF-8.
    if connection.encoding == "SQLASCII":
        connection.set_client_encoding("UTF8")
    connection.readonly = True


def _prepare_sqlite(connection: Any) -> None:
    connection.execute("PRAGMA query_only = ON")


_PREPARATIONS = {"psycopg2": _prepare_postgresql, "pysqlite": _prepare_sqlite}


def _without_bytes(row: Row) -> Row:
    """Binary values in hexadecimal. A single byte is a number, since MySQL sends a BIT so."""
    if _BINARY.isdisjoint(map(type, row)):
        return row
    values = (bytes(value) if type(value) in _BINARY else value for value in row)
    return tuple(
        (value[0] if len(value) == 1 else f"0x{value.hex()}") if type(value) is bytes else value
        for value in values
    )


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
        self._folder, self._columns = Path(mkdtemp(dir=folder)), columns
        self._batch: list[Row] = []
        self._parts: list[Path] = []
        self.count = 0

    def add(self, row: Row) -> None:
        self._batch.append(row)
        self.count += 1
        if len(self._batch) >= BATCH_ROWS:
            self._spill()

    def take_over(self, other: "RowSpool") -> None:
        self._parts += other._parts
        self._batch += other._batch
        self.count += other.count

    def write(self, target: Path) -> None:
        if self._batch:
            self._spill()
        types_by_part = [pq.read_schema(part).types for part in self._parts]
        types = map(_common_type, zip(*types_by_part, strict=True))
        schema = pa.schema(zip(self._columns.values(), types, strict=True))
        with pq.ParquetWriter(target, schema) as writer:
            for part in self._parts:
                columns = map(_cast, pq.ParquetFile(part).read().columns, schema.types)
                writer.write_table(pa.table(list(columns), schema=schema))
                part.unlink()

    def _spill(self) -> None:
        values = list(zip(*self._batch, strict=True))
        part = self._folder / f"part-{len(self._parts)}.parquet"
        pq.write_table(pa.table({str(at): _array(values[at]) for at in self._columns}), part)
        self._parts.append(part)
        self._batch = []


def _array(values: Sequence[Any]) -> pa.Array:
    """Values as an array. Numbers and dates keep their types, and anything else is text."""
    kinds = set(map(type, values)) - {type(None)}
    if Decimal in kinds and kinds <= {Decimal, int, float}:
        values = [None if each is None or each != each else Decimal(str(each)) for each in values]
    try:
        array = pa.array(values)
        # Among dates, Arrow would take a number for a count of days, and drop a time of day.
        if _is_plain(array.type) and (len(kinds) < 2 or not pa.types.is_temporal(array.type)):
            return array
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    return _as_text(values)


def _as_text(values: Sequence[Any]) -> pa.Array:
    def text(value: object) -> str:
        if not isinstance(value, float | Decimal) or not math.isfinite(value):
            return str(value)
        is_long_id = isinstance(value, Decimal) and value == int(value)
        return str(int(value)) if is_long_id else typed_number(float(value))

    return pa.array([None if value is None else text(value) for value in values], pa.string())


def _cast(column: pa.ChunkedArray, kind: pa.DataType) -> pa.Array | pa.ChunkedArray:
    if kind == pa.string() != column.type:
        return _as_text(column.to_pylist())
    return column.cast(kind, safe=False)


def _is_plain(kind: pa.DataType) -> bool:
    # Arrow would give a whole column one offset, and move summer's midnights to the day before.
    if pa.types.is_timestamp(kind):
        return kind.tz is None
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    return is_number or kind in (pa.null(), pa.bool_(), pa.string(), pa.date32())


def _common_type(types: Sequence[pa.DataType]) -> pa.DataType:
    if any(map(pa.types.is_decimal, types)):
        # Arrow would leave too few digits for the integers.
        types = [pa.decimal128(19) if pa.types.is_integer(kind) else kind for kind in types]
    schemas = [pa.schema({"column": kind}) for kind in set(types)]
    try:
        common = pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()
    return pa.string() if common == pa.null() else common

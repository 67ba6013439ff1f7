"""What is new in a source's database, as a file that goes through the gate like any other."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from hashlib import blake2b
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from metersift.common.errors import DataRefusedError, UsageError, did_you_mean
from metersift.pipelines.job import Job, log
from metersift.settings import Settings
from metersift.settings.sources import Fetch, Mark, Source, Upload
from metersift.sources.formats.database import BATCH_ROWS, Database, Row, RowSpool
from metersift.sources.headers.layout import layout_of
from metersift.sources.words import plain
from metersift.store.deliveries import deliveries_in_use
from metersift.store.files import digest_of
from metersift.tables import Table


def database_sources(settings: Settings) -> list[str]:
    return [name for name, source in settings.sources.items() if source.url or source.query]


def fetch_source(job: Job, name: str, scratch: Path) -> Upload | None:
    """None if nothing is new. The mark moves only when the upload is stored as a delivery."""
    source, table, url, query = _described(name, job.settings)
    query_digest = digest_of(table, source.new_by, *query.split())
    fetches = [each.fetch for each in deliveries_in_use(job.workspace) if each.fetch]
    since = high_water_mark(
        each for each in fetches if (each.source, each.query_digest) == (name, query_digest)
    )
    folder = Path(tempfile.mkdtemp(dir=scratch))
    database = Database.at(name, url, job.workspace.root)
    log.debug("Asking the database of %s", name)
    with database.rows(query, source.new_by, since and since.value) as (columns, rows):
        spool = RowSpool(folder, _columns_for_the_gate(columns, table, source))
        through = _spool_new_rows(rows, _mark_reader(name, source, columns), since, spool)
    if not (through and spool.count):
        log.info("Nothing is new in the database of %s.", name)
        return None
    file = folder / f"{'-'.join(plain(name).split())}-database.parquet"
    spool.write(file)
    log.info("Fetched %s rows from the database of %s.", f"{spool.count:,}", name)
    fetch = Fetch(source=name, query_digest=query_digest, since=since, through=through)
    return Upload(file, table, source, fetch=fetch)


def high_water_mark(fetches: Iterable[Fetch]) -> Mark | None:
    """The end of the unbroken chain of fetches. What a withdrawn one held is fetched again."""
    mark = None
    for fetch in fetches:
        if fetch.since == mark:
            mark = fetch.through
    return mark


def _spool_new_rows(
    rows: Iterable[Row], mark_of: Callable[[Row], object], since: Mark | None, spool: RowSpool
) -> Mark | None:
    """Rows at the old mark come again, since more may have been posted under it.

    They are dropped if they are just the rows seen last time. Otherwise all of them are kept,
    so a late row arrives with the others of its bill.
    """
    mark = None
    for number, (value, rows_at_value) in enumerate(groupby(rows, mark_of)):
        digest = 0
        for row in rows_at_value:
            # A sum, because the order of these rows is up to the database.
            digest += int.from_bytes(blake2b(repr(row).encode(), digest_size=8).digest())
            spool.add(row)
            if spool.count % BATCH_ROWS == 0:
                log.debug("%s rows fetched", f"{spool.count:,}")
        mark = (value, f"{digest:x}")
        if number == 0 and Mark.of(*mark) == since:
            spool.clear()
    return Mark.of(*mark) if mark else None


def _mark_reader(name: str, source: Source, columns: Sequence[str]) -> Callable[[Row], object]:
    """Without `new_by` all rows share one mark, so the table is fetched whole if it has changed."""
    if source.new_by is None:
        return lambda _: None
    value_in = itemgetter(_position_of(source.new_by, columns))

    def mark_of(row: Row) -> object:
        value = value_in(row)
        if not Mark.can_hold(value):
            raise DataRefusedError(
                f"A row of source '{name}' has {'nothing' if value is None else repr(value)} in "
                f"{source.new_by}, so there is no telling whether it is new.",
                "Nothing was stored. Make the query give every row a number, date or text there, "
                "with COALESCE or CAST.",
            )
        return value

    return mark_of


def _columns_for_the_gate(columns: Sequence[str], table: Table, source: Source) -> dict[int, str]:
    """A `new_by` column that means nothing else stays behind, or a model might learn from it."""
    kept = dict(enumerate(columns))
    if source.new_by is not None:
        at = _position_of(source.new_by, columns)
        is_filtered_on = any(source.new_by.lower() in rule.lower() for rule in source.where)
        if at in layout_of(columns, table, source).unused and not is_filtered_on:
            del kept[at]
    return kept


def _position_of(name: str, columns: Sequence[str]) -> int:
    """The query has run, so the column is there, in whichever case the database spells it."""
    return [column.lower() for column in columns].index(name.lower())


def _described(name: str, settings: Settings) -> tuple[Source, Table, str, str]:
    if name not in settings.sources:
        raise UsageError(f"There is no source '{name}'.", did_you_mean(name, settings.sources))
    source = settings.sources[name]
    if not (source.table and source.url and source.query):
        missing = [key for key in ("table", "url", "query") if not getattr(source, key)]
        raise UsageError(
            f"Source '{name}' has no {' and no '.join(missing)}.",
            "A database source needs a table, a url and a query.",
        )
    return source, source.table, source.url, source.query

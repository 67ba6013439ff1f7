"""What is new in a source's database, as a file that goes through the gate like any other."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import Any

from metersift.common.errors import DataRefusedError, UsageError, did_you_mean, private
from metersift.pipelines.job import Job, log
from metersift.settings import Settings
from metersift.settings.sources import Fetch, Mark, Source, Upload
from metersift.sources.formats.database import Database, Row, RowSpool, UnreadableDate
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
    with database.rows(query, since and since.value) as (columns, rows):
        marked = _with_marks(rows, name, source, columns, since)
        spool, at_old_mark = (
            RowSpool(folder, _columns_for_the_gate(columns, table, source)) for _ in range(2)
        )
        through = _spool_new_rows(marked, since, spool, at_old_mark)
    if not spool.count:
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
    marked: Iterable[tuple[Any, Row]], since: Mark | None, spool: RowSpool, at_old_mark: RowSpool
) -> Mark:
    """Spool the rows past the old mark, whatever their order, and return the new mark.

    Rows at the old mark come again, since more may have been posted under it. They are dropped
    if they are just the rows seen last time. Otherwise all of them are kept, so a late row
    arrives with the others of its bill. A row whose mark cannot be read counts as one of them.
    """
    old = highest = since.value if since else None
    # Sums of the rows' digests, because their order is up to the database.
    of_old = of_highest = of_unreadable = 0
    for value, row in marked:
        if isinstance(value, UnreadableDate):
            of_unreadable += _digest(row)
            at_old_mark.add(row)
            continue
        if value != highest and (highest is None or value > highest):
            highest, of_highest = value, 0
        digest = _digest(row) if value in (old, highest) else 0
        of_highest += digest if value == highest else 0
        if value == old:
            of_old += digest
            at_old_mark.add(row)
        elif old is None or value > old:
            spool.add(row)
    if since != Mark.of(old, f"{of_old + of_unreadable:x}"):
        spool.take_over(at_old_mark)
    return Mark.of(highest, f"{of_highest + of_unreadable:x}")


def _digest(row: Row) -> int:
    return int.from_bytes(blake2b(repr(row).encode(), digest_size=8).digest())


def _with_marks(
    rows: Iterable[Row], name: str, source: Source, columns: Sequence[str], since: Mark | None
) -> Iterator[tuple[Any, Row]]:
    """Without `new_by` all rows share one mark, so the table is fetched whole if it has changed."""
    if source.new_by is None:
        yield from ((None, row) for row in rows)
        return
    at, other = _position_of(source.new_by, columns), since and since.value
    for row in rows:
        value = row[at]
        if not isinstance(value, UnreadableDate):
            if not (Mark.can_hold(value) and _is_comparable(value, other)):
                held = "nothing" if value is None else private(repr(value))
                raise DataRefusedError(
                    f"A row of source '{name}' has {held} in {source.new_by}, so there is no "
                    "telling whether it is new.",
                    "Nothing was stored. Make the query give every row the same kind of number, "
                    "date or text there, with COALESCE or CAST.",
                )
            other = value
        yield value, row


def _is_comparable(value: Any, other: Any) -> bool:
    try:
        return other is None or value <= other or value > other
    except (TypeError, ArithmeticError):
        return False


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
    """In whichever case the database spells it."""
    if name.lower() not in map(str.lower, columns):
        raise UsageError(
            f"The query gives no such column as new_by names: '{name}'.",
            did_you_mean(name, columns),
        )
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

"""A customer's rows, dropped by key from deliveries and other tables. A file changes whole."""

import csv
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import pyarrow.compute as pc
import pyarrow.parquet as pq

from metersift.findings.rows import ROWS_ERASED
from metersift.pipelines.erase import use
from metersift.pipelines.erase.customer import Customer, deliveries_of_customers, rows_of
from metersift.pipelines.job import Job
from metersift.settings.sources import Source
from metersift.sources.headers.matching import recognised
from metersift.sources.words import plain
from metersift.store.deliveries import CARRIED, MANIFEST
from metersift.store.files import rewriting, write_record
from metersift.store.parts import naming_damage

_BATCH_ROWS = 32_768
# A file of bad rows keeps its export's columns, each headed by its position and its name.
_EXPORTS_COLUMN = re.compile(r"\d+: (.*)", re.DOTALL)


def erase_from_deliveries(job: Job, customer: Customer) -> int:
    dropped = 0
    for delivery in deliveries_of_customers(job.workspace):
        if delivery.table in use.TABLES and len(theirs := rows_of(customer.id, delivery)):
            use.keep_use(job.workspace, delivery, theirs)
        own, carried = (
            sorted(f.glob("*.parquet")) for f in (delivery.folder, delivery.folder / CARRIED)
        )
        dropped += sum(drop_from_parquet(path, customer.id) for path in [*carried, *own])
        # Counted from the files, so that it also comes right after a crash at this point.
        rows_left = sum(pq.read_metadata(path).num_rows for path in own)
        if rows_left < delivery.rows_stored:
            delivery.rows_filtered += delivery.rows_stored - rows_left
            delivery.rows_stored = rows_left
            others = [each for each in delivery.findings if each.code != ROWS_ERASED.code]
            delivery.findings = [*others, ROWS_ERASED()]
            write_record(delivery.folder / MANIFEST, delivery)
    return dropped


def erase_from_quarantine(job: Job, customer: Customer) -> int:
    return sum(drop_from_csv(path, customer, source) for path, source in quarantined(job))


def quarantined(job: Job) -> list[tuple[Path, Source]]:
    """Each file of customers' bad rows, and how its export was read."""
    deliveries = deliveries_of_customers(job.workspace)
    files = [(job.workspace / "quarantine" / f"{each.id}.csv", each.source) for each in deliveries]
    return [(path, source) for path, source in files if path.exists()]


def drop_from_parquet(path: Path, customer_id: str) -> int:
    """Gives the number of rows dropped."""
    with naming_damage(path):
        if "customer_id" not in pq.read_schema(path).names:
            return 0
        ids = pq.read_table(path, columns=["customer_id"])[0].cast("string")
    is_theirs = pc.equal(ids, customer_id)
    if count := pc.sum(is_theirs).as_py() or 0:
        is_kept, start = pc.invert(is_theirs.fill_null(False)), 0
        with (
            rewriting(path) as draft,
            pq.ParquetFile(path) as source,
            pq.ParquetWriter(draft, source.schema_arrow, write_page_checksum=True) as writer,
        ):
            for batch in source.iter_batches(_BATCH_ROWS):
                writer.write(batch.filter(is_kept.slice(start, len(batch)).combine_chunks()))
                start += len(batch)
    return count


def drop_from_csv(path: Path, customer: Customer, source: Source | None = None) -> int:
    if count := count_in_csv(path, customer, source):
        with rewriting(path) as draft, _as_text(draft, "w") as file:
            others = (row for row, is_theirs in _csv_rows(path, customer, source) if not is_theirs)
            csv.writer(file, lineterminator="\n").writerows(others)
    return count


def count_in_csv(path: Path, customer: Customer, source: Source | None = None) -> int:
    return sum(is_theirs for _, is_theirs in _csv_rows(path, customer, source))


def _as_text(path: Path, mode: str) -> IO[str]:
    return path.open(mode, encoding="utf-8", errors="surrogateescape", newline="")


def _csv_rows(
    path: Path, customer: Customer, source: Source | None
) -> Iterator[tuple[list[str], bool]]:
    """Each row, and whether it is the customer's. Nothing, for a file that has no ids."""
    with _as_text(path, "r") as file:
        rows = csv.reader(file)
        header = next(rows, [])
        if ids_in := _key_of(header, source or Source()):
            yield header, False
            for row in rows:
                ids = {each.strip(' "').removeprefix("'") for each in ids_in(row)}
                yield row, customer.id in ids


def _key_of(header: list[str], source: Source) -> Callable[[list[str]], list[str]] | None:
    """What gives the cells of a row that may be its customer's id."""
    own = [name.removeprefix("\ufeff") for name in header]
    if "customer_id" in own:
        return lambda row: row[own.index("customer_id") :][:1]
    names = [found[1] for found in map(_EXPORTS_COLUMN.fullmatch, header) if found]
    if mapped := source.columns.get("customer_id"):
        positions = [at for at, name in enumerate(names) if plain(name) == plain(mapped)]
    else:
        positions = recognised(names, "customers").get("customer_id", [])

    def ids_in(row: list[str]) -> list[str]:
        cells = row[len(header) - len(names) :]
        # A line that could not be split has all its values in its first cell.
        if not any(cells[1:]):
            cells = [*cells[:1], *re.split(r"[;,|\t]", "".join(cells))]
            return [*cells[:1], *cells[1 + positions[0] :][:1]]
        return cells[positions[0] :][:1]

    return ids_in if positions else None

"""Erased customers in exports: as they are read, in the inbox, and once put away."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from metersift.common.arrays import Array
from metersift.common.errors import MetersiftError
from metersift.pipelines.ingest.inbox import upload_for
from metersift.pipelines.job import Job, log
from metersift.settings import Settings
from metersift.settings.sources import Upload
from metersift.sources.export import Export
from metersift.sources.rows import Rows
from metersift.store.erased import Erased
from metersift.store.files import commit
from metersift.store.inbox import DONE, waiting_files
from metersift.store.redaction import Traces, mentions


def is_erased(rows: Rows, erased: Erased) -> Array:
    if "customer_id" not in rows.typed:
        return np.zeros(len(rows.typed), bool)
    ids = rows.typed["customer_id"]
    return ids.isin(erased.among(ids.cat.categories)).to_numpy()


def without_erased(rows: Rows, erased: Erased) -> Rows:
    """They go before any check, which might quarantine one or show it as an example."""
    if not erased.receipts or not (is_theirs := is_erased(rows, erased)).any():
        return rows
    kept = np.flatnonzero(~is_theirs)
    typed = rows.typed.iloc[kept].reset_index(drop=True)
    typed["customer_id"] = typed["customer_id"].cat.remove_unused_categories()
    return replace(
        rows, typed=typed, batch=rows.batch.take(kept), verdicts=rows.verdicts.take(kept)
    )


def erase_from_inbox(job: Job, traces: Traces) -> int:
    put_away = [path for path in (job.workspace / "inbox" / DONE).rglob("*") if path.is_file()]
    changed = erase_from_copies(job, [*waiting_files(job.workspace), *put_away])
    # What is left of the id is in a file, or a row, that the reader cannot make out.
    unreadable = [path for path in put_away if path.exists() and mentions(path, traces)]
    for path in unreadable:
        path.unlink()
    return changed + len(unreadable)


def waiting_with_erased(job: Job) -> list[Path]:
    """Files that could not be rewritten, and cannot be deleted before they are ingested."""
    return [upload.path for upload, _, _ in _holding_erased(job, waiting_files(job.workspace))]


def erase_from_copies(job: Job, paths: Iterable[Path]) -> int:
    """CSV and Parquet files lose the rows. Any other is deleted, once it has been ingested."""
    changed = 0
    for upload, lines, others in _holding_erased(job, paths):
        if _rewritten(job, upload, lines, others):
            changed += 1
        elif upload.path.is_relative_to(job.workspace / "inbox" / DONE):
            upload.path.unlink()
            changed += 1
    return changed


def _holding_erased(job: Job, paths: Iterable[Path]) -> Iterator[tuple[Upload, set[int], int]]:
    erased = Erased.of(job.workspace)
    for path in paths if erased.receipts else ():
        log.debug("Looking through %s", path.name)
        try:
            upload = upload_for(path, job.settings.sources)
            lines, others = _lines_of_the_erased(upload, erased, job.settings)
        except MetersiftError:
            continue
        if lines:
            yield upload, lines, others


def _lines_of_the_erased(
    upload: Upload, erased: Erased, settings: Settings
) -> tuple[set[int], int]:
    """Their line numbers, and how many rows the others have."""
    lines, others = set(), 0
    for rows in Export(upload.path, upload.table, upload.source, settings.limits, allow_empty=True):
        is_theirs = is_erased(rows, erased)
        lines.update(rows.batch.lines[is_theirs].tolist())
        others += int((~is_theirs).sum())
    return lines, others


def _rewritten(job: Job, upload: Upload, lines: set[int], others: int) -> bool:
    """The new file is believed only if it reads back as the old one less those rows."""
    path = upload.path
    with job.workspace.staging() as scratch:
        draft = scratch / path.name
        is_parquet = path.suffix.lower() in (".parquet", ".pq")
        (_copy_rows if is_parquet else _copy_lines)(path, draft, lines)
        try:
            found = _lines_of_the_erased(
                replace(upload, path=draft), Erased.of(job.workspace), job.settings
            )
        except MetersiftError:
            return False
        if found != (set(), others):
            return False
        # The inbox goes by the files' ages.
        os.utime(draft, ns=(path.stat().st_atime_ns, path.stat().st_mtime_ns))
        commit(draft, path)
    return True


def _copy_lines(source: Path, target: Path, but: set[int]) -> None:
    with source.open("rb") as old, target.open("wb") as new:
        new.writelines(line for number, line in enumerate(old, 1) if number not in but)


def _copy_rows(source: Path, target: Path, but: set[int]) -> None:
    with pq.ParquetFile(source) as old, pq.ParquetWriter(target, old.schema_arrow) as new:
        first = 1
        for batch in old.iter_batches():
            new.write(batch.filter(~np.isin(np.arange(first, first + len(batch)), list(but))))
            first += len(batch)

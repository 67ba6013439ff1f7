"""Erased customers in exports: as they are read, in the inbox, and once put away."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from metersift.common.arrays import Array
from metersift.common.errors import MetersiftError
from metersift.common.months import Month
from metersift.consumption.periods import has_inclusive_ends
from metersift.findings.deliveries import NO_ROWS
from metersift.pipelines.erase import use
from metersift.pipelines.erase.customer import Customer
from metersift.pipelines.ingest import resends
from metersift.pipelines.ingest.inbox import upload_for
from metersift.pipelines.job import Job, log
from metersift.quality.evidence import SHEET
from metersift.quality.rows import RowAccount
from metersift.settings import Settings
from metersift.settings.sources import Upload
from metersift.sources.export import Export
from metersift.sources.rows import Rows
from metersift.store.dataset import ALL_BUCKETS
from metersift.store.deliveries import Delivery, MonthSummary
from metersift.store.erased import Erased
from metersift.store.files import commit
from metersift.store.inbox import DONE, waiting_files
from metersift.store.parts import as_arrow, as_frame, read_parts
from metersift.store.workspace import Workspace
from metersift.tables import Declaration


def is_erased(rows: Rows, erased: Erased) -> Array:
    if "customer_id" not in rows.typed:
        return np.zeros(len(rows.typed), bool)
    ids = rows.typed["customer_id"]
    return ids.isin(erased.among(ids.cat.categories)).to_numpy()


class ErasedRows:
    """Takes them out of one export before any check could quarantine one or show it."""

    def __init__(self, workspace: Workspace, table: Declaration, header: Sequence[str]) -> None:
        self._workspace, self._erased = workspace, Erased.of(workspace)
        self._is_use = table.name in use.TABLES
        self._account = RowAccount(table, list(header), Path(os.devnull))
        self._good: list[pd.DataFrame] = []

    def without(self, rows: Rows) -> Rows:
        if not self._erased.receipts or not (is_theirs := is_erased(rows, self._erased)).any():
            return rows
        if self._is_use and len(good := self._account.admit(_taken(rows, is_theirs))):
            self._good.append(as_frame(as_arrow(good.drop(columns=SHEET))))
        return _taken(rows, ~is_theirs)

    def keep_beside(self, delivery: Delivery) -> None:
        """Keeps their use with the finished delivery, which is then news even with no other row."""
        if not self._good:
            return
        rows = pd.concat(self._good, ignore_index=True)
        if "period_start" in rows:
            rows["is_end_inclusive"] = _has_inclusive_ends(delivery, rows)
        use.keep_use(self._workspace, delivery, rows)
        if not delivery.rows_stored:
            delivery.findings = [each for each in delivery.findings if each.code != NO_ROWS.code]
            ends = sorted(rows.get("period_end", ()))
            delivery.months = {str(Month.of(each)): MonthSummary() for each in ends}
            delivery.carries = []


def _taken(rows: Rows, is_taken: Array) -> Rows:
    at = np.flatnonzero(is_taken)
    typed = rows.typed.iloc[at].reset_index(drop=True)
    typed["customer_id"] = typed["customer_id"].cat.remove_unused_categories()
    return replace(rows, typed=typed, batch=rows.batch.take(at), verdicts=rows.verdicts.take(at))


def _has_inclusive_ends(delivery: Delivery, rows: pd.DataFrame) -> bool:
    """As the rest of their export has, since a single bill cannot tell."""
    parts = read_parts(delivery.folder, delivery.parts, ALL_BUCKETS, ["is_end_inclusive"])
    said = (part["is_end_inclusive"][0].as_py() for part in parts if len(part))
    return bool(next(said, has_inclusive_ends(rows)))


def twin_in_force(
    own: str, known: Sequence[Delivery], still_to_come: Sequence[str]
) -> Delivery | None:
    """As in `resends`. A correction of an erased customer's bill also makes a file news again."""
    theirs = use.erased_use(known).deliveries
    holds_theirs = any(each.fingerprint == own for each in theirs)
    if holds_theirs and not resends.twin_in_force(own, theirs, still_to_come):
        return None
    return resends.twin_in_force(own, known, still_to_come)


def erase_from_inbox(job: Job, customer: Customer) -> int:
    """Files that still wait are left as they are, since the balance needs their bills."""
    put_away = [path for path in (job.workspace / "inbox" / DONE).rglob("*") if path.is_file()]
    changed = erase_from_copies(job, put_away)
    # What is left of the id is in a file, or a row, that the reader cannot make out.
    unreadable = [path for path in put_away if path.exists() and customer.is_in_bytes_of(path)]
    for path in unreadable:
        path.unlink()
    return changed + len(unreadable)


def waiting_with_erased(job: Job) -> list[Path]:
    return [upload.path for upload, _, _ in _holding_erased(job, waiting_files(job.workspace))]


def erase_from_copies(job: Job, ingested: Iterable[Path]) -> int:
    """CSV and Parquet files lose the rows. Any other is deleted."""
    holding = list(_holding_erased(job, ingested))
    for upload, lines, others in holding:
        if not _rewritten(job, upload, lines, others):
            upload.path.unlink()
    return len(holding)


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

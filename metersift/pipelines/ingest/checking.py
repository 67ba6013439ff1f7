"""Reading and checking files in turn, each against what is stored and what was read before it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from metersift.common.errors import DataRefusedError
from metersift.common.parallel import read_ahead
from metersift.findings import Finding
from metersift.findings.deliveries import MISSING_COLUMNS
from metersift.findings.wholeness import COLUMNS_KEPT, CUT_LAST_ROW
from metersift.pipelines.ingest.erased_rows import ErasedRows, twin_in_force
from metersift.pipelines.ingest.inbox import still_being_written
from metersift.pipelines.ingest.joint_checks import JointChecks
from metersift.pipelines.ingest.parts import PartFinisher, part_count, register_of
from metersift.pipelines.ingest.resends import fingerprint
from metersift.pipelines.ingest.review import Review, Staged, Unreadable
from metersift.pipelines.ingest.unchanged import put_unchanged_rows_aside
from metersift.pipelines.job import Job, log
from metersift.quality.bills import misdated_findings
from metersift.quality.energy import loss_findings
from metersift.quality.evidence import SHEET, Evidence, added_up
from metersift.quality.ids import id_findings
from metersift.quality.rows import RowAccount
from metersift.settings.sources import Upload, require_file
from metersift.sources.export import Export
from metersift.sources.formats.delimited import ends_with_line_break
from metersift.store.dataset import Dataset
from metersift.store.deliveries import (
    Delivery,
    all_deliveries,
    of_table,
    staged_bad_rows,
)
from metersift.store.files import sha256_of
from metersift.store.inbox import FileState
from metersift.store.parts import Spool
from metersift.tables import DECLARATIONS, TABLES, Table


def check_files(
    job: Job,
    uploads: Sequence[Upload],
    stored: Sequence[Delivery],
    scratch: Path,
    skips_empty: bool = False,
) -> Review:
    """Stage the files in `scratch`, with their findings, as deliveries that would follow `stored`.

    With `skips_empty`, a file of visits or events that has nothing filled in is passed over.
    """
    uploads = sorted(uploads, key=lambda each: TABLES.index(each.table))
    for upload in uploads:
        require_file(upload.path, job.settings.limits)
    states = [FileState.of(each.path) for each in uploads]
    digests = [sha256_of(each.path) for each in uploads]
    fingerprints = list(map(fingerprint, uploads, digests))
    stored = [each for each in stored if not each.is_from_ledger]
    review, staging = Review(), _Staging(job, stored, scratch)
    for at, upload in enumerate(uploads):
        name, may_be_empty = upload.path.name, skips_empty and _may_have_no_news(upload.table)
        if twin := twin_in_force(fingerprints[at], staging.known, fingerprints[at + 1 :]):
            review.notes.append(f"{name} is already stored, as delivery {twin.id}.")
            continue
        try:
            limits = job.settings.limits
            export = Export(upload.path, upload.table, upload.source, limits, may_be_empty, scratch)
            if review.unreadable:
                continue  # Its header is sound. Its rows cannot be judged without the other file's.
            staged = staging.read(upload, export, digests[at])
        except DataRefusedError as error:
            review.unreadable.append(Unreadable.of(upload.path, error))
            continue
        if may_be_empty and not (staged.delivery.rows_stored or staged.delivery.rows_quarantined):
            review.notes.append(f"{name} has nothing filled in, so it is skipped.")
        else:
            staging.files.append(staged)
    for upload, state in zip(uploads, states, strict=True):
        if FileState.of(upload.path) != state:
            raise still_being_written(upload.path)
    if not review.unreadable:
        review.staged = staging.files
        JointChecks(review.staged, stored, job.settings.compute.partition_rows).add_findings()
    return review


def _may_have_no_news(table: Table) -> bool:
    """A month can pass with no visit or tip. It cannot pass with no bills, or no customers."""
    return not DECLARATIONS[table].is_metered and register_of(table) != table


class _Staging:
    """The scratch folder, and the files that are staged in it so far."""

    def __init__(self, job: Job, stored: Sequence[Delivery], scratch: Path) -> None:
        self._job, self._stored, self._scratch = job, stored, scratch
        self._last_number = max((each.number for each in all_deliveries(job.workspace)), default=0)
        self.files: list[Staged] = []

    @property
    def known(self) -> list[Delivery]:
        return [*self._stored, *(each.delivery for each in self.files)]

    def read(self, upload: Upload, export: Export, sha256: str) -> Staged:
        """Write the file's good rows as the next delivery, and check them."""
        table = DECLARATIONS[upload.table]
        name = f"{self._last_number + len(self.files) + 1:06d}-{fingerprint(upload, sha256)}"
        folder = self._scratch / name
        folder.mkdir(exist_ok=True)
        partition_rows = self._job.settings.compute.partition_rows
        parts = part_count(export.estimated_rows, table.name, self.known, partition_rows)
        spool = Spool(folder, parts, table.id_column)
        account = RowAccount(table, list(export.layout.header), staged_bad_rows(folder))
        erased = ErasedRows(self._job.workspace, table, export.layout.header)
        columns: list[str] = []
        for rows in read_ahead(export):
            others = erased.without(rows)
            account.count_erased(len(rows.typed) - len(others.typed))
            kept = account.admit(others)
            columns = [name for name in kept.columns if name not in ("line", SHEET)]
            if len(kept):
                spool.add(kept)
            log.debug(f"{upload.path.name}: {account.read:,} rows read")
        spool.close()

        delivery = Delivery(
            id=name,
            table=table.name,
            file_name=upload.path.name,
            sha256=sha256,
            source=upload.source,
            columns=columns,
            parts=len(spool.ranges),
            rows_read=account.read,
            rows_stored=account.stored,
            rows_quarantined=account.quarantined,
            rows_filtered=account.filtered,
            ends_with_line_break=ends_with_line_break(upload.path),
            fetch=upload.fetch,
            folder=folder,
        )
        self._finish_parts(delivery, spool, account)
        erased.keep_beside(delivery)
        delivery.findings += export.findings
        put_unchanged_rows_aside(self._job, delivery, self.known)
        return Staged(delivery, export.summary, account.energy)

    def _finish_parts(self, delivery: Delivery, spool: Spool, account: RowAccount) -> None:
        limits = self._job.settings.ingest
        partition_rows = self._job.settings.compute.partition_rows
        finish = PartFinisher(delivery, spool, Dataset(self.known), partition_rows)
        parts = range(delivery.parts if account.stored else 0)
        evidence = Evidence(findings=list(account.findings), energy=account.energy)
        for each in self._job.run_here(f"check {delivery.file_name}", finish, parts):
            evidence.add(each)
        delivery.months = dict(sorted(evidence.months.items()))
        if delivery.table == "customers":
            delivery.carries = [each.id for each in of_table(self.known, "customers")]
            delivery.carries_every_column = True
            delivery.rows_carried = evidence.counts["carried"]
        delivery.findings = [
            *_cut_last_row(delivery, self.known),
            *account.objections(limits.max_bad_share),
            *id_findings(evidence.counts, delivery.table, register_of(delivery.table)),
            *misdated_findings(evidence.counts),
            *_missing_columns(delivery, self.known),
            *added_up(evidence.findings),
        ]
        # Accepting a file's many bad rows accepts the loss of their energy too.
        if all(finding.code != "too_many_bad_rows" for finding in delivery.findings):
            delivery.findings[:0] = loss_findings(account.energy, limits.max_lost_share)


def _missing_columns(delivery: Delivery, stored: Sequence[Delivery]) -> Iterator[Finding]:
    # Reports of a visit merge by field, so each sender gives only the columns that it knows.
    for last in of_table(stored, delivery.table)[-1:] if delivery.table != "inspections" else ():
        if lost := [name for name in last.columns if name not in delivery.columns]:
            has_records = register_of(delivery.table) == delivery.table
            yield (COLUMNS_KEPT if has_records else MISSING_COLUMNS)(columns=", ".join(lost))


def _cut_last_row(delivery: Delivery, stored: Sequence[Delivery]) -> Iterator[Finding]:
    """A number that lost its last digits is still a number, and shows only by the line break."""
    if delivery.ends_with_line_break is not False or _may_have_no_news(delivery.table):
        return
    alike = [
        each
        for each in of_table(stored, delivery.table)
        if (each.source, each.columns) == (delivery.source, delivery.columns)
        and each.ends_with_line_break is not None
    ]
    if alike and alike[-1].ends_with_line_break:
        yield CUT_LAST_ROW(earlier=alike[-1].file_name)

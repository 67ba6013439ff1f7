"""Checking files at the gate and storing them as deliveries: all of them, or none."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from metersift.common.errors import DataRefusedError
from metersift.pipelines.ingest import inbox
from metersift.pipelines.ingest.erased_rows import erase_from_copies
from metersift.pipelines.ingest.parts import register_of
from metersift.pipelines.ingest.resends import fingerprint, twin_in_force
from metersift.pipelines.ingest.review import Review, Unreadable, new_report_path, write_report
from metersift.pipelines.ingest.staging import Intake
from metersift.pipelines.job import Job, log
from metersift.settings.sources import Upload, require_file
from metersift.store.deliveries import Delivery, all_deliveries, store_together
from metersift.store.erased import Erased
from metersift.store.files import sha256_of
from metersift.store.inbox import FileState, put_away
from metersift.tables import DECLARATIONS, TABLES, Table

Accepted = Mapping[str, str] | None
# Told the verdict, once its report is written and before a refusal is raised.
Listener = Callable[[Job, Review], None]


def ingest_files(job: Job, uploads: Sequence[Upload], accepted: Accepted = None) -> list[Delivery]:
    """`accepted` gives the codes of the critical findings to override, each with its reason."""
    return ingest(job, uploads, accepted).deliveries


def ingest_inbox(
    job: Job,
    accepted: Accepted = None,
    also: Sequence[Upload] = (),
    listener: Listener | None = None,
) -> Review:
    """The inbox's files, oldest first, together with `also`. Once stored they are put away."""
    paths = inbox.settled_files(job)
    uploads = [inbox.upload_for(path, job.settings.sources) for path in paths]
    review = ingest(job, [*uploads, *also], accepted, listener, skips_empty=True)
    erase_from_copies(job, put_away(job.workspace, paths))
    return review


def ingest(
    job: Job,
    uploads: Sequence[Upload],
    accepted: Accepted = None,
    listener: Listener | None = None,
    skips_empty: bool = False,
) -> Review:
    with job.workspace.staging() as scratch:
        review = check_files(job, uploads, scratch, skips_empty)
        review.accept(accepted or {})
        if review.staged or review.unreadable:
            write_report(review, new_report_path(job.workspace), review.verdict)
        if review.staged and not review.objections:
            store_together(job.workspace, review.deliveries)
    _log(review)
    if listener and review.report:
        listener(job, review)
    if review.objections:
        raise _refusal(review)
    return review


def check_files(job: Job, uploads: Sequence[Upload], scratch: Path, skips_empty: bool) -> Review:
    uploads = sorted(uploads, key=lambda each: TABLES.index(each.table))
    review = Review()
    number = max((each.number for each in all_deliveries(job.workspace)), default=0) + 1
    stored, erased = job.dataset.deliveries, Erased.of(job.workspace)
    intake = Intake(job.settings, stored, scratch, number, job.run_here, log.debug, erased)
    for upload in uploads:
        require_file(upload.path, job.settings.limits)
    states = [FileState.of(each.path) for each in uploads]
    digests = [sha256_of(each.path) for each in uploads]
    fingerprints = list(map(fingerprint, uploads, digests))
    for at, upload in enumerate(uploads):
        name, may_be_empty = upload.path.name, skips_empty and _may_have_no_news(upload.table)
        try:
            if twin := twin_in_force(fingerprints[at], intake.known, fingerprints[at + 1 :]):
                review.notes.append(f"{name} is already stored, as delivery {twin.id}.")
            elif review.unreadable:
                # Its rows cannot be judged without the unreadable file's, but its header can.
                intake.open(upload, may_be_empty)
            else:
                delivery = intake.stage(upload, digests[at], may_be_empty).delivery
                if may_be_empty and not (delivery.rows_stored or delivery.rows_quarantined):
                    intake.staged.pop()
                    review.notes.append(f"{name} has nothing filled in, so it is skipped.")
        except DataRefusedError as error:
            review.unreadable.append(Unreadable.of(upload.path, error))
    for upload, state in zip(uploads, states, strict=True):
        if FileState.of(upload.path) != state:
            raise inbox.still_being_written(upload.path)
    if not review.unreadable:
        review.staged = intake.close()
    return review


def _may_have_no_news(table: Table) -> bool:
    """A month can pass with no visit or tip. It cannot pass with no bills, or no customers."""
    return not DECLARATIONS[table].is_metered and register_of(table) != table


def _log(review: Review) -> None:
    for note in review.notes:
        log.info("%s", note)
    for delivery in review.deliveries:
        for finding in delivery.findings:
            # Where there are no lines to look up, only the examples say who is meant.
            named = "" if finding.lines else "; ".join(map(str, finding.examples))
            text = f"{finding} Such as: {named}" if named else str(finding)
            if finding.severity == "warning" or finding.code in delivery.overrides:
                log.warning("%s: %s", delivery.file_name, text)
            elif finding.severity == "info" and not finding.count:
                log.info("%s: %s", delivery.file_name, text)
        if not review.objections:
            log.info(
                f"Stored %s as {delivery.table} delivery {delivery.id}: "
                f"{delivery.rows_stored:,} rows, {delivery.rows_quarantined:,} quarantined, "
                f"{delivery.rows_filtered:,} left out.",
                delivery.file_name,
            )
    for path in review.bad_rows.values():
        log.info("Bad rows: %s", path)
    if review.report:
        log.info("Findings: %s", review.report)


def _refusal(review: Review) -> DataRefusedError:
    causes = " ".join(f"{name}: {finding}" for name, finding in review.objections)
    remedy = "Nothing was stored."
    if options := review.override_options:
        remedy += f" If the data is right as it is, run the command again with {options}."
    return DataRefusedError(causes, remedy)

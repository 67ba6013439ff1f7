"""Fetching and checking files, and storing them as deliveries: all of them, or none."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from metersift.common.errors import DataRefusedError, UsageError, did_you_mean
from metersift.findings.registry import BY_CODE, OVERRIDABLE
from metersift.pipelines.erase.discretion import QuotingRefusalError, discreet_findings
from metersift.pipelines.field.deliveries import catch_up
from metersift.pipelines.ingest import inbox
from metersift.pipelines.ingest.checking import check_files
from metersift.pipelines.ingest.database import database_sources, fetch_source
from metersift.pipelines.ingest.erased_rows import erase_from_copies
from metersift.pipelines.ingest.review import Review, Unreadable, write_report
from metersift.pipelines.job import Job, log, reading
from metersift.reports.pages import render
from metersift.settings import load_settings
from metersift.settings.sources import Upload, require_file
from metersift.store.deliveries import Delivery, store_together
from metersift.store.files import now, sha256_of, unused
from metersift.store.inbox import put_away
from metersift.store.workspace import Workspace

# The codes of the critical findings to override, each with its reason.
Accepted = Mapping[str, str] | None


def ingest_files(
    job: Job, uploads: Sequence[Upload], accepted: Accepted = None, databases: Sequence[str] = ()
) -> list[Delivery]:
    """Store these files and what is new in the named database sources, or refuse them all."""
    with job.workspace.staging() as scratch:
        fetched = _fetched(job, databases, scratch)
        review = job.io_step(check_and_store, job, [*uploads, *fetched], accepted)
    job.io_step(catch_up, job)
    return review.deliveries


def ingest_inbox(job: Job, accepted: Accepted = None) -> Review:
    """Likewise for the inbox and every database source. Stored files leave the inbox."""
    with job.workspace.staging() as scratch:
        fetched = _fetched(job, database_sources(job.settings), scratch)
        review = job.io_step(empty_the_inbox, job, fetched, accepted)
    job.io_step(catch_up, job)
    return review


def dry_run(root: Path, overrides: Sequence[str], upload: Upload, scratch: Path) -> Review:
    """Check one file as ingesting would, against the workspace if there is one. Stores nothing."""
    if Workspace.exists(root):
        job = reading(root, overrides)
    else:
        job = Job(Workspace(root), load_settings(root, overrides), may_write=False)
    try:
        require_file(upload.path, job.settings.limits)
    except DataRefusedError as error:
        return Review(unreadable=[Unreadable.of(upload.path, error)])
    # A file that is already stored is not judged against itself.
    sha256 = sha256_of(upload.path)
    others = [each for each in job.dataset.deliveries if each.sha256 != sha256]
    return check_files(job, [upload], others, scratch)


def _fetched(job: Job, databases: Sequence[str], scratch: Path) -> list[Upload]:
    uploads = (job.io_step(fetch_source, job, name, scratch) for name in databases)
    return [upload for upload in uploads if upload]


def empty_the_inbox(job: Job, fetched: Sequence[Upload], accepted: Accepted) -> Review:
    """Check and store its files with the `fetched` ones, once no copy into it is under way."""
    paths = inbox.settled_files(job)
    uploads = [inbox.upload_for(path, job.settings.sources) for path in paths]
    review = check_and_store(job, [*uploads, *fetched], accepted, skips_empty=True)
    erase_from_copies(job, put_away(job.workspace, paths))
    return review


def check_and_store(
    job: Job, uploads: Sequence[Upload], accepted: Accepted, skips_empty: bool = False
) -> Review:
    """Report on the files, and store them or raise. A repeat passes over what is stored."""
    for code in accepted or ():
        if code not in BY_CODE:
            raise UsageError(f"No finding has the code '{code}'.", did_you_mean(code, OVERRIDABLE))
    with job.workspace.staging() as scratch:
        review = check_files(job, uploads, job.dataset.deliveries, scratch, skips_empty)
        review.accept(accepted or {})
        if review.staged or review.unreadable:
            page = unused(job.workspace / "reports" / f"ingest-{now():%Y%m%d-%H%M%S}.html")
            write_report(review, page, review.verdict, job.language)
        told = _discreet(review)
        if review.staged and not review.objections:
            store_together(job.workspace, told.deliveries)
            for delivery, stored in zip(review.deliveries, told.deliveries, strict=True):
                delivery.folder = stored.folder
    _tell_the_operator(job, told)
    if review.objections:
        remedy = "Nothing was stored."
        if options := review.override_options:
            remedy += f" If the data is right as it is, run the command again with {options}."
        raise QuotingRefusalError(review.causes, remedy, told.causes)
    return review


def _discreet(review: Review) -> Review:
    """The review as logs, Prefect and manifests have it. Only its page quotes the files' cells."""
    staged = []
    for each in review.staged:
        findings = discreet_findings(each.delivery.findings)
        staged.append(
            replace(each, delivery=each.delivery.model_copy(update={"findings": findings}))
        )
    unreadable = [
        replace(each, objections=discreet_findings(each.objections)) for each in review.unreadable
    ]
    return replace(review, staged=staged, unreadable=unreadable)


def _tell_the_operator(job: Job, review: Review) -> None:
    for note in review.notes:
        log.info("%s", note)
    for delivery in review.deliveries:
        _log_findings(delivery)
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
        link = job.link_to(review.report)
        job.operator.show("data-findings", render("findings.md", review=review, link=link))
        job.operator.tell(f"Data findings: {link}")


def _log_findings(delivery: Delivery) -> None:
    for finding in delivery.findings:
        if finding.severity == "warning" or finding.code in delivery.overrides:
            log.warning("%s: %s", delivery.file_name, finding)
        elif finding.severity == "info" and not finding.count:
            log.info("%s: %s", delivery.file_name, finding)

"""Checking files and storing them as deliveries."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from metersift.common.errors import DataRefusedError
from metersift.reports.pages import render
from metersift.settings.sources import Upload, require_file
from metersift.stages.intake import Intake, Staged
from metersift.stages.job import Job, log
from metersift.store.deliveries import MANIFEST, Delivery, Note, all_deliveries
from metersift.store.files import commit, now, sha256_of, write_record, write_text
from metersift.tables import TABLES

# Nothing could be stored from these, so there is nothing for an operator to accept.
_FINAL = ("no_rows",)


def ingest_files(
    job: Job, uploads: Sequence[Upload], accepted: Mapping[str, str] | None = None
) -> list[Delivery]:
    """Ingestion from start to end, for callers that run no flow."""
    with job.workspace.staging() as scratch:
        staged = check_files(job, uploads, scratch)
        if staged:
            pass_the_gate(job, staged, accepted or {})
        return [store_delivery(job, each) for each in staged]


def check_files(job: Job, uploads: Sequence[Upload], scratch: Path) -> list[Staged]:
    for upload in uploads:
        require_file(upload.path, job.settings.limits)
    number = max((each.number for each in all_deliveries(job.workspace)), default=0) + 1
    intake = Intake(job.settings, job.dataset.deliveries, scratch, number, job.run_here, log.debug)
    for upload in sorted(uploads, key=lambda each: TABLES.index(each.table)):
        sha256 = sha256_of(upload.path)
        if twin := intake.twin_of(upload, sha256):
            log.info("%s is already stored, as delivery %s.", upload.path.name, twin.id)
        else:
            intake.stage(upload, sha256)
    return intake.close()


def pass_the_gate(job: Job, staged: Sequence[Staged], accepted: Mapping[str, str]) -> None:
    """Report the findings; then refuse every file unless each critical one is accepted by code."""
    for each in staged:
        each.delivery.overrides = {
            finding.code: Note(reason=accepted[finding.code])
            for finding in each.objections
            if finding.code in accepted and finding.code not in _FINAL
        } | each.delivery.overrides
    objections = [(each.delivery.file_name, f) for each in staged for f in each.objections]
    verdict = "Refused: nothing was stored." if objections else "Accepted."
    report = job.workspace / "reports" / f"ingest-{now():%Y%m%d-%H%M%S}.html"
    write_text(report, render("ingest.html", staged=staged, verdict=verdict))
    for each in staged:
        for finding in each.delivery.findings:
            if finding.severity == "warning" or finding.code in each.delivery.overrides:
                log.warning("%s: %s", each.delivery.file_name, finding)
    log.info("Findings: %s", report)
    if objections:
        codes = " ".join(
            sorted({f"--override {f.code}" for _, f in objections if f.code not in _FINAL})
        )
        raise DataRefusedError(
            " ".join(f"{name}: {finding}" for name, finding in objections),
            "Nothing was stored. Correct the export"
            + (f", or if it is right, ingest it with {codes} --reason 'why'." if codes else "."),
        )


def store_delivery(job: Job, staged: Staged) -> Delivery:
    delivery, workspace = staged.delivery, job.workspace
    write_record(delivery.folder / MANIFEST, delivery)
    # Quarantine goes first: a delivery must never exist without the rows that it set aside.
    if staged.quarantine.exists():
        commit(staged.quarantine, workspace / "quarantine" / f"{delivery.id}.csv")
    commit(delivery.folder, workspace / "data" / delivery.table / delivery.id)
    log.info(
        f"Stored %s as {delivery.table} delivery {delivery.id}: {delivery.rows_stored:,} rows, "
        f"{delivery.rows_quarantined:,} quarantined, {delivery.rows_filtered:,} left out.",
        delivery.file_name,
    )
    return delivery

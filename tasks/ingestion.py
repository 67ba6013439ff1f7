"""The stages of ingestion, as tasks. Their findings go to the run that the operator started."""

from collections.abc import Sequence

from metersift.reports.pages import render
from metersift.settings.sources import Upload
from metersift.stages import ingestion
from metersift.stages.ingestion import Accepted
from metersift.stages.intake import Review
from metersift.stages.job import Job
from metersift.stages.links import link_to
from metersift.tasks.console import show, tell
from metersift.tasks.runners import io_step


def _show_findings(job: Job, review: Review) -> None:
    link = review.report and link_to(job, review.report)
    show("data-findings", render("findings.md", review=review, link=link))
    tell(f"Data findings: {link}")


@io_step
def ingest_files(job: Job, uploads: Sequence[Upload], accepted: Accepted) -> Review:
    return ingestion.ingest(job, uploads, accepted, _show_findings)


@io_step
def ingest_inbox(job: Job, accepted: Accepted, also: Sequence[Upload] = ()) -> Review:
    return ingestion.ingest_inbox(job, accepted, also, _show_findings)

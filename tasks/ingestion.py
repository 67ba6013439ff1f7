"""The stages of ingestion, as tasks. Their findings go to the run that the operator started."""

from collections.abc import Sequence

from metersift.pipelines.ingest import pipeline
from metersift.pipelines.ingest.pipeline import Accepted
from metersift.pipelines.ingest.review import Review
from metersift.pipelines.job import Job
from metersift.reports.pages import render
from metersift.settings.sources import Upload
from metersift.tasks.console import show, tell
from metersift.tasks.runners import io_step


def _show_findings(job: Job, review: Review) -> None:
    link = review.report and job.link_to(review.report)
    show("data-findings", render("findings.md", review=review, link=link))
    tell(f"Data findings: {link}")


@io_step
def ingest_files(job: Job, uploads: Sequence[Upload], accepted: Accepted) -> Review:
    return pipeline.ingest(job, uploads, accepted, _show_findings)


@io_step
def ingest_inbox(job: Job, accepted: Accepted, also: Sequence[Upload] = ()) -> Review:
    return pipeline.ingest_inbox(job, accepted, also, _show_findings)

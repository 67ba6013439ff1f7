"""The stages of ingestion, as tasks."""

from collections.abc import Mapping, Sequence

from prefect.artifacts import create_markdown_artifact

from metersift.reports.pages import render
from metersift.stages import ingestion
from metersift.stages.intake import Staged
from metersift.stages.job import Job
from metersift.tasks.runners import io_step, step

check_files = step(ingestion.check_files)
store_delivery = io_step(ingestion.store_delivery)


@io_step
def pass_the_gate(job: Job, staged: Sequence[Staged], accepted: Mapping[str, str]) -> None:
    verdict = "Refused: nothing was stored."
    try:
        ingestion.pass_the_gate(job, staged, accepted)
        verdict = "Accepted."
    finally:
        findings = render("findings.md", staged=staged, verdict=verdict)
        create_markdown_artifact(findings, "data-findings")

from metersift.pipelines.ingest.pipeline import ingest_files
from metersift.settings.sources import Upload
from metersift.tasks.flows import job_flow
from metersift.tasks.job import started


@job_flow
def ingest(
    uploads: list[Upload],
    accepted: dict[str, str] | None = None,
    sources: list[str] | None = None,
    workspace: str | None = None,
    overrides: list[str] | None = None,
) -> list[str]:
    """Check files, and what is new in these database sources, and store all of them or none."""
    with started("ingest", workspace, overrides) as job:
        return [delivery.id for delivery in ingest_files(job, uploads, accepted, sources or ())]

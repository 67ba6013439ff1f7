from prefect import flow

from metersift.settings.sources import Upload
from metersift.tasks.ingestion import check_files, pass_the_gate, store_delivery
from metersift.tasks.job import started


@flow(flow_run_name="ingest")
def ingest(
    uploads: list[Upload],
    accepted: dict[str, str] | None = None,
    workspace: str | None = None,
    overrides: list[str] | None = None,
) -> list[str]:
    """Check files and store them as deliveries: all of them, or none."""
    with started("ingest", workspace, overrides) as job, job.workspace.staging() as scratch:
        staged = check_files(job, uploads, scratch)
        if staged:
            pass_the_gate(job, staged, accepted or {})
        return [store_delivery(job, each).id for each in staged]

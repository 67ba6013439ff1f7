"""Web addresses of published outputs."""

from pathlib import Path
from urllib.parse import quote

from metersift.stages.job import Job
from metersift.store.runs import served_addresses


def link_to(job: Job, published: Path) -> str:
    """Where `serve` offers a published file or folder, now or once it is started."""
    served = served_addresses(job.workspace)
    address = (served and served.outputs) or job.settings.serve.outputs_address
    return f"{address}/{quote(published.relative_to(job.workspace.root).as_posix())}"

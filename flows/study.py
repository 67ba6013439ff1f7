from pathlib import Path

from metersift.pipelines.train.study import run_study
from metersift.tasks.flows import job_flow
from metersift.tasks.job import started


@job_flow
def study(
    recipe: str = "cordoba",
    out: str | None = None,
    workspace: str | None = None,
    overrides: list[str] | None = None,
) -> None:
    """Run the thesis's comparison tables. An interrupted study resumes."""
    with started("study", workspace, overrides) as job:
        run_study(job, job.recipe(recipe), Path(out) if out else None)

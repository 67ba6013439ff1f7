from pathlib import Path

from metersift.modelling.study import cells_of
from metersift.pipelines.train.study import study_run
from metersift.settings.recipes import load_recipe
from metersift.tasks.flows import job_flow
from metersift.tasks.job import started
from metersift.tasks.studying import prepare_study, run_cells, write_study
from metersift.tasks.training import build_examples


@job_flow
def study(
    recipe: str = "cordoba",
    out: str | None = None,
    workspace: str | None = None,
    overrides: list[str] | None = None,
) -> None:
    """Run the thesis's comparison tables. An interrupted study resumes."""
    with started("study", workspace, overrides) as job:
        base = load_recipe(recipe, job.workspace.root)
        cells = list(cells_of(base))
        prepared = prepare_study(job, base, build_examples(job, None, base.functions))
        path = Path(out) / "report.html" if out else job.workspace / "reports" / "study.html"
        with study_run(job, prepared, base) as run:
            run_cells(job, prepared, cells, run)
            write_study(job, prepared, cells, run, path)

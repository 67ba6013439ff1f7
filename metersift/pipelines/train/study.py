"""The study's cells. Each finished one is an MLflow run, which is how a study resumes."""

import json
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from metersift.evaluation.examples import Examples, split_latest
from metersift.modelling.study import Cell, CellResult, cells_of, run_cell, study_results
from metersift.modelling.training_rows import require_both_classes, trainable
from metersift.pipelines.job import Job, log
from metersift.pipelines.train.leaks import examples_without_leaks
from metersift.reports.study import study_report, study_verdict
from metersift.reports.training import grid_heat_map
from metersift.settings.recipes import Recipe
from metersift.store.files import digest_of, write_text
from metersift.tracking.experiments import recipe_params
from metersift.tracking.tracker import STUDY, Run

_HEAT_MAP = "grid.svg"
_SCORES = "holdout_scores.json"


@dataclass(frozen=True)
class Study:
    """`key` names the data, settings, recipe and what a cell keeps. Resuming needs the same."""

    key: str
    earlier: Examples
    held_out: Examples


def run_study(job: Job, base: Recipe, out: Path | None = None) -> None:
    """Runs each variation of the `base` recipe that is not done yet, and writes the report."""
    cells = list(cells_of(base))
    examples, _ = examples_without_leaks(job, None, base.functions)
    study = job.step(_prepare_study, job, base, examples)
    path = out / "report.html" if out else job.workspace / "reports" / "study.html"
    with job.tracker.run(STUDY, f"study of {base.name}", {"kind": "study"}) as run:
        run.trace_to(list(job.dataset.deliveries))
        job.step(_run_cells, job, study, cells, run)
        job.io_step(_write_study, job, study, cells, run, path)


def _prepare_study(job: Job, base: Recipe, examples: Examples) -> Study:
    settings = job.settings
    earlier, held_out = split_latest(trainable(examples, settings)[0], settings.train.holdout_share)
    require_both_classes(earlier, held_out, base)
    key = digest_of(job.dataset.digest, base, settings.features, settings.train, _SCORES, _HEAT_MAP)
    return Study(key, earlier, held_out)


def _finished_cells(job: Job, study: Study) -> dict[str, Any]:
    runs = job.tracker.find(STUDY, f"tags.study = '{study.key}' and attributes.status = 'FINISHED'")
    return {run.info.run_name: run for run in runs}


def _run_cells(job: Job, study: Study, cells: list[Cell], parent: Run) -> None:
    done = _finished_cells(job, study)
    todo = [cell for cell in cells if cell.name not in done]
    if len(todo) < len(cells):
        log.info("Resuming: %d of %d cells are done.", len(cells) - len(todo), len(cells))
    outcome_of = partial(run_cell, study.earlier, study.held_out, job.settings.train.seed)
    # A cell with one candidate is one task; a grid's candidates are tasks of their own.
    single = [cell for cell in todo if not cell.is_grid]
    for cell, outcome in zip(single, job.run("study cell", outcome_of, single), strict=True):
        _log_cell(parent, study, cell, outcome)
    for cell in (each for each in todo if each.is_grid):
        _log_cell(parent, study, cell, outcome_of(cell, job.run))


def _log_cell(parent: Run, study: Study, cell: Cell, outcome: CellResult) -> None:
    tags = {"kind": "cell", "study": study.key, "table": cell.table}
    params = recipe_params(cell.recipe) | {"row": cell.row, "column": cell.column}
    with parent.child(cell.name, tags) as run:
        run.log(params, outcome.figures)
        files: dict[str, str | bytes] = {_SCORES: json.dumps(outcome.scores.tolist())}
        if cell.is_grid:
            files[_HEAT_MAP] = grid_heat_map(outcome.trials, cell.recipe.search.metric)
        run.attach(files)


def _write_study(job: Job, study: Study, cells: list[Cell], parent: Run, path: Path) -> None:
    runs = _finished_cells(job, study)
    outcomes, heat_maps = {}, {}
    for cell in cells:
        run = runs[cell.name]
        scores = np.array(json.loads(_attached(job, run.info.run_id, _SCORES)))
        outcomes[cell.name] = CellResult(run.data.metrics, [], scores)
        if cell.is_grid:
            heat_maps[cell.row] = _attached(job, run.info.run_id, _HEAT_MAP)
    findings = study_results(cells, outcomes, study.held_out, job.settings.train.seed)
    language = job.language
    report = study_report(findings, study.earlier, study.held_out, heat_maps, language)
    write_text(path, report)
    parent.attach({"report.html": report})
    log.info("%s", study_verdict(findings, findings.overall, language))
    log.info("Report: %s", path)


def _attached(job: Job, run_id: str, name: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        return Path(job.tracker.artifacts_of(run_id).download_artifacts(name, folder)).read_bytes()

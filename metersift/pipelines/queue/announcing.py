"""What is said of a published queue: in alerts, on the terminal, in Prefect and in MLflow."""

import os
from functools import partial
from pathlib import Path

import pandas as pd

from metersift.common.months import Month
from metersift.pipelines.job import Job, log
from metersift.reports.pages import DISCLAIMER, render
from metersift.results.past_queues import result_in_words
from metersift.store.queues import Manifest, entries_in, folder_of, manifest_in, queue_folder
from metersift.tracking.tracker import QUEUES

_DRIFT_CODES = ("far_from_training", "shift_from_last_month")
_SHOWN_IDS, _SHOWN_PAST_QUEUES = 20, 3


def alert(job: Job, manifest: Manifest) -> None:
    folder = folder_of(job.workspace, manifest)
    summary = f"{manifest.entries:,} visits, as revision {manifest.revision} in {folder}"
    log.info("Published %s", summary)
    for finding in manifest.findings:
        log.warning("%s", finding)
    job.operator.alert("Queue published", f"{summary}\n{link_to(job, manifest, 'report.html')}")
    warnings = [each for each in manifest.findings if each.severity == "warning"]
    if drift := [each.message for each in warnings if each.code in _DRIFT_CODES]:
        job.operator.alert("Drift", " ".join(drift))


def link_to(job: Job, manifest: Manifest, name: str) -> str:
    """The address of one of this revision's files."""
    return job.link_to(folder_of(job.workspace, manifest) / name, manifest.revision)


def show_links(job: Job, manifest: Manifest) -> None:
    """Prefect opens a run on its log, so the links go there as well as into the artifact."""
    operator, report = job.operator, link_to(job, manifest, "report.html")
    operator.show("queue", _summary(job, manifest))
    operator.headline(f"{manifest.month}: {manifest.entries:,} visits. {report}")
    if changes := manifest.changes:
        entered, left = len(changes.entered), len(changes.left)
        operator.tell(f"Since the last revision, {entered} entered and {left} left.")
    operator.tell(f"Report: {report}")
    operator.tell(f"For crews: {link_to(job, manifest, 'queue.xlsx')}")
    if manifest.has_losses:
        operator.tell(f"Losses: {link_to(job, manifest, 'losses/report.html')}")


def queue_in_brief(
    job: Job, month: Month, campaign: str | None, entries: int
) -> tuple[pd.DataFrame, list[str]]:
    """The first few entries, and lines on what changed, what was found before and what to open."""
    folder, language = queue_folder(job.workspace, month, campaign), job.language
    manifest, lines = manifest_in(folder), []
    measure = "probability" if manifest.is_calibrated else "score"
    top = entries_in(folder).head(min(entries, manifest.entries)).round({measure: 2})
    top = top.rename(columns={"customer_id": "customer", "reasons": "why"})
    for name, ids in manifest.changes or ():
        listed = ", ".join(ids[:_SHOWN_IDS]) + (", …" if len(ids) > _SHOWN_IDS else "")
        lines.append(f"{len(ids)} {name} since the last revision{': ' if ids else '.'}{listed}")
    for past in manifest.past_queues[-_SHOWN_PAST_QUEUES:]:
        which = "All queues" if past.queue == "all" else f"Queue {past.queue}"
        lines.append(f"{which}: {result_in_words(past, language)}")
    shown = os.path.relpath(folder) if folder.is_relative_to(Path.cwd()) else folder
    lines.append(language.say(DISCLAIMER))
    lines += [f"Report:    {shown}/report.html", f"For crews: {shown}/queue.xlsx"]
    if manifest.has_losses:
        lines.append(f"Losses:    {shown}/losses/report.html")
    return top[["rank", "customer", measure, "why"]], lines


def record_in_mlflow(job: Job, manifest: Manifest) -> None:
    """One run for each revision, with what past queues found. Safe to repeat."""
    name = f"{manifest.campaign or ''} {manifest.month} revision {manifest.revision}".strip()
    is_recorded = f"attributes.run_name = '{name}' and attributes.status = 'FINISHED'"
    if job.tracker.find(QUEUES, is_recorded):
        return
    folder = folder_of(job.workspace, manifest)
    tags = {"kind": "queue", "queue_folder": folder, "prefect_run": job.flow_run_id}
    params = manifest.model_dump(include={"month", "revision", "model_version", "recipe"})
    with job.tracker.run(QUEUES, name, tags) as run:
        run.log(params, _metrics(manifest))
        run.describe(_summary(job, manifest))


def _summary(job: Job, manifest: Manifest) -> str:
    folder = folder_of(job.workspace, manifest)
    return render(
        "queue.md", manifest=manifest, folder=folder, link=partial(link_to, job, manifest)
    )


def _metrics(manifest: Manifest) -> dict[str, float | None]:
    metrics: dict[str, float | None] = {"entries": manifest.entries, **manifest.counts}
    for shift in manifest.drift:
        metrics[f"drift_from_training/{shift.name}"] = shift.from_training
        metrics[f"drift_from_last_month/{shift.name}"] = shift.from_last_month
    for past in manifest.past_queues:
        figures = vars(past) | {"lapsed": past.ordered - past.back - past.open}
        for name, ends in (("hit_rate", past.hit_rate_interval), ("lift", past.lift_interval)):
            figures[f"{name}_low"], figures[f"{name}_high"] = ends or (None, None)
        for name, value in figures.items():
            if isinstance(value, (int, float)):
                metrics[f"outcomes/{past.queue}/{name}"] = value
    return metrics

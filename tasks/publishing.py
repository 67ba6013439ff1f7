"""Publishing a queue, and telling people."""

from pathlib import Path

from metersift.pipelines.job import Job
from metersift.pipelines.queue import publishing
from metersift.reports.pages import render
from metersift.store.queues import Manifest, folder_of
from metersift.tasks.console import headline, show, tell
from metersift.tasks.notifications import notify
from metersift.tasks.runners import io_step

_DRIFT_CODES = ("far_from_training", "shift_from_last_month")

write_files = io_step(publishing.write_files)
require_same_queue = io_step(publishing.require_same_queue)
link_from_mlflow = io_step(publishing.record_queue)


@io_step
def publish(job: Job, manifest: Manifest, staged: Path) -> None:
    summary = publishing.publish(job, manifest, staged)
    report = job.link_to(folder_of(job.workspace, manifest) / "report.html")
    notify(job.settings.notify, "Queue published", f"{summary}\n{report}")
    if drift := [each.message for each in manifest.findings if each.code in _DRIFT_CODES]:
        notify(job.settings.notify, "Drift", " ".join(drift))


def record_queue(job: Job, manifest: Manifest) -> None:
    show_queue(job, manifest)
    link_from_mlflow(job, manifest)


@io_step
def show_queue(job: Job, manifest: Manifest) -> None:
    """Prefect opens a run on its log, so the links go there as well as into the artifact."""
    folder = folder_of(job.workspace, manifest)
    address = job.link_to(folder)
    show("queue", render("queue.md", manifest=manifest, folder=folder, address=address))
    headline(f"{manifest.month}: {manifest.entries:,} visits. {address}/report.html")
    if changes := manifest.changes:
        entered, left = len(changes.entered), len(changes.left)
        tell(f"Since the last revision, {entered} entered and {left} left.")
    tell(f"Report: {address}/report.html")
    tell(f"For crews: {address}/queue.xlsx")
    if manifest.has_losses:
        tell(f"Losses: {address}/losses/report.html")

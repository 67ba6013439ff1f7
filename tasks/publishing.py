"""Publishing a queue, and telling people."""

from pathlib import Path

from metersift.common.months import Month
from metersift.reports.pages import render
from metersift.stages import publishing
from metersift.stages.job import Job
from metersift.stages.links import link_to
from metersift.store.queues import Manifest, queue_folder
from metersift.tasks.console import headline, show, tell
from metersift.tasks.notifications import notify
from metersift.tasks.runners import io_step

_DRIFT_CODES = ("far_from_training", "shift_from_last_month")

write_files = io_step(publishing.write_files)
require_same_queue = io_step(publishing.require_same_queue)


@io_step
def publish(job: Job, manifest: Manifest, staged: Path) -> None:
    summary = publishing.publish(job, manifest, staged)
    report = link_to(job, queue_folder(job.workspace, Month.parse(manifest.month)) / "report.html")
    notify(job.settings.notify, "Queue published", f"{summary}\n{report}")
    if drift := [each.message for each in manifest.findings if each.code in _DRIFT_CODES]:
        notify(job.settings.notify, "Drift", " ".join(drift))


@io_step
def record_queue(job: Job, manifest: Manifest) -> None:
    folder = queue_folder(job.workspace, Month.parse(manifest.month))
    address = link_to(job, folder)
    show("queue", render("queue.md", manifest=manifest, folder=folder, address=address))
    headline(f"{manifest.month}: {manifest.entries:,} visits. {address}/report.html")
    if changes := manifest.changes:
        tell(
            f"Since the last revision, {len(changes.entered)} entered and {len(changes.left)} left."
        )
    tell(f"Report: {address}/report.html\nFor crews: {address}/queue.xlsx\nAll files: {address}/")
    publishing.record_queue(job, manifest)

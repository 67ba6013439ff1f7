"""Publishing a queue, and telling people."""

from pathlib import Path

from prefect.artifacts import create_markdown_artifact

from metersift.common.months import Month
from metersift.reports.pages import render
from metersift.stages import publishing
from metersift.stages.job import Job
from metersift.store.queues import Manifest, queue_folder
from metersift.tasks.notifications import notify
from metersift.tasks.runners import io_step

_DRIFT_CODES = ("far_from_training", "shift_from_last_month")

write_files = io_step(publishing.write_files)
require_same_queue = io_step(publishing.require_same_queue)


@io_step
def publish(job: Job, manifest: Manifest, staged: Path) -> None:
    notify(job.settings.notify, "Queue published", publishing.publish(job, manifest, staged))
    if drift := [each.message for each in manifest.findings if each.code in _DRIFT_CODES]:
        notify(job.settings.notify, "Drift", " ".join(drift))


@io_step
def record_queue(job: Job, manifest: Manifest) -> None:
    folder = queue_folder(job.workspace, Month.parse(manifest.month))
    create_markdown_artifact(render("queue.md", manifest=manifest, folder=folder), "queue")
    publishing.record_queue(job, manifest)

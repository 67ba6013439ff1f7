"""A customer's entry in published queues, their revisions and the campaigns."""

from pathlib import Path

from metersift.findings.queue import CUSTOMER_ERASED, said_in
from metersift.language import Language
from metersift.pipelines.job import Job
from metersift.pipelines.queue.contents import contents_of, kept_frames
from metersift.pipelines.queue.inputs import settings_recorded_in
from metersift.reports.queue.files import write_queue_files
from metersift.store.deliveries import find_delivery
from metersift.store.files import commit, write_record
from metersift.store.queues import (
    MANIFEST,
    Manifest,
    entries_in,
    every_revision,
    manifest_in,
)
from metersift.store.redaction import Traces


def erase_from_queues(job: Job, traces: Traces) -> int:
    """Makes the pages and workbooks again. The queue's tables are left to `erase_from_tables`."""
    listed_in = 0
    for folder in every_revision(job.workspace):
        manifest = manifest_in(folder)
        if manifest.changes and traces.customer_id in manifest.changes.left:
            manifest.changes.left.remove(traces.customer_id)
        elif traces.customer_id not in entries_in(folder)["customer_id"].array:
            continue
        _publish_without(job, traces.customer_id, manifest, folder)
        listed_in += 1
    return listed_in


def _publish_without(job: Job, customer_id: str, manifest: Manifest, folder: Path) -> None:
    settings = settings_recorded_in(manifest, job.settings)
    frames = {
        name: rows[rows["customer_id"] != customer_id] for name, rows in kept_frames(folder).items()
    }
    note = said_in(Language(settings.language), CUSTOMER_ERASED)
    manifest.findings = [*(each for each in manifest.findings if each.code != note.code), note]
    manifest.entries = len(frames["queue"])
    if manifest.changes:
        manifest.changes.entered = [
            each for each in manifest.changes.entered if each != customer_id
        ]

    deliveries = [find_delivery(job.workspace, name) for name in manifest.deliveries]
    contents = contents_of(frames, manifest, settings, deliveries)
    with job.workspace.staging() as staged:
        write_queue_files(contents, staged)
        # A day whose only stop was theirs has no page now, and a queue may have no map.
        for path in [*folder.glob("crews/*"), *folder.glob("queue.geojson")]:
            if not (staged / path.relative_to(folder)).exists():
                path.unlink()
        for path in [each for each in staged.rglob("*") if each.is_file()]:
            commit(path, folder / path.relative_to(staged))
    write_record(folder / MANIFEST, manifest)

"""Writing a queue's files, and publishing them."""

import hashlib
from pathlib import Path

from metersift.common.errors import MetersiftError
from metersift.common.months import Month
from metersift.pipelines.field.orders import finish_publishing
from metersift.pipelines.job import Job, log
from metersift.pipelines.losses import write_losses
from metersift.pipelines.queue.contents import contents_of, keep_frames
from metersift.pipelines.queue.inputs import QueueInputs, recall_inputs
from metersift.pipelines.queue.manifest import manifest_for
from metersift.pipelines.queue.planning import Planned
from metersift.pipelines.queue.ranking import write_scores
from metersift.pipelines.queue.scoring import Scored
from metersift.ranking.estimates import KEPT
from metersift.reports.queue.files import queue_csv, write_queue_files
from metersift.store import queues
from metersift.store.erased import Erased
from metersift.store.files import write_record
from metersift.store.queues import Manifest, manifest_in

_PUBLISHED_FILES = (queues.MANIFEST, queues.SCORES, "queue.csv", "queue.xlsx", "report.html")


def write_files(
    job: Job, inputs: QueueInputs, scored: Scored, planned: Planned, folder: Path
) -> Manifest:
    folder.mkdir(exist_ok=True)
    plan = planned.plan
    entries = plan.listed.reindex(columns=list(queues.ENTRY_COLUMNS))
    entries = entries.astype({"crew": "Int64"}).astype(queues.ENTRY_COLUMNS)
    entries.to_parquet(folder / queues.ENTRIES)
    inputs.exclusions.to_parquet(folder / queues.EXCLUSIONS)
    inputs.earlier_stops.to_parquet(folder / queues.EARLIER_STOPS)
    inputs.track_record.to_parquet(folder / queues.TRACK_RECORD)
    inputs.patrols.to_parquet(folder / queues.PATROLS, index=False)
    plan.listed[["customer_id", *KEPT]].to_parquet(folder / queues.OPINIONS)
    if inputs.pilot_list is not None:
        inputs.pilot_list.to_parquet(folder / queues.PILOT_LIST)
    write_scores(scored, entries, folder / queues.SCORES)
    queue_sha256 = hashlib.sha256(queue_csv(plan).encode()).hexdigest()
    manifest = manifest_for(job, inputs, scored, planned, queue_sha256)
    # A reproduction shows the original's revision and date, so that its files are the same.
    shown = manifest_in(inputs.original) if inputs.original else manifest
    keep_frames(planned.frames, folder)
    contents = contents_of(planned.frames, shown, inputs.settings, inputs.dataset.deliveries)
    write_queue_files(contents, folder)
    if scored.balance and manifest.has_losses:
        losses = folder / queues.LOSSES
        write_losses(scored.balance, scored.shares, inputs.settings, losses, inputs.dataset)
    write_record(folder / queues.MANIFEST, manifest)
    return manifest


def published_from(job: Job, inputs: QueueInputs) -> Manifest | None:
    """The month's queue, if it was made from exactly these inputs and is all there."""
    folder = queues.queue_folder(job.workspace, inputs.month, inputs.campaign_name)
    if all((folder / name).exists() for name in _PUBLISHED_FILES):
        manifest = manifest_in(folder)
        # Read as this release reads them, so that an upgrade alone is no reason to publish again.
        recorded = recall_inputs(job, inputs.month, None, inputs.campaign_name)
        return manifest if recorded.digest == inputs.digest else None
    return None


def require_same_queue(job: Job, original_folder: Path, again: Manifest) -> None:
    """Refuses a reproduction whose queue.csv is not the original's, byte for byte."""
    original = manifest_in(original_folder)
    which = f"Revision {original.revision} of {original.month}"
    if original.queue_sha256 == again.queue_sha256:
        log.info("%s is reproduced exactly.", which)
        return
    if any(each.asked.at >= original.published_at for each in Erased.of(job.workspace).receipts):
        why = "a customer has been erased since, whose bills counted towards their peers' figures"
    elif original.code_version == again.code_version:
        why = (
            "the same release now computes it differently, as it can in the last digits with "
            "another processor, other numeric libraries or another number of threads"
        )
    else:
        why = (
            f"metersift {original.code_version} made it, and it comes out differently in "
            f"{again.code_version}"
        )
    raise MetersiftError(
        f"{which} cannot be reproduced, because {why}.",
        f"It stays as published, in {original_folder}. Score afresh for a new revision.",
    )


def publish(job: Job, manifest: Manifest, staged: Path) -> None:
    """Moves the staged files into place, and puts their orders on record. Safe to repeat."""
    if staged.exists():
        queues.make_ready(job.workspace, staged, Month.parse(manifest.month), manifest.campaign)
    finish_publishing(job)

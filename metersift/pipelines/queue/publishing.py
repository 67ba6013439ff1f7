"""Writing a queue's files, and publishing them."""

import hashlib
from pathlib import Path

from metersift.common.errors import MetersiftError
from metersift.common.months import Month
from metersift.pipelines.job import Job, log
from metersift.pipelines.losses import write_losses
from metersift.pipelines.queue.contents import contents_of, keep_frames
from metersift.pipelines.queue.inputs import QueueInputs
from metersift.pipelines.queue.manifest import manifest_for
from metersift.pipelines.queue.planning import Planned
from metersift.pipelines.queue.ranking import write_scores
from metersift.pipelines.queue.scoring import Scored
from metersift.reports.pages import render
from metersift.reports.queue_files import queue_csv, write_queue_files
from metersift.store import queues
from metersift.store.erased import Erased
from metersift.store.files import write_record
from metersift.store.queues import Manifest, entries_in, manifest_in
from metersift.tracking.tracker import QUEUES

_PUBLISHED_FILES = (queues.MANIFEST, queues.SCORES, "queue.csv", "queue.xlsx", "report.html")


def write_files(
    job: Job, inputs: QueueInputs, scored: Scored, planned: Planned, folder: Path
) -> Manifest:
    folder.mkdir(exist_ok=True)
    plan = planned.plan
    entries = plan.listed.reindex(columns=list(queues.ENTRY_COLUMNS)).astype(queues.ENTRY_COLUMNS)
    entries.to_parquet(folder / queues.ENTRIES)
    inputs.exclusions.to_parquet(folder / queues.HELD_BACK)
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
        write_losses(scored.balance, scored.shares, inputs.settings, folder / queues.LOSSES)
    write_record(folder / queues.MANIFEST, manifest)
    return manifest


def published_as(job: Job, inputs: QueueInputs) -> Manifest | None:
    """The month's queue, if it was made from exactly these inputs and is all there."""
    folder = queues.queue_folder(job.workspace, inputs.month, inputs.campaign_name)
    if all((folder / name).exists() for name in _PUBLISHED_FILES):
        manifest = manifest_in(folder)
        return manifest if manifest.inputs_digest == inputs.digest else None
    return None


def require_same_queue(job: Job, original_folder: Path, staged: Path) -> None:
    """The same customers in the same order. Only another release may word them differently."""
    original, again = manifest_in(original_folder), manifest_in(staged)
    which = f"Revision {original.revision} of {original.month}"
    releases = f"It was made by metersift {original.code_version}; this is {again.code_version}."
    is_same_order = _visit_order(original_folder) == _visit_order(staged)
    if original.queue_sha256 == again.queue_sha256:
        log.info("%s is reproduced exactly.", which)
    elif any(each.asked.at >= original.published_at for each in Erased.of(job.workspace).receipts):
        raise MetersiftError(
            f"{which} cannot be reproduced, because a customer has been erased since. Their bills "
            "counted towards their peers' and their area's figures.",
            "The queue stays as published, less that customer. Score afresh for a new revision.",
        )
    elif is_same_order and original.code_version != again.code_version:
        log.warning(
            "%s is reproduced with the same customers in the same order, but the wording or "
            "the columns differ. %s",
            which,
            releases,
        )
    else:
        raise MetersiftError(
            f"{which} comes out differently, so it is not published again. {releases}",
            "Reproduce it with that version, or score afresh.",
        )


def _visit_order(folder: Path) -> list[str]:
    entries = entries_in(folder)
    return list(entries.loc[entries["selected_as"].isin(queues.VISITS), "customer_id"])


def publish(job: Job, manifest: Manifest, staged: Path) -> str:
    """Returns a line that says what was published. Safe to repeat."""
    if staged.exists():
        queues.publish(job.workspace, staged, Month.parse(manifest.month), manifest.campaign)
    queues.finish_publishing(job.workspace)
    folder = queues.folder_of(job.workspace, manifest)
    summary = f"{manifest.entries:,} visits, as revision {manifest.revision} in {folder}"
    log.info("Published %s", summary)
    for finding in manifest.findings:
        log.warning("%s", finding)
    return summary


def record_queue(job: Job, manifest: Manifest) -> None:
    """Link the queue from MLflow, with what past queues found. Safe to repeat."""
    folder = queues.folder_of(job.workspace, manifest)
    summary = render("queue.md", manifest=manifest, folder=folder, address=job.link_to(folder))
    name = f"{manifest.campaign or ''} {manifest.month} revision {manifest.revision}".strip()
    if job.tracker.find(
        QUEUES, f"attributes.run_name = '{name}' and attributes.status = 'FINISHED'"
    ):
        return
    metrics: dict[str, float | None] = {"entries": manifest.entries, **manifest.counts}
    for shift in manifest.drift:
        metrics[f"drift_from_training/{shift.name}"] = shift.from_training
        metrics[f"drift_from_last_month/{shift.name}"] = shift.from_last_month
    for past in manifest.past_queues:
        low, high = past.lift_interval or (None, None)
        found: dict[str, float | None] = {
            n: v for n, v in vars(past).items() if isinstance(v, (int, float))
        }
        found |= {"lift_low": low, "lift_high": high}
        metrics |= {f"outcomes/{past.queue}/{key}": value for key, value in found.items()}
    tags = {"kind": "queue", "queue_folder": folder, "prefect_run": job.flow_run_id}
    with job.tracker.run(QUEUES, name, tags) as run:
        run.log(
            manifest.model_dump(include={"month", "revision", "model_version", "recipe"}), metrics
        )
        run.describe(summary)

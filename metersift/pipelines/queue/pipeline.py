"""A month's queue, from stored deliveries to published files."""

from metersift.common.months import Month
from metersift.fieldwork.campaigns import Campaign
from metersift.pipelines.job import Job, log
from metersift.pipelines.months import month_or_latest
from metersift.pipelines.queue import announcing, planning, publishing, scoring
from metersift.pipelines.queue.inputs import (
    QueueInputs,
    gather_inputs,
    has_work_begun,
    recall_inputs,
)
from metersift.pipelines.train.withdrawn import retire_unsound_champion
from metersift.store.queues import Manifest, manifest_in, queue_folder


def publish_queue(
    job: Job,
    month: Month | None = None,
    model_version: int | None = None,
    campaign: Campaign | None = None,
) -> Manifest:
    """A new revision from today's data. By default for the latest month, with the champion."""
    retire_unsound_champion(job)
    return _make_queue(job, job.io_step(gather_inputs, job, month, model_version, campaign))


def publish_if_changed(job: Job, month: Month, model_version: int | None) -> Manifest:
    """The same, unless crews have begun the queue, or it was made from these very inputs."""
    if job.io_step(has_work_begun, job, month):
        manifest = manifest_in(queue_folder(job.workspace, month))
        log.info(
            "Crews have begun the queue for %s, so it stands. 'score' replans the rest.", month
        )
    else:
        inputs = job.io_step(gather_inputs, job, month, model_version)
        if not (published := publishing.published_from(job, inputs)):
            return _make_queue(job, inputs)
        manifest = published
        log.info("The queue for %s is already published from these inputs.", month)
    announcing.show_links(job, manifest)
    job.io_step(announcing.record_in_mlflow, job, manifest)
    return manifest


def reproduce_queue(
    job: Job, month: Month | None, revision: int | None = None, campaign: str | None = None
) -> Manifest:
    """Publishes a queue again from what its manifest records, if it comes out the same."""
    month = month or month_or_latest(job.dataset.deliveries)
    return _make_queue(job, job.io_step(recall_inputs, job, month, revision, campaign))


def _make_queue(job: Job, inputs: QueueInputs) -> Manifest:
    with job.workspace.staging() as scratch:
        staged = scratch / "queue"
        scored = job.step(scoring.score_customers, job, inputs, scratch)
        planned = job.step(planning.plan_visits, scored, inputs.earlier_stops)
        job.step(planning.validate_queue, planned)
        manifest = job.io_step(publishing.write_files, job, inputs, scored, planned, staged)
        if inputs.original:
            job.io_step(publishing.require_same_queue, job, inputs.original, manifest)
        job.io_step(publishing.publish, job, manifest, staged)
    announcing.alert(job, manifest)
    announcing.show_links(job, manifest)
    job.io_step(announcing.record_in_mlflow, job, manifest)
    return manifest

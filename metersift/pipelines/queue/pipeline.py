"""A queue from start to end, for callers that run no flow."""

from metersift.common.months import Month
from metersift.dispatch.campaigns import Campaign
from metersift.pipelines.job import Job
from metersift.pipelines.queue import planning, publishing, scoring
from metersift.pipelines.queue.inputs import QueueInputs, gather_inputs, recall_inputs
from metersift.store.queues import Manifest


def publish_queue(
    job: Job, month: Month, model_version: int | None = None, campaign: Campaign | None = None
) -> Manifest:
    return _published(job, gather_inputs(job, month, model_version, campaign))


def reproduce_queue(
    job: Job, month: Month, revision: int | None = None, campaign: str | None = None
) -> Manifest:
    return _published(job, recall_inputs(job, month, revision, campaign))


def _published(job: Job, inputs: QueueInputs) -> Manifest:
    with job.workspace.staging() as scratch:
        model = scoring.load_model(job, inputs.model_version)
        scored = scoring.score_customers(job, inputs, model, scratch)
        planned = planning.plan_visits(scored)
        planning.validate_queue(planned)
        manifest = publishing.write_files(job, inputs, scored, planned, scratch / "queue")
        if inputs.original:
            publishing.require_same_queue(job, inputs.original, scratch / "queue")
        publishing.publish(job, manifest, scratch / "queue")
    publishing.record_queue(job, manifest)
    return manifest

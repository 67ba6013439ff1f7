"""A month's queue from start to end, for callers that run no flow."""

from metersift.common.months import Month
from metersift.stages import planning, publishing, scoring
from metersift.stages.job import Job
from metersift.stages.queue_inputs import gather_inputs
from metersift.store.queues import Manifest


def publish_queue(job: Job, month: Month, model_version: int | None = None) -> Manifest:
    queue_inputs = gather_inputs(job, month, model_version)
    with job.workspace.staging() as scratch:
        model = scoring.load_model(job, queue_inputs.model_version)
        scored = scoring.score_customers(job, queue_inputs, model, scratch)
        plan = planning.plan_visits(scored)
        planning.validate_queue(scored, plan)
        manifest = publishing.write_files(job, queue_inputs, scored, plan, scratch / "queue")
        publishing.publish(job, manifest, scratch / "queue")
    publishing.record_queue(job, manifest)
    return manifest

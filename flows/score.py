from metersift.pipelines.job import Job
from metersift.pipelines.queue.inputs import QueueInputs, month_named
from metersift.store.queues import Manifest
from metersift.tasks import publishing, scoring
from metersift.tasks.flows import job_flow
from metersift.tasks.job import started


@job_flow
def score(
    month: str = "",
    model_version: int | None = None,
    reproduce: bool = False,
    revision: int | None = None,
    workspace: str | None = None,
    overrides: list[str] | None = None,
) -> Manifest:
    """Score every customer on data through the month's end, and publish the queue."""
    with started("score", workspace, overrides) as job:
        scored_month = month_named(job, month)
        if reproduce:
            return make_queue(job, scoring.recall_inputs(job, scored_month, revision))
        return make_queue(job, scoring.gather_inputs(job, scored_month, model_version))


def make_queue(job: Job, inputs: QueueInputs) -> Manifest:
    with job.workspace.staging() as scratch:
        model = scoring.load_model(job, inputs.model_version)
        scored = scoring.score_customers(job, inputs, model, scratch)
        planned = scoring.plan_visits(scored)
        scoring.validate_queue(planned)
        manifest = publishing.write_files(job, inputs, scored, planned, scratch / "queue")
        if inputs.original:
            publishing.require_same_queue(job, inputs.original, scratch / "queue")
        publishing.publish(job, manifest, scratch / "queue")
    publishing.record_queue(job, manifest)
    return manifest

from prefect import flow

from metersift.common.months import Month
from metersift.store.queues import Manifest
from metersift.tasks import publishing, scoring
from metersift.tasks.job import started


@flow(flow_run_name="score {month}")
def score(
    month: str,
    model_version: int | None = None,
    reproduce: bool = False,
    revision: int | None = None,
    workspace: str | None = None,
    overrides: list[str] | None = None,
) -> Manifest:
    """Score every customer on data through the month's end, and publish the queue."""
    with started("score", workspace, overrides) as job, job.workspace.staging() as scratch:
        if reproduce:
            queue_inputs = scoring.recall_inputs(job, Month.parse(month), revision)
        else:
            queue_inputs = scoring.gather_inputs(job, Month.parse(month), model_version)
        model = scoring.load_model(job, queue_inputs.model_version)
        scored = scoring.score_customers(job, queue_inputs, model, scratch)
        plan = scoring.plan_visits(scored)
        scoring.validate_queue(scored, plan)
        manifest = publishing.write_files(job, queue_inputs, scored, plan, scratch / "queue")
        if reproduce:
            publishing.require_same_queue(job, manifest, revision)
        publishing.publish(job, manifest, scratch / "queue")
        publishing.record_queue(job, manifest)
        return manifest

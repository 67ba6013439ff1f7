from metersift.common.errors import TooFewLabelsError, UsageError
from metersift.common.months import Month
from metersift.flows.score import score
from metersift.flows.train import train
from metersift.pipelines.ingest.database import database_sources
from metersift.pipelines.job import Job
from metersift.pipelines.months import standing_queues
from metersift.pipelines.queue.publishing import published_as
from metersift.settings.ingestion import accepted_codes
from metersift.store.queues import Manifest
from metersift.tasks.fetching import fetch_sources
from metersift.tasks.flows import job_flow, name_run
from metersift.tasks.ingestion import ingest_inbox
from metersift.tasks.job import started
from metersift.tasks.publishing import record_queue
from metersift.tasks.runners import log
from metersift.tasks.schedule import await_export, months_due
from metersift.tasks.scoring import gather_inputs
from metersift.tasks.training import is_training_due


@job_flow
def monthly(
    month: str | int = "",
    model_version: int | None = None,
    retrain: bool = False,
    reproduce: bool = False,
    revision: int | None = None,
    workspace: str | None = None,
    overrides: list[str] | None = None,
    override: list[str] | None = None,
    reason: str = "",
) -> list[Manifest]:
    """Ingest the inbox and the databases, retrain if it is due, and publish the inspection queue.

    Args:
        month: The month of bills to score, as YYYY-MM. Leave it empty for last month.
        model_version: Score with this version and not with the champion.
        retrain: Train first, even if it is not due.
        reproduce: Make the published queue again from its manifest, ignoring newer data.
        revision: The revision to reproduce. Leave it empty for the current one.
        workspace: Leave it empty for the served workspace.
        overrides: Settings for this run, each as section.key=value.
        override: The codes of critical findings to accept, if the refused data is right.
        reason: Why they are accepted. It is kept with the delivery.
    """
    if (reproduce or revision) and (not month or model_version or retrain):
        raise UsageError("Reproducing a queue takes a month, and neither a model nor retraining.")
    accepted = accepted_codes(override, reason)
    with started("run", workspace, overrides) as job:
        named = [Month.parse(month)] if month else []
        if reproduce or revision:
            return [score(str(named[0]), reproduce=True, revision=revision)]
        with job.workspace.staging() as scratch:
            fetched = fetch_sources(job, database_sources(job.settings), scratch)
            ingest_inbox(job, accepted, fetched)
        months = named or months_due(job)
        if not named:
            name_run(*months)
        return [_one_month(job, each, model_version, retrain) for each in months]


def _one_month(job: Job, month: Month, model_version: int | None, retrain: bool) -> Manifest:
    await_export(job, month)
    is_past = any(each > month for each in standing_queues(job.workspace))
    if retrain:
        train(until=str(month))
    elif not model_version and not is_past and is_training_due(job, month):
        try:
            train(until=str(month))
        except TooFewLabelsError as error:
            log.warning("No model was trained. %s", error.cause)
    if manifest := published_as(job, gather_inputs(job, month, model_version)):
        log.info("The queue for %s is already published from these inputs.", month)
        record_queue(job, manifest)
        return manifest
    return score(str(month), model_version)

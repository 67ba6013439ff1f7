"""A queue's manifest: what it was made from, how it differs, and what earlier ones found."""

import pandas as pd

from metersift.common.measurements import QueueResult
from metersift.evaluation.drift import of_the_customers, shifts
from metersift.findings import Finding
from metersift.findings.queue import PILOT
from metersift.language import Language
from metersift.pipelines.job import Job
from metersift.pipelines.queue import caveats
from metersift.pipelines.queue.exclusions import is_of_series
from metersift.pipelines.queue.inputs import QueueInputs
from metersift.pipelines.queue.planning import Planned
from metersift.pipelines.queue.scoring import Scored
from metersift.pipelines.results.pilot import pilot_size
from metersift.results.past_queues import queue_results
from metersift.store.files import code_version
from metersift.store.queues import (
    VISITS,
    Changes,
    Manifest,
    next_revision,
    published_queues,
)


def manifest_for(
    job: Job, inputs: QueueInputs, scored: Scored, planned: Planned, queue_sha256: str
) -> Manifest:
    month, version, model = inputs.month, inputs.model_version, scored.scorer.model
    language = Language(inputs.settings.language)
    series = [q for q in published_queues(job.workspace) if q.campaign == inputs.campaign_name]
    earlier = [queue for queue in series if queue.month < month]
    replaced = [queue for queue in series if queue.month == month]
    last = earlier[-1].manifest if earlier else None
    last_profile = last.profile if last else {}
    if not (last and version and last.model_version == version):
        last_profile = of_the_customers(last_profile)
    # A campaign's customers are meant to differ from the rest, so that is no drift.
    drift = shifts(scored.profile, {} if inputs.campaign else model.training_profile, last_profile)
    tags = job.registry.version(version).tags if version else {}
    return Manifest(
        month=str(month),
        revision=next_revision(job.workspace, month, inputs.campaign_name),
        code_version=code_version(),
        deliveries=[delivery.id for delivery in inputs.dataset.deliveries],
        settings=inputs.recorded_settings,
        model_version=version,
        recipe=tags.get("recipe", "day_one"),
        is_calibrated=scored.scorer.estimator.is_calibrated,
        inputs_digest=inputs.digest,
        queue_sha256=queue_sha256,
        entries=len(planned.plan.queue),
        counts=dict(sorted(planned.candidates.counts.items())),
        findings=[
            *caveats.about_the_orders(inputs, language),
            *caveats.about_the_model(scored.scorer.estimator, tags.get("month"), month, language),
            *caveats.about_the_outcomes(job, inputs, language),
            *caveats.about_the_crews(inputs.work.visits, inputs, planned, language),
            *caveats.about_the_plan(planned, inputs.settings.queue, language),
            *_about_the_pilot(job, planned),
            *caveats.about_drift(drift, last, version, language),
        ],
        drift=drift,
        profile=scored.profile,
        past_queues=_past_results(inputs),
        changes=_changes(replaced[0].entries, planned.plan.queue, inputs) if replaced else None,
        campaign=inputs.campaign_name,
        is_sweep=scored.scorer.is_sweep,
        changes_orders=inputs.changes_orders,
        has_losses=scored.balance is not None and not inputs.campaign,
        where=list(inputs.campaign.where) if inputs.campaign else [],
    )


def _about_the_pilot(job: Job, planned: Planned) -> list[Finding]:
    visits = int(planned.plan.queue["pilot_arm"].count())
    return [PILOT(what_a_pilot_of_this_size_can_show=pilot_size(job, visits))] if visits else []


def _past_results(inputs: QueueInputs) -> list[QueueResult]:
    """Of this queue and the last year's of its series."""
    orders, visits = inputs.work.orders, inputs.work.visits
    orders = orders[is_of_series(orders, inputs.campaign) & (orders["month"] <= inputs.month)]
    return queue_results(orders, visits[visits["order_id"].isin(orders["order_id"])])


def _changes(replaced: pd.DataFrame, queue: pd.DataFrame, inputs: QueueInputs) -> Changes:
    """Those who were visited have not left the queue: they are done with it."""
    before = set(replaced.loc[replaced["selected_as"].isin(VISITS), "customer_id"])
    closed = set(inputs.exclusions.query("list == 'closed'")["customer_id"])
    after = set(queue["customer_id"])
    return Changes(entered=sorted(after - before), left=sorted(before - after - closed))

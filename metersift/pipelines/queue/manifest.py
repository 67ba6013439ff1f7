"""A queue's manifest: what it was made from, how it differs, and what earlier ones found."""

import pandas as pd

from metersift.common.measurements import QueueResult
from metersift.evaluation.drift import shifts
from metersift.findings import Finding
from metersift.findings.queue import PILOT
from metersift.language import Language
from metersift.pipelines.job import Job
from metersift.pipelines.queue import caveats
from metersift.pipelines.queue.inputs import QueueInputs
from metersift.pipelines.queue.planning import Planned
from metersift.pipelines.queue.scoring import Scored
from metersift.pipelines.results.pilot import pilot_size
from metersift.results.past_queues import queue_results
from metersift.store.dataset import ALL_BUCKETS
from metersift.store.files import code_version
from metersift.store.queues import (
    VISITS,
    Changes,
    Manifest,
    PublishedQueue,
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
    last_profile = earlier[-1].manifest.profile if earlier else {}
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
        is_calibrated=version is not None,
        inputs_digest=inputs.digest,
        queue_sha256=queue_sha256,
        entries=len(planned.plan.queue),
        counts=dict(sorted(planned.candidates.counts.items())),
        findings=[
            *caveats.about_the_model(model, tags.get("month"), month, language),
            *caveats.about_the_plan(planned, inputs.settings.queue, language),
            *_about_the_pilot(job, planned),
            *caveats.about_drift(drift, language),
        ],
        drift=drift,
        profile=scored.profile,
        past_queues=_past_results(inputs, [*earlier, *replaced]),
        changes=_changes(replaced[0].entries, planned.plan.queue) if replaced else None,
        campaign=inputs.campaign_name,
        has_losses=scored.balance is not None and not inputs.campaign,
        where=list(inputs.campaign.where) if inputs.campaign else [],
    )


def _about_the_pilot(job: Job, planned: Planned) -> list[Finding]:
    visits = int(planned.plan.queue["pilot_arm"].count())
    return [PILOT(what_a_pilot_of_this_size_can_show=pilot_size(job, visits))] if visits else []


def _past_results(inputs: QueueInputs, queues: list[PublishedQueue]) -> list[QueueResult]:
    if not queues:
        return []
    entries = {queue.month: queue.entries for queue in queues}
    listed = inputs.dataset.of_customers(pd.concat(entries.values())["customer_id"])
    return queue_results(entries, listed.inspections(ALL_BUCKETS))


def _changes(replaced: pd.DataFrame, queue: pd.DataFrame) -> Changes:
    before = set(replaced.loc[replaced["selected_as"].isin(VISITS), "customer_id"])
    after = set(queue["customer_id"])
    return Changes(entered=sorted(after - before), left=sorted(before - after))

"""Scoring the customers and planning the visits."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from metersift.dispatch.reasons import reasons_for
from metersift.dispatch.scoring import Digest, Scorer
from metersift.dispatch.selection import Plan, select
from metersift.errors import MetersiftError
from metersift.modelling.model import TheftModel
from metersift.months import Month
from metersift.quality.suites import table_findings
from metersift.store.brief import Brief, fresh_brief, recorded_brief, require_export
from metersift.store.queues import revision_folder
from metersift.store.scores import score_partitions, scorer_for
from metersift.tasks.job import Job
from metersift.tasks.runners import io_step, step


@dataclass(frozen=True)
class Scored:
    scorer: Scorer
    digest: Digest
    parts: Path


@io_step
def gather_inputs(job: Job, month: Month, model_version: int | None) -> Brief:
    require_export(job.dataset, month)
    if model_version is None and (champion := job.registry.champion()):
        model_version = champion.number
    return fresh_brief(job.workspace, job.settings, month, model_version)


@io_step
def recall_inputs(job: Job, month: Month, revision: int | None) -> Brief:
    return recorded_brief(
        job.workspace, job.settings, revision_folder(job.workspace, month, revision)
    )


@io_step
def load_model(job: Job, version: int | None) -> TheftModel | None:
    return None if version is None else job.registry.load(job.registry.version(version))


@step
def score_customers(job: Job, brief: Brief, model: TheftModel | None, scratch: Path) -> Scored:
    scorer, panel = scorer_for(brief, model, job.run)
    (parts := scratch / "parts").mkdir()
    return Scored(scorer, score_partitions(scorer, panel, parts, job.run), parts)


@step
def plan_visits(scored: Scored) -> Plan:
    settings = scored.scorer.settings.queue
    lists = vars(select(scored.digest.shortlist, settings))
    rows = pd.concat(lists)
    reasons = pd.Series(reasons_for(scored.scorer.model, rows, settings.language), dtype="str")
    rows = rows.assign(reasons=reasons.array)
    which = rows.index.get_level_values(0)
    return Plan(**{name: rows[which == name].reset_index(drop=True) for name in lists})


@step
def validate_queue(scored: Scored, plan: Plan) -> None:
    if plan.queue.empty:
        counts = scored.digest.counts
        why = ", ".join(
            f"{n:,} {name}" for name, n in counts.items() if name not in ("customers", "scored")
        )
        raise MetersiftError(
            f"No customer can be visited, so no queue is published ({why or 'zone quotas are 0'}).",
            "Check the data and the queue settings.",
        )
    checked = ["rank", "customer_id", "score", "probability", "expected_kwh", "reasons"]
    if findings := table_findings("queue", plan.queue[checked]):
        raise MetersiftError(
            f"The queue failed its checks and is not published: {' '.join(map(str, findings))}",
            "Score with another model version, and report this as a fault.",
        )

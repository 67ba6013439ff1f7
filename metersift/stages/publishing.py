"""Writing the queue's files, publishing them, and telling people."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from metersift.common.errors import MetersiftError
from metersift.common.findings import Finding
from metersift.common.measurements import QueueResult
from metersift.common.months import Month
from metersift.dispatch.feedback import queue_results
from metersift.dispatch.selection import Plan
from metersift.evaluation.drift import drift_findings, shifts
from metersift.features.gaps import MISSING_MONTHS
from metersift.modelling.model import TheftModel
from metersift.reports.crew_files import write_crew_files
from metersift.reports.pages import render
from metersift.reports.queue_report import queue_report
from metersift.stages.job import Job, log
from metersift.stages.queue_inputs import QueueInputs, entries_in
from metersift.stages.scoring import Scored, write_scores
from metersift.store import queues
from metersift.store.files import code_version, sha256_of, write_record
from metersift.store.queues import (
    SCORES,
    Changes,
    Manifest,
    manifest_in,
    published_months,
    queue_folder,
)
from metersift.tracking.tracker import QUEUES

_ENTRY_COLUMNS = ["customer_id", "rank", "selected_as", "score", "probability", "reasons"]
_PUBLISHED_FILES = ("queue.csv", "queue.xlsx", SCORES, "report.html")


def write_files(
    job: Job, queue_inputs: QueueInputs, scored: Scored, plan: Plan, folder: Path
) -> Manifest:
    folder.mkdir(exist_ok=True)
    entries = pd.concat([rows[_ENTRY_COLUMNS] for rows in vars(plan).values()], ignore_index=True)
    entries.to_parquet(folder / queues.ENTRIES)
    queue_inputs.held_back.to_parquet(folder / queues.HELD_BACK)
    write_scores(scored.parts, entries, folder / SCORES)
    write_crew_files(plan, folder)
    manifest = _manifest(job, queue_inputs, scored, plan, sha256_of(folder / "queue.csv"))
    latest = list({each.table: each for each in queue_inputs.dataset.deliveries}.values())
    report = queue_report(manifest, plan, scored.candidates.outlook, latest)
    (folder / "report.html").write_text(report, encoding="utf-8")
    write_record(folder / queues.MANIFEST, manifest)
    return manifest


def _manifest(
    job: Job, queue_inputs: QueueInputs, scored: Scored, plan: Plan, queue_sha256: str
) -> Manifest:
    workspace, month, version = job.workspace, queue_inputs.month, queue_inputs.model_version
    folders = {m: queue_folder(workspace, m) for m in published_months(workspace) if m <= month}
    earlier = [manifest_in(folder) for each, folder in folders.items() if each < month][-1:]
    last_profile = earlier[0].profile if earlier else {}
    drift = shifts(scored.candidates.profile, scored.scorer.model.training_profile, last_profile)
    past_entries = {each: entries_in(folder) for each, folder in folders.items()}
    tags = job.registry.version(version).tags if version else {}
    return Manifest(
        month=str(month),
        revision=queues.next_revision(workspace, month),
        code_version=code_version(),
        deliveries=[delivery.id for delivery in queue_inputs.dataset.deliveries],
        settings=queue_inputs.recorded_settings,
        model_version=version,
        recipe=tags.get("recipe", "day_one"),
        is_calibrated=version is not None,
        inputs_digest=queue_inputs.digest,
        queue_sha256=queue_sha256,
        entries=len(plan.queue),
        counts=dict(sorted(scored.candidates.counts.items())),
        findings=[
            *_caveats(queue_inputs, scored.scorer.model, plan, tags.get("month")),
            *drift_findings(drift),
        ],
        drift=drift,
        profile=scored.candidates.profile,
        past_queues=_past_results(queue_inputs, past_entries),
        changes=_changes(past_entries[month], plan) if month in past_entries else None,
    )


def _past_results(
    queue_inputs: QueueInputs, entries: dict[Month, pd.DataFrame]
) -> list[QueueResult]:
    if not entries:
        return []
    ids = pd.concat(entries.values())["customer_id"]
    parts = queue_inputs.dataset.inspections_in_parts(queue_inputs.settings.compute.partition_rows)
    return queue_results(entries, pd.concat(rows[rows["customer_id"].isin(ids)] for rows in parts))


def _caveats(
    queue_inputs: QueueInputs, model: TheftModel, plan: Plan, trained_through: str | None
) -> Iterator[Finding]:
    settings = queue_inputs.settings.queue
    if queue_inputs.model_version is None:
        yield Finding(
            "uncalibrated",
            "warning",
            "Uncalibrated: there is no champion model yet, so customers are ranked by how unusual "
            "their use is, and have no probability. Ingest these visits' outcomes to train one.",
        )
    if model.ignores_gaps and MISSING_MONTHS not in model.spec.exclude:
        yield Finding(
            "gaps_ignored",
            "warning",
            f"Only {model.gap_share:.1%} of the inspected customers had a month missing; "
            "far more of these do. Missing months are filled in, and count for nothing.",
        )
    if trained_through and Month.parse(trained_through) > queue_inputs.month:
        message = (
            f"The model was trained on data through {trained_through}, so this is no backtest."
        )
        yield Finding("model_from_later", "info", message)
    if len(plan.queue) < settings.capacity:
        message = f"Only {len(plan.queue):,} of {settings.capacity:,} visits can be filled."
        yield Finding("short_queue", "warning", message)
    zones = set(plan.queue["zone"].dropna().str.lower())
    if absent := [z for z, most in settings.zone_quotas.items() if most and z.lower() not in zones]:
        message = (
            f"These zones have a quota and no entry; check their spelling: {', '.join(absent)}."
        )
        yield Finding("unused_quota", "info", message)


def _changes(replaced: pd.DataFrame, plan: Plan) -> Changes:
    before = set(replaced.loc[replaced["selected_as"].isin(["ranked", "random"]), "customer_id"])
    after = set(plan.queue["customer_id"])
    return Changes(entered=sorted(after - before), left=sorted(before - after))


def published_as(job: Job, queue_inputs: QueueInputs) -> Manifest | None:
    """The month's queue, if it was made from exactly these inputs and is all there."""
    folder = queue_folder(job.workspace, queue_inputs.month)
    if all((folder / name).exists() for name in (queues.MANIFEST, *_PUBLISHED_FILES)):
        manifest = manifest_in(folder)
        return manifest if manifest.inputs_digest == queue_inputs.digest else None
    return None


def require_same_queue(job: Job, manifest: Manifest, revision: int | None) -> None:
    original = manifest_in(
        queues.revision_folder(job.workspace, Month.parse(manifest.month), revision)
    )
    if original.queue_sha256 != manifest.queue_sha256:
        raise MetersiftError(
            f"The queue differs from revision {original.revision}, so it is not published. "
            f"That was made by metersift {original.code_version}; this is {manifest.code_version}.",
            "Reproduce it with that version, or score afresh.",
        )
    log.info("Revision %d of %s is reproduced exactly.", original.revision, original.month)


def publish(job: Job, manifest: Manifest, staged: Path) -> str:
    """Returns a line that says what was published."""
    folder = queue_folder(job.workspace, Month.parse(manifest.month))
    if staged.exists():
        queues.publish(job.workspace, staged, Month.parse(manifest.month))
    queues.finish_publishing(job.workspace)
    summary = f"{manifest.entries:,} visits, as revision {manifest.revision} in {folder}"
    log.info("Published %s", summary)
    for finding in manifest.findings:
        log.warning("%s", finding)
    return summary


def record_queue(job: Job, manifest: Manifest) -> None:
    """Link the queue from MLflow, with what past queues found. Safe to repeat."""
    folder = queue_folder(job.workspace, Month.parse(manifest.month))
    summary = render("queue.md", manifest=manifest, folder=folder)
    name = f"{manifest.month} revision {manifest.revision}"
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

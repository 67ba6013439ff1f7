"""A customer's entry in published queues, their revisions and the campaigns."""

import json
from pathlib import Path

import pandas as pd

from metersift.common.findings import Finding
from metersift.language import Language
from metersift.pipelines.job import Job
from metersift.pipelines.queue.contents import FRAMES, contents_of, kept_frames
from metersift.pipelines.queue.inputs import settings_recorded_in
from metersift.reports.pages import render
from metersift.reports.queue_files import write_queue_files
from metersift.reports.workbook import write_workbook
from metersift.store.deliveries import find_delivery
from metersift.store.files import commit, write_record, write_text
from metersift.store.queues import (
    MANIFEST,
    Manifest,
    entries_in,
    every_revision,
    manifest_in,
    queue_as_published,
)
from metersift.store.redaction import Traces

_LISTS = ("queue", "reserve", "desk_review")


def erase_from_queues(job: Job, traces: Traces) -> int:
    """Makes the pages and workbooks again. The queue's tables are left to `erase_from_tables`."""
    listed_in = 0
    for folder in every_revision(job.workspace):
        manifest = manifest_in(folder)
        if manifest.changes and traces.customer_id in manifest.changes.left:
            manifest.changes.left.remove(traces.customer_id)
        elif traces.customer_id not in entries_in(folder)["customer_id"].array:
            continue
        _publish_without(job, traces.customer_id, manifest, folder)
        listed_in += 1
    return listed_in


def _publish_without(job: Job, customer_id: str, manifest: Manifest, folder: Path) -> None:
    settings = settings_recorded_in(manifest, job.settings)
    language, kept = Language(settings.language), kept_frames(folder)
    frames = kept or _frames_of_format_1(folder)
    frames = {name: rows[rows["customer_id"] != customer_id] for name, rows in frames.items()}
    note = language.say(
        "A customer was erased after this queue was published, so it cannot be reproduced."
    )
    others = [each for each in manifest.findings if each.code != "customer_erased"]
    manifest.findings = [*others, Finding("customer_erased", "info", note)]
    manifest.entries = len(frames["queue"])
    if manifest.changes:
        manifest.changes.entered = [
            each for each in manifest.changes.entered if each != customer_id
        ]

    deliveries = [find_delivery(job.workspace, name) for name in manifest.deliveries]
    contents = contents_of(frames, manifest, settings, deliveries)
    with job.workspace.staging() as staged:
        if kept:
            write_queue_files(contents, staged)
        else:
            write_workbook(contents, staged / "queue.xlsx")
            write_text(staged / "report.html", render("erased.html", language, note=note))
            _write_map_without(customer_id, folder / "queue.geojson", staged)
        # A day whose only stop was theirs has no page now, and a queue may have no map.
        for path in [*folder.glob("crews/*"), *folder.glob("queue.geojson")]:
            if not (staged / path.relative_to(folder)).exists():
                path.unlink()
        for path in [each for each in staged.rglob("*") if each.is_file()]:
            commit(path, folder / path.relative_to(staged))
    write_record(folder / MANIFEST, manifest)


def _frames_of_format_1(folder: Path) -> dict[str, pd.DataFrame]:
    """Enough for the workbook. The report's charts were never kept."""
    nothing = pd.DataFrame({"customer_id": pd.Series(dtype="str")})
    lists = {name: queue_as_published(folder, name) for name in _LISTS}
    return {name: lists.get(name, nothing) for name in FRAMES}


def _write_map_without(customer_id: str, published: Path, staged: Path) -> None:
    if published.exists():
        points = json.loads(published.read_bytes())
        features = points["features"]
        points["features"] = [f for f in features if f["properties"]["customer_id"] != customer_id]
        write_text(staged / published.name, json.dumps(points))

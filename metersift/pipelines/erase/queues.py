"""A customer in published queues, their revisions and the campaigns."""

import re
from pathlib import Path

from markupsafe import escape

from metersift.features.customers import category
from metersift.fieldwork.campaigns import Campaign
from metersift.findings.queue import CUSTOMER_ERASED, said_in
from metersift.language import Language
from metersift.pipelines.erase.customer import Customer
from metersift.pipelines.job import Job
from metersift.pipelines.queue.contents import contents_of, kept_frames
from metersift.pipelines.queue.inputs import settings_recorded_in
from metersift.reports.queue.files import write_queue_files
from metersift.store.deliveries import find_delivery
from metersift.store.files import commit, write_record, write_text
from metersift.store.queues import (
    LOSSES,
    MANIFEST,
    Manifest,
    entries_in,
    every_revision,
    manifest_in,
)


def erase_from_queues(job: Job, customer: Customer) -> int:
    """Makes the pages and workbooks again. The queue's tables are left to `erase_from_tables`."""
    listed_in = 0
    for folder in every_revision(job.workspace):
        _drop_from_losses(folder / LOSSES / "report.html", customer.id)
        manifest = manifest_in(folder)
        as_published = manifest.model_copy(deep=True)
        manifest.where = [_without(job, customer, each) for each in manifest.where]
        for _, ids in manifest.changes or ():
            ids[:] = [each for each in ids if each != customer.id]
        if manifest != as_published or customer.id in entries_in(folder)["customer_id"].array:
            _publish_without(job, customer.id, manifest, folder)
            listed_in += 1
    return listed_in


def _drop_from_losses(page: Path, customer_id: str) -> None:
    """Takes out their item among an area's suspects, and their row among the misfiled.

    The page cannot be made again, since that would move the chances of their neighbours.
    """
    if page.exists():
        key = re.escape(escape(customer_id))
        theirs = rf"(?s)<li><b>{key}</b>.*?</li>|<tr><td>{key}</td>.*?</tr>"
        text, count = re.subn(theirs, "", page.read_text("utf-8"))
        if count:
            write_text(page, text)


def _without(job: Job, customer: Customer, condition: str) -> str:
    """A campaign's condition, less its value if that is this customer's alone."""
    ((column, values),) = Campaign("any", (condition,)).values_by_column.items()
    if values.isdisjoint(each.lower() for each in customer.values(column)):
        return condition
    for buckets in job.dataset.bucket_ranges(job.settings.compute.partition_rows):
        others = job.dataset.customers(buckets).query("customer_id != @customer.id")
        if category(others, column).isin(values).any():
            return condition
    return f"{column}=(erased)"


def _publish_without(job: Job, customer_id: str, manifest: Manifest, folder: Path) -> None:
    settings = settings_recorded_in(manifest, job.settings)
    frames = {
        name: rows[rows["customer_id"] != customer_id] for name, rows in kept_frames(folder).items()
    }
    note = said_in(Language(settings.language), CUSTOMER_ERASED)
    manifest.findings = [*(each for each in manifest.findings if each.code != note.code), note]
    manifest.entries = len(frames["queue"])

    deliveries = [find_delivery(job.workspace, name) for name in manifest.deliveries]
    contents = contents_of(frames, manifest, settings, deliveries)
    with job.workspace.staging() as staged:
        write_queue_files(contents, staged)
        # A day whose only stop was theirs has no page now, and a queue may have no map or routes.
        for pattern in ("crews/*", "queue.geojson", "routes.csv"):
            for path in folder.glob(pattern):
                if not (staged / path.relative_to(folder)).exists():
                    path.unlink()
        for path in [each for each in staged.rglob("*") if each.is_file()]:
            commit(path, folder / path.relative_to(staged))
    write_record(folder / MANIFEST, manifest)

"""Everything that decides a queue. Its manifest records it, so the queue can be made again."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from metersift.common.months import Month
from metersift.settings import Settings
from metersift.settings.sources import Source, require_file
from metersift.sources.export import Export
from metersift.stages.job import Job
from metersift.stages.schedule import require_export
from metersift.store.dataset import Dataset
from metersift.store.deliveries import deliveries_in_use, find_delivery
from metersift.store.files import digest_of
from metersift.store.parts import naming_damage
from metersift.store.queues import (
    ENTRIES,
    HELD_BACK,
    manifest_in,
    published_months,
    queue_folder,
    revision_folder,
)
from metersift.store.workspace import Workspace


@dataclass(frozen=True)
class QueueInputs:
    """`held_back` has a `customer_id` and the `list` that it is on. No model version is day one."""

    month: Month
    dataset: Dataset
    settings: Settings
    model_version: int | None
    held_back: pd.DataFrame

    @property
    def recorded_settings(self) -> dict[str, object]:
        """Those that shape the queue. Others stay out of the manifest: some are secrets."""
        wanted = {"features": True, "queue": True, "compute": {"partition_rows"}}
        return self.settings.model_dump(include=wanted)  # type: ignore[arg-type]

    @property
    def digest(self) -> str:
        parts = (self.dataset.digest, self.recorded_settings, self.model_version)
        return digest_of(self.month, *parts, self.held_back.to_csv(index=False))


def current_inputs(
    workspace: Workspace, settings: Settings, month: Month, version: int | None
) -> QueueInputs:
    lists = {"do_not_visit": _do_not_visit(workspace, settings), "last_queue": []}
    if earlier := [each for each in published_months(workspace) if each < month]:
        entries = entries_in(queue_folder(workspace, earlier[-1]))
        lists["last_queue"] = list(
            entries.loc[entries["selected_as"].isin(["ranked", "random"]), "customer_id"]
        )
    rows = [(name, each) for name, ids in lists.items() for each in sorted(set(ids))]
    held_back = pd.DataFrame(rows, columns=["list", "customer_id"], dtype="str")
    return QueueInputs(month, Dataset(deliveries_in_use(workspace)), settings, version, held_back)


def recorded_inputs(workspace: Workspace, settings: Settings, folder: Path) -> QueueInputs:
    manifest = manifest_in(folder)
    # Quotas are replaced, not merged: one added since must not reach the old queue.
    without_quotas = settings.model_copy(
        update={"queue": settings.queue.model_copy(update={"zone_quotas": {}})}
    )
    return QueueInputs(
        Month.parse(manifest.month),
        Dataset([find_delivery(workspace, name) for name in manifest.deliveries]),
        without_quotas.changed(manifest.settings),
        manifest.model_version,
        _read(folder / HELD_BACK),
    )


def entries_in(folder: Path) -> pd.DataFrame:
    return _read(folder / ENTRIES)


def _read(path: Path) -> pd.DataFrame:
    with naming_damage(path):
        return pd.read_parquet(path)


def _do_not_visit(workspace: Workspace, settings: Settings) -> list[str]:
    if not settings.queue.do_not_visit:
        return []
    path = workspace / settings.queue.do_not_visit
    require_file(path, settings.limits)
    export = Export(path, "customers", Source(), settings.limits, allow_empty=True)
    # Every id on the list is spared, even from a row that is otherwise bad.
    return [each for rows in export for each in rows.typed["customer_id"].dropna()]


def gather_inputs(job: Job, month: Month, model_version: int | None) -> QueueInputs:
    require_export(job.dataset, month)
    if model_version is None and (champion := job.registry.champion()):
        model_version = champion.number
    return current_inputs(job.workspace, job.settings, month, model_version)


def recall_inputs(job: Job, month: Month, revision: int | None) -> QueueInputs:
    return recorded_inputs(
        job.workspace, job.settings, revision_folder(job.workspace, month, revision)
    )

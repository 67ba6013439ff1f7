"""Everything that decides a queue. Its manifest records it, so the queue can be made again."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from pydantic import JsonValue

from metersift.common.errors import MetersiftError
from metersift.common.months import Month
from metersift.dispatch.campaigns import Campaign
from metersift.pipelines.job import Job
from metersift.pipelines.months import arrived_months
from metersift.pipelines.queue import exclusions
from metersift.pipelines.results.pilot import pilot_list
from metersift.pipelines.schedule import require_export
from metersift.settings import Settings, default_settings
from metersift.store.dataset import Dataset
from metersift.store.deliveries import find_delivery
from metersift.store.files import digest_of
from metersift.store.queues import (
    HELD_BACK,
    PILOT_LIST,
    Manifest,
    frame_in,
    manifest_in,
    revision_folder,
)
from metersift.store.workspace import FORMAT_VERSION

# What shapes a queue. The other settings stay out of the manifest: some are secrets.
_RECORDED = ("language", "features", "balance", "queue", "field", "pilot")
# What the defaults would do, and queues of an earlier format did not.
_NOT_IN_FORMAT_1 = {"queue": {"revisit_relapses": False}}


@dataclass(frozen=True)
class QueueInputs:
    """No model version is day one. `original` is the folder of the queue being reproduced."""

    month: Month
    dataset: Dataset
    settings: Settings
    model_version: int | None
    exclusions: pd.DataFrame
    campaign: Campaign | None = None
    pilot_list: pd.DataFrame | None = None
    format_version: int = FORMAT_VERSION
    original: Path | None = None

    @property
    def campaign_name(self) -> str | None:
        return self.campaign.name if self.campaign else None

    @property
    def recorded_settings(self) -> dict[str, JsonValue]:
        recorded = self.settings.model_dump(mode="json", include=set(_RECORDED))
        return recorded | {"compute": {"partition_rows": self.settings.compute.partition_rows}}

    @property
    def digest(self) -> str:
        # A queue that came later kept clear of this one, which is no reason to make this anew.
        spared = self.exclusions[self.exclusions["list"] != "other_queue"]
        lists = [rows.to_csv(index=False) for rows in (spared, self.pilot_list) if rows is not None]
        chosen_by = (self.recorded_settings, self.model_version, self.campaign)
        return digest_of(self.month, self.dataset.digest, *chosen_by, *lists)


def month_named(job: Job, text: str | int) -> Month:
    """Without a name, the latest month of readings."""
    if text:
        return Month.parse(text)
    if arrived := arrived_months(job.dataset.deliveries):
        return arrived[-1]
    raise MetersiftError("There are no readings.", "Ingest the billing export first.")


def gather_inputs(
    job: Job, month: Month, model_version: int | None, campaign: Campaign | None = None
) -> QueueInputs:
    """What is in force now, with the champion unless a version is named."""
    require_export(job.dataset, month)
    if model_version is None and (champion := job.registry.champion()):
        model_version = champion.number
    name = campaign.name if campaign else None
    spared = exclusions.held_back_from(job.workspace, job.settings, month, name)
    rival = None if campaign else pilot_list(job)
    return QueueInputs(month, job.dataset, job.settings, model_version, spared, campaign, rival)


def recall_inputs(
    job: Job, month: Month, revision: int | None, campaign: str | None = None
) -> QueueInputs:
    """What a published queue was made from."""
    folder = revision_folder(job.workspace, month, revision, campaign)
    manifest = manifest_in(folder)
    spared = frame_in(folder, HELD_BACK).reindex(columns=list(exclusions.COLUMNS))
    return QueueInputs(
        month,
        Dataset([find_delivery(job.workspace, name) for name in manifest.deliveries]),
        settings_recorded_in(manifest, job.settings),
        manifest.model_version,
        spared.astype(exclusions.COLUMNS),
        Campaign(manifest.campaign, tuple(manifest.where)) if manifest.campaign else None,
        frame_in(folder, PILOT_LIST) if (folder / PILOT_LIST).exists() else None,
        manifest.format_version,
        folder,
    )


def settings_recorded_in(manifest: Manifest, current: Settings) -> Settings:
    # From the defaults: a zone's quota that was added since must not reach the old queue.
    defaults = {name: getattr(default_settings(), name) for name in _RECORDED}
    unrecorded = _NOT_IN_FORMAT_1 if manifest.format_version == 1 else {}
    return current.model_copy(update=defaults).changed(unrecorded, manifest.settings)

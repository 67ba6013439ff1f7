"""Everything that decides a queue. Its manifest records it, so the queue can be made again."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from pydantic import JsonValue

from metersift.common.months import Month
from metersift.fieldwork.campaigns import Campaign
from metersift.pipelines.job import Job
from metersift.pipelines.months import month_or_latest
from metersift.pipelines.queue import exclusions
from metersift.pipelines.results.pilot import pilot_list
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

# What shapes a queue. The other settings stay out of the manifest: some are secrets.
_RECORDED = ("language", "features", "balance", "queue", "field", "pilot")


@dataclass(frozen=True)
class QueueInputs:
    """`model_version` is None until there is a model. `original` is the queue being reproduced."""

    month: Month
    dataset: Dataset
    settings: Settings
    model_version: int | None
    exclusions: pd.DataFrame
    campaign: Campaign | None = None
    pilot_list: pd.DataFrame | None = None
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


def gather_inputs(
    job: Job, month: Month | None, model_version: int | None, campaign: Campaign | None = None
) -> QueueInputs:
    """What is in force now, with the champion unless a version is named."""
    month = month_or_latest(job.dataset.deliveries, month)
    if model_version is None and (champion := job.registry.champion()):
        model_version = champion.number
    name = campaign.name if campaign else None
    spared = exclusions.exclusions_for(job.workspace, job.settings, month, name)
    own_list = None if campaign else pilot_list(job)
    return QueueInputs(month, job.dataset, job.settings, model_version, spared, campaign, own_list)


def recall_inputs(
    job: Job, month: Month, revision: int | None, campaign: str | None = None
) -> QueueInputs:
    """What a published queue was made from."""
    folder = revision_folder(job.workspace, month, revision, campaign)
    manifest = manifest_in(folder)
    spared = frame_in(folder, HELD_BACK)
    return QueueInputs(
        month,
        Dataset([find_delivery(job.workspace, name) for name in manifest.deliveries]),
        settings_recorded_in(manifest, job.settings),
        manifest.model_version,
        spared.astype(exclusions.COLUMNS),
        Campaign(manifest.campaign, tuple(manifest.where)) if manifest.campaign else None,
        frame_in(folder, PILOT_LIST) if (folder / PILOT_LIST).exists() else None,
        folder,
    )


def settings_recorded_in(manifest: Manifest, current: Settings) -> Settings:
    # From the defaults: a zone's quota that was added since must not reach the old queue.
    defaults = {name: getattr(default_settings(), name) for name in _RECORDED}
    return current.model_copy(update=defaults).changed(manifest.settings)

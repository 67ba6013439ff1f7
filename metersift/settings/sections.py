"""Every section of the settings. conf/default.yaml holds their defaults."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from metersift.settings.balance import BalanceSettings
from metersift.settings.field import FieldSettings
from metersift.settings.ingestion import IngestSettings
from metersift.settings.operations import NotifySettings, ScheduleSettings, ServeSettings
from metersift.settings.results import CaseSettings, PilotSettings, ResultsSettings
from metersift.settings.sources import Limits, Source
from metersift.settings.training import TrainSettings
from metersift.settings.validation import Section, Share, merged, validated

LanguageCode = Literal["en", "es", "pt"]


class FeatureSettings(Section):
    window_months: Annotated[int, Field(ge=3, le=99)]
    history_months: PositiveInt
    fewest_months: PositiveInt
    stalest_months: PositiveInt
    exclude: list[str]


class QueueSettings(Section):
    capacity: PositiveInt
    reserve: NonNegativeInt
    rank_by: Literal["value", "probability"]
    price_per_kwh: PositiveFloat
    visit_cost: NonNegativeFloat
    max_recoverable_kwh: PositiveFloat
    min_probability: Share
    random_share: Share
    zone_quotas: dict[str, NonNegativeInt]
    zone_quota: PositiveInt | None
    revisit_after_months: NonNegativeInt
    skip_unvisited: bool
    do_not_visit: str | None
    must_visit: list[str]
    must_visit_share: Share
    revisit_relapses: bool
    language: LanguageCode | None
    seed: NonNegativeInt


class ComputeSettings(Section):
    workers: PositiveInt | None
    partition_rows: PositiveInt
    dask_address: str | None


class Settings(Section):
    language: LanguageCode
    ingest: IngestSettings
    limits: Limits
    sources: dict[str, Source]
    features: FeatureSettings
    train: TrainSettings
    balance: BalanceSettings
    queue: QueueSettings
    field: FieldSettings
    pilot: PilotSettings
    case: CaseSettings
    results: ResultsSettings
    schedule: ScheduleSettings
    serve: ServeSettings
    notify: NotifySettings
    compute: ComputeSettings

    def changed(self, *layers: Mapping[str, Any]) -> "Settings":
        return validated(Settings, merged([self.model_dump(), *layers]), "setting")

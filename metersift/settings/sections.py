"""Every section of the settings. conf/default.yaml holds their defaults."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from metersift.common.errors import UsageError
from metersift.language import checked_code
from metersift.settings.operations import NotifySettings, ScheduleSettings, ServeSettings
from metersift.settings.sources import Limits, Source
from metersift.settings.validation import Section, Share, merged, validated

LanguageCode = Annotated[str, AfterValidator(checked_code)]
Months = Annotated[int, Field(ge=1, le=60)]
Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]
Method = Literal[
    "seasonal",
    "mean_before",
    "highest_before",
    "after_repair",
    "highest_after",
    "similar_customers",
    "contracted_power",
]
Regulator = Literal["brazil", "spain", "india"]


class IngestSettings(Section):
    max_bad_share: Share
    max_lost_share: Share
    settle_seconds: NonNegativeFloat
    copy_wait_seconds: NonNegativeFloat


def accepted_codes(override: Iterable[str] | None, reason: str) -> dict[str, str]:
    """The codes of the critical findings that an operator accepts, each with the reason."""
    codes = [code.strip() for code in override or () if code.strip()]
    if codes and not reason.strip():
        raise UsageError("An override needs a reason.", "Add --reason 'why the data is right'.")
    return dict.fromkeys(codes, reason)


class FeatureSettings(Section):
    window_months: Annotated[int, Field(ge=3, le=99)]
    history_months: PositiveInt
    fewest_months: PositiveInt
    stalest_months: PositiveInt
    exclude: list[str]


class TrainSettings(Section):
    recipe: str
    holdout_share: Annotated[float, Field(gt=0, le=0.5)]
    fewest_frauds: Annotated[int, Field(ge=10)]
    max_examples: PositiveInt
    retrain_every_months: PositiveInt
    promotion_tolerance: Share
    keep_leaks: list[str]
    seed: NonNegativeInt


class WireLosses(Section):
    """The share of its energy that an asset's own wires lose, where the network states none."""

    transformer: Share
    feeder: Share
    substation: Share


class BalanceSettings(Section):
    history_months: Months
    window_months: Months
    transformer_meter_side: Literal["low_voltage", "high_voltage"]
    meter_error: Annotated[float, Field(gt=0, le=0.2)]
    wire_loss_share: WireLosses

    @model_validator(mode="after")
    def _window_is_within_history(self) -> Self:
        if self.window_months > self.history_months:
            raise ValueError("window_months cannot be more than history_months")
        return self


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
    seed: NonNegativeInt


class FieldSettings(Section):
    crews: PositiveInt | None = None
    visits_per_day: Annotated[int, Field(gt=0, le=1000)] | None = None
    depot: tuple[Latitude, Longitude] | None = None
    database_url: str | None = Field(default=None, repr=False)

    @model_validator(mode="after")
    def _is_whole_or_empty(self) -> Self:
        routing = ("crews", "visits_per_day", "depot")
        missing = [f"field.{name}" for name in routing if getattr(self, name) is None]
        if 0 < len(missing) < len(routing):
            raise ValueError(f"routes also need {' and '.join(missing)}; set all three, or none")
        return self


class PilotSettings(Section):
    against: str | None
    lift: Annotated[float, Field(gt=1, allow_inf_nan=False)]
    hit_rate: Annotated[float, Field(gt=0, lt=1)] | None


class Price(Section):
    """Without a tariff it is for every tariff, and without a date it has always held."""

    per_kwh: NonNegativeFloat
    tariff: str | None = None
    valid_from: date | None = None


class CaseSettings(Section):
    rules: Regulator | None
    method: Literal["auto", Method]
    look_back_months: PositiveInt
    months_before: PositiveInt
    highest_months: PositiveInt
    months_after: PositiveInt
    prices: list[Price]
    currency: Annotated[str, AfterValidator(str.strip)]
    days_to_pay: NonNegativeInt


class ResultsSettings(Section):
    fairness_by: list[str]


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

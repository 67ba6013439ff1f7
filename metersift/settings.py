"""Settings, layered: packaged defaults < the workspace's file < environment < `--set`."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import reduce
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args
from zoneinfo import available_timezones

import yaml
from cronsim import CronSim, CronSimError
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError

from metersift.errors import UsageError, did_you_mean
from metersift.sources.options import Limits, Source

CONF = files("metersift.conf")
SETTINGS_FILE = "metersift.yaml"
Share = Annotated[float, Field(ge=0, le=1)]
Port = Annotated[int, Field(ge=1, le=65535)]
Model = TypeVar("Model", bound=BaseModel)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class IngestSettings(Section):
    max_bad_share: Share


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
    seed: NonNegativeInt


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
    language: Literal["en", "es"]
    seed: NonNegativeInt


class ScheduleSettings(Section):
    cron: str
    timezone: str
    lock_wait_seconds: NonNegativeFloat

    @field_validator("cron")
    @classmethod
    def _is_cron(cls, text: str) -> str:
        try:
            CronSim(text, datetime.now())
        except CronSimError:
            raise ValueError("it is not a cron schedule, such as '0 6 5 * *'") from None
        return text

    @field_validator("timezone")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name != "UTC" and name not in available_timezones():
            raise ValueError("it is not a time zone, such as America/Bogota")
        return name


class ServeSettings(Section):
    host: str
    prefect_port: Port
    mlflow_port: Port


class NotifySettings(Section):
    blocks: list[str]
    webhook_url: str | None


class ComputeSettings(Section):
    workers: PositiveInt | None
    partition_rows: PositiveInt
    dask_address: str | None


class Settings(Section):
    ingest: IngestSettings
    limits: Limits
    sources: dict[str, Source]
    features: FeatureSettings
    train: TrainSettings
    queue: QueueSettings
    schedule: ScheduleSettings
    serve: ServeSettings
    notify: NotifySettings
    compute: ComputeSettings

    def changed(self, *layers: Mapping[str, Any]) -> "Settings":
        return validated(Settings, merged([self.model_dump(), *layers]), "setting")


# Only a description of the variables, METERSIFT_SECTION__KEY, for pydantic-settings to read by.
_FromEnvironment = type("_FromEnvironment", (Settings, BaseSettings), {"__module__": __name__})


def load_settings(workspace: Path | None = None, overrides: Sequence[str] = ()) -> Settings:
    layers = [read_yaml(CONF / "default.yaml")]
    if workspace and (workspace / SETTINGS_FILE).exists():
        layers.append(read_yaml(workspace / SETTINGS_FILE))
    try:
        variables = EnvSettingsSource(
            _FromEnvironment, env_prefix="METERSIFT_", env_nested_delimiter="__"
        )()
    except SettingsError as error:
        raise UsageError(f"A METERSIFT_ variable is wrong: {error}.", "Lists are JSON.") from None
    return validated(Settings, merged([*layers, variables, *map(nested, overrides)]), "setting")


def read_yaml(path: Any) -> dict[str, Any]:
    try:
        content = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        raise UsageError(f"{path.name} is not valid YAML: {error}", "Correct it.") from None
    if not isinstance(content, dict):
        raise UsageError(f"{path.name} does not hold keys and values.", "Write 'key: value'.")
    return content


def nested(assignment: str) -> dict[str, Any]:
    """'queue.capacity=50' as {'queue': {'capacity': '50'}}. Lists and null are written as YAML."""
    path, equals, text = assignment.partition("=")
    if not equals:
        raise UsageError(f"'{assignment}' sets nothing.", "Write it as key=value.")
    try:
        value = yaml.safe_load(text) if text[:1] in ("[", "{") or text == "null" else text
    except yaml.YAMLError:
        raise UsageError(f"'{text}' is not a list.", "Write it as [a, b].") from None
    *parents, key = path.strip().split(".")
    return reduce(lambda inner, parent: {parent: inner}, reversed(parents), {key: value})


def merged(layers: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            if isinstance(result.get(key), dict) and (value is None or isinstance(value, dict)):
                value = merged([result[key], value or {}])
            result[key] = value
    return result


def validated(model: type[Model], values: Mapping[str, Any], noun: str) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    name = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        known = _keys_beside(model, error["loc"])
        raise UsageError(f"There is no {noun} '{name}'.", did_you_mean(name, known))
    complaint = error["msg"].removeprefix("Value error, ")
    if not name:
        raise UsageError(f"The {noun}s do not fit together: {complaint}.")
    raise UsageError(f"The {noun} '{name}' cannot be {error['input']!r}: {complaint}.")


def _keys_beside(model: type[BaseModel], location: Sequence[str | int]) -> list[str]:
    section: Any = model
    for key in location[:-1]:
        fields = getattr(section, "model_fields", None)
        section = fields[key].annotation if fields else get_args(section)[1]
    return [".".join([*map(str, location[:-1]), key]) for key in section.model_fields]

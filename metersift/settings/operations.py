"""The schedule, the servers and the alerts."""

from datetime import datetime
from typing import Annotated
from zoneinfo import available_timezones

from cronsim import CronSim, CronSimError
from pydantic import Field, NonNegativeFloat, field_validator

from metersift.settings.validation import Section

Port = Annotated[int, Field(ge=1, le=65535)]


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

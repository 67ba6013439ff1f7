"""The schedule, the servers and the alerts."""

from typing import Annotated
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from pydantic import AfterValidator, Field, NonNegativeFloat

from metersift.settings.cron import checked_cron
from metersift.settings.validation import Section

LOOPBACK = ("127.0.0.1", "localhost")
_OUTPUTS_ABOVE_PREFECT = 100


def _checked_timezone(name: str) -> str:
    if name != "UTC" and name not in available_timezones():
        raise ValueError("it is not a time zone, such as America/Bogota")
    return name


def _checked_address(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("it is not a web address, such as https://queues.example.org")
    return text.rstrip("/")


Port = Annotated[int, Field(ge=1, le=65535)]
Address = Annotated[str, AfterValidator(_checked_address)]


class ScheduleSettings(Section):
    cron: Annotated[str, AfterValidator(checked_cron)]
    timezone: Annotated[str, AfterValidator(_checked_timezone)]
    lock_wait_seconds: NonNegativeFloat


class ServeSettings(Section):
    host: str
    prefect_port: Port
    mlflow_port: Port
    outputs_port: Port | None = None
    outputs_url: Address | None = None
    mlflow_url: Address | None = None

    @property
    def port_of_outputs(self) -> int:
        """It follows Prefect's port, so workspaces that are served side by side do not collide."""
        return self.outputs_port or self.prefect_port + _OUTPUTS_ABOVE_PREFECT

    @property
    def outputs_address(self) -> str:
        return self.outputs_url or address_of(self.host, self.port_of_outputs)


class NotifySettings(Section):
    blocks: list[str]
    webhook_url: str | None


def address_of(host: str, port: int) -> str:
    """Where this machine reaches a server that listens on the host and port."""
    return f"http://{'127.0.0.1' if host == '0.0.0.0' else host}:{port}"

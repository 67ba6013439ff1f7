"""Questions for the Prefect server, asked by its own client, which knows its keys and CAs."""

import time
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

import httpx
from prefect import get_client
from prefect.client.schemas.filters import TaskRunFilter, TaskRunFilterId
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectNotFound
from prefect.logging.handlers import APILogHandler

from metersift.common.errors import MetersiftError
from metersift.settings.cron import next_time
from metersift.store.runs import ScheduleState
from metersift.tasks.runners import last_finished

SCHEDULED_DEPLOYMENT = "monthly/metersift"
_RECORDING_SECONDS = 15


def require_team_server() -> None:
    client = get_client({"timeout": 30}, sync_client=True)
    server = f"The Prefect server at {client.api_url.netloc.decode()}"
    try:
        # Its health is open to all, so this asks for something that needs the login.
        client.read_flows(limit=1)
    except httpx.HTTPStatusError as error:
        raise MetersiftError(
            f"{server} answers {error.response.status_code} {error.response.reason_phrase}.",
            "Check PREFECT_API_URL, and PREFECT_API_AUTH_STRING or PREFECT_API_KEY.",
        ) from None
    except httpx.TransportError as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise MetersiftError(
                f"{server} has a certificate that is not trusted here.",
                "Name your authority's certificate in PREFECT_API_SSL_CERT_FILE.",
            ) from None
        raise MetersiftError(
            f"{server} does not answer.", "Start it, or unset PREFECT_API_URL."
        ) from None


def scheduled_deployment() -> DeploymentResponse | None:
    with suppress(ObjectNotFound), get_client(sync_client=True) as client:
        return client.read_deployment_by_name(SCHEDULED_DEPLOYMENT)
    return None


def schedule_state() -> ScheduleState:
    try:
        deployment = scheduled_deployment()
    except (httpx.HTTPError, RuntimeError):
        return ScheduleState(state="unknown")
    if not (deployment and deployment.schedules):
        return ScheduleState(state="missing")
    active = [each.schedule for each in deployment.schedules if each.active]
    if deployment.paused or not active:
        return ScheduleState(state="paused")
    coming = [
        next_time(each.cron, datetime.now(ZoneInfo(each.timezone or "UTC")))
        for each in active
        if isinstance(each, CronSchedule)
    ]
    return ScheduleState(state="active", next_run=min(coming, default=None))


def wait_until_recorded() -> None:
    """Task runs reach the database as a stream of events; stopping the server early loses them."""
    APILogHandler().flush()
    deadline = time.monotonic() + _RECORDING_SECONDS
    with suppress(httpx.HTTPError), get_client(sync_client=True) as client:
        while last_finished and time.monotonic() < deadline:
            runs = client.read_task_runs(
                task_run_filter=TaskRunFilter(id=TaskRunFilterId(any_=[*last_finished]))
            )
            if runs and runs[0].state and runs[0].state.is_final():
                return
            time.sleep(0.1)

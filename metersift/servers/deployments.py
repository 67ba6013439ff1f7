"""The deployments that an operator sees in Prefect."""

from contextlib import suppress
from typing import Any

from prefect import Flow, get_client, serve
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from metersift.flows.campaign import campaign
from metersift.flows.monthly import monthly
from metersift.flows.train import train
from metersift.servers.prefect_client import schedule_state
from metersift.settings.operations import ScheduleSettings
from metersift.tasks.failures import root_of, settings_of


def deployments(settings: ScheduleSettings) -> list[Any]:
    """What to serve, in place of what the server has."""
    # Earlier releases deployed training under this name too. Its runs would wait for ever.
    with suppress(ObjectNotFound), get_client(sync_client=True) as client:
        client.delete_deployment(client.read_deployment_by_name("train/metersift").id)
    # A restart must not undo an operator's pause.
    is_active = schedule_state().state != "paused"
    schedule = Cron(settings.cron, timezone=settings.timezone, active=is_active)
    return [
        _deployed(monthly, "run-a-month", "by hand"),
        _deployed(train, "train-a-model", "by hand"),
        _deployed(campaign, "start-a-campaign", "by hand"),
        # Last, since `serve` takes it as the sign that all are there.
        _deployed(monthly, "metersift", "on schedule", schedules=[schedule]),
    ]


def serve_deployments() -> None:
    """The workspace reaches runs through the environment, so a copy never names its original."""
    serve(
        *deployments(settings_of(root_of(None), ()).schedule),
        limit=1,
        # Pausing would delete the scheduled runs, and with them any month missed while stopped.
        pause_on_shutdown=False,
        print_starting_message=False,
        query_seconds=3,
    )


def _deployed(flow: Flow[Any, Any], name: str, tag: str, **options: Any) -> Any:
    return flow.to_deployment(
        name, tags=[tag], entrypoint_type=EntrypointType.MODULE_PATH, **options
    )

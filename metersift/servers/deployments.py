"""The deployments that an operator sees in Prefect."""

import json
import os
from pathlib import Path
from typing import Any

from prefect import serve
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from metersift.flows.monthly import monthly
from metersift.flows.train import train
from metersift.settings import load_settings
from metersift.store.workspace import OVERRIDES_VARIABLE, WORKSPACE_VARIABLE

NAME = "metersift"


def serve_deployments() -> None:
    """The workspace reaches runs through the environment, so a copy never names its original."""
    overrides = json.loads(os.environ[OVERRIDES_VARIABLE])
    schedule = load_settings(Path(os.environ[WORKSPACE_VARIABLE]), overrides).schedule
    deployments: list[Any] = [
        each.to_deployment(NAME, schedules=schedules, entrypoint_type=EntrypointType.MODULE_PATH)
        for each, schedules in (
            (monthly, [Cron(schedule.cron, timezone=schedule.timezone)]),
            (train, []),
        )
    ]
    # Pausing would delete the scheduled runs, and with them any month missed while stopped.
    serve(
        *deployments,
        limit=1,
        pause_on_shutdown=False,
        print_starting_message=False,
        query_seconds=3,
    )

"""Which MLflow is in use and which version is its champion. It is quick to import."""

import os
import sqlite3
from datetime import UTC, datetime

from metersift.common.errors import TrackingError
from metersift.store.workspace import Workspace
from metersift.tracking import embedded

MODEL_NAME = "metersift"
CHAMPION = "champion"
_IMPATIENT = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_HTTP_REQUEST_TIMEOUT": "2"}


def team_server() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def champion_version(workspace: Workspace) -> int | None:
    """None if there is no champion. Raises TrackingError if MLflow does not answer at once."""
    if team_server():
        return _champion_on_the_server(workspace)
    try:
        return embedded.aliased_version(workspace, MODEL_NAME, CHAMPION)
    except sqlite3.Error as error:
        raise TrackingError(f"MLflow's database cannot be read: {error}.") from None


def registered_at(workspace: Workspace, version: int) -> datetime:
    if not team_server():
        milliseconds = embedded.creation_ms(workspace, MODEL_NAME, version)
        return datetime.fromtimestamp(milliseconds / 1000, UTC)
    from metersift.tracking.registry import Registry
    from metersift.tracking.tracker import Tracker

    return Registry(Tracker(workspace)).version(version).created_at


def _champion_on_the_server(workspace: Workspace) -> int | None:
    from metersift.tracking.registry import Registry
    from metersift.tracking.tracker import Tracker

    # MLflow's client takes its patience from the environment alone.
    before = dict(os.environ)
    os.environ.update(_IMPATIENT)
    try:
        return Registry(Tracker(workspace)).champion_number()
    finally:
        for name in _IMPATIENT:
            del os.environ[name]
        os.environ.update(before)

"""Monthly electricity-theft inspection queues from billing exports."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from metersift.api import Site

__version__ = "0.3.0"
__all__ = ["__version__", "open"]

# The libraries read these at import, so they are set before any of them can be imported.
os.environ.update(
    DO_NOT_TRACK="true",
    GX_ANALYTICS_ENABLED="false",
    MLFLOW_DISABLE_AGENT_HINT="1",
    MLFLOW_DISABLE_TELEMETRY="true",
    MLFLOW_ENABLE_AI_GATEWAY="false",
    MLFLOW_MODEL_CATALOG_URI="",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
)

os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")


def open(path: str | os.PathLike[str] = "workspace") -> "Site":
    """Open a workspace for reading, as from a notebook. No server is started."""
    from metersift.api import Site

    return Site(path)

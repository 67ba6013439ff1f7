"""Where MLflow keeps things. Nothing here imports MLflow, so `status` stays quick."""

import json
import os
import sqlite3
from contextlib import closing
from urllib.parse import quote

from metersift.store.workspace import Workspace

MODEL_NAME = "metersift"
CHAMPION = "champion"
DATABASE, ARTIFACTS = "mlflow.db", "mlartifacts"
_ABSOLUTE_PATHS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
    ("model_versions", "source"),
)


def team_server() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def embedded_uri(workspace: Workspace) -> str:
    return f"sqlite:///{quote(str(workspace / DATABASE))}"


def relocate(workspace: Workspace) -> None:
    """Point stored artifact paths at this workspace, which may have been moved or copied."""
    here = (workspace / ARTIFACTS).as_uri()
    with closing(sqlite3.connect(workspace / DATABASE, timeout=30)) as database, database:
        for table, column in _ABSOLUTE_PATHS:
            stored = f"SELECT DISTINCT {column} FROM {table} WHERE {column} LIKE '%/{ARTIFACTS}/%'"
            for (path,) in database.execute(stored).fetchall():
                moved = f"{here}/{path.rpartition(f'/{ARTIFACTS}/')[2]}"
                if moved != path:
                    update = f"UPDATE {table} SET {column} = ? WHERE {column} = ?"
                    database.execute(update, (moved, path))


def champion_version(workspace: Workspace) -> int | None:
    """Raises OSError if the team's server does not answer."""
    if (server := team_server() or "").startswith("http"):
        return _champion_on_server(server)
    if server or not (workspace / DATABASE).exists():
        return None
    with closing(sqlite3.connect(workspace / DATABASE, timeout=1)) as database:
        query = "SELECT version FROM registered_model_aliases WHERE name = ? AND alias = ?"
        row = database.execute(query, (MODEL_NAME, CHAMPION)).fetchone()
    return int(row[0]) if row else None


def _champion_on_server(server: str) -> int | None:
    import requests

    user, password = (os.environ.get(f"MLFLOW_TRACKING_{key}") for key in ("USERNAME", "PASSWORD"))
    token = os.environ.get("MLFLOW_TRACKING_TOKEN")
    response = requests.get(
        f"{server.rstrip('/')}/api/2.0/mlflow/registered-models/alias",
        {"name": MODEL_NAME, "alias": CHAMPION},
        auth=(user, password) if user and password else None,
        headers={"Authorization": f"Bearer {token}"} if token else None,
        timeout=1,
    )
    if response.status_code in (400, 404):
        return None
    response.raise_for_status()
    return int(json.loads(response.content)["model_version"]["version"])

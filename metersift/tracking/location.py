"""Where MLflow keeps things, found without importing MLflow, so that `status` stays quick.

The SQL here is on MLflow's own tables, because it has no call that moves stored paths, and none
that is quick to import. tests/tracking/test_location.py holds both against the installed MLflow.
"""

import os
import sqlite3
from configparser import ConfigParser
from contextlib import closing
from pathlib import Path

from metersift.common.errors import UsageError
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
    """SQLAlchemy writes it, since 2.1 expects a path to be percent-encoded and 2.0 does not."""
    from sqlalchemy import URL, make_url

    path = str(workspace / DATABASE)
    uri = URL.create("sqlite", database=path).render_as_string()
    if make_url(uri).database != path:
        raise UsageError(
            f"This version of SQLAlchemy cannot open a database at {path}.",
            "Take the '?' out of the folder's name, or upgrade to SQLAlchemy 2.1.",
        )
    return uri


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
    if server := team_server():
        has_plugin = _setting("AUTH") or _is_on("AWS_SIGV4")
        is_plain = server.startswith("http") and not has_plugin
        return _champion_over_http(server) if is_plain else _champion_through_mlflow(server)
    if not (workspace / DATABASE).exists():
        return None
    with closing(sqlite3.connect(workspace / DATABASE, timeout=1)) as database:
        query = "SELECT version FROM registered_model_aliases WHERE name = ? AND alias = ?"
        row = database.execute(query, (MODEL_NAME, CHAMPION)).fetchone()
    return int(row[0]) if row else None


def _champion_over_http(server: str) -> int | None:
    """With the certificates and credentials that MLflow's own client would use."""
    import requests
    from requests.auth import HTTPBasicAuth

    login, token = _login(), _setting("TOKEN")
    response = requests.get(
        f"{server.rstrip('/')}/api/2.0/mlflow/registered-models/alias",
        {"name": MODEL_NAME, "alias": CHAMPION},
        auth=HTTPBasicAuth(*login) if login else None,
        headers={"Authorization": f"Bearer {token}"} if token and not login else None,
        verify=_setting("SERVER_CERT_PATH") or not _is_on("INSECURE_TLS"),
        cert=_setting("CLIENT_CERT_PATH") or None,
        timeout=1,
    )
    if response.status_code in (400, 404):
        return None
    response.raise_for_status()
    return int(response.json()["model_version"]["version"])


def _champion_through_mlflow(server: str) -> int | None:
    """For a database's address, or a plugin that signs requests: only MLflow knows those."""
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException
    from sqlalchemy.exc import SQLAlchemyError

    try:
        client = MlflowClient(server, server)
        if not client.search_registered_models(f"name = '{MODEL_NAME}'"):
            return None
        return int(client.get_registered_model(MODEL_NAME).aliases.get(CHAMPION, 0)) or None
    except (MlflowException, SQLAlchemyError) as error:
        raise OSError(error) from None


def _setting(name: str) -> str:
    return os.environ.get(f"MLFLOW_TRACKING_{name}", "")


def _is_on(name: str) -> bool:
    return _setting(name).lower() in ("true", "1")


def _login() -> tuple[bytes, bytes] | None:
    """In UTF-8, as MLflow sends them. From text, requests would send Latin-1."""
    saved = ConfigParser()
    saved.read(Path.home() / ".mlflow" / "credentials")
    user, password = (
        _setting(name) or saved.get("mlflow", f"mlflow_tracking_{name}", fallback="")
        for name in ("USERNAME", "PASSWORD")
    )
    return (user.encode(), password.encode()) if user and password else None

"""How the last run ended and where the servers are, in files that `status` can read."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from metersift.store.files import now, read_record, write_record
from metersift.store.workspace import Workspace

SERVE_LOCK = ".serve.lock"
_FILE, _ADDRESSES = "last_run.json", ".served.json"


class RunRecord(BaseModel):
    command: str
    state: Literal["running", "done", "failed", "refused", "crashed"]
    message: str = ""
    at: datetime = Field(default_factory=now)


def record_run(workspace: Workspace, record: RunRecord) -> None:
    write_record(workspace / _FILE, record)


def last_run(workspace: Workspace) -> RunRecord | None:
    if not (workspace / _FILE).exists():
        return None
    record = read_record(workspace / _FILE, RunRecord)
    if record.state == "running" and not workspace.is_held():
        return record.model_copy(
            update={"state": "crashed", "message": "It was cut off. Run it again."}
        )
    return record


class Addresses(BaseModel):
    prefect_api: str
    mlflow: str


def announce(workspace: Workspace, addresses: Addresses | None) -> None:
    if addresses:
        write_record(workspace / _ADDRESSES, addresses)
    else:
        (workspace / _ADDRESSES).unlink(missing_ok=True)


def served_addresses(workspace: Workspace) -> Addresses | None:
    """Believed only while `serve` holds its lock, which neither a crash nor a copy keeps."""
    if (workspace / _ADDRESSES).exists() and workspace.is_held(SERVE_LOCK):
        return read_record(workspace / _ADDRESSES, Addresses)
    return None

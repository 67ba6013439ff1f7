"""Published queues. One appears whole, and the one that it replaces is kept as a revision."""

from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from metersift.common.errors import UsageError
from metersift.common.findings import Finding
from metersift.common.measurements import QueueResult, Shift
from metersift.common.months import Month
from metersift.store.files import commit, now, read_record
from metersift.store.workspace import Workspace

MANIFEST = "manifest.json"
SCORES = "scores.parquet"
ENTRIES = "_entries.parquet"
HELD_BACK = "_held_back.parquet"
_READY = ".ready-"


class Changes(BaseModel):
    """Against the revision that this one replaced."""

    entered: list[str]
    left: list[str]


class Manifest(BaseModel):
    month: str
    revision: int
    published_at: datetime = Field(default_factory=now)
    code_version: str
    deliveries: list[str]
    settings: dict[str, Any]
    model_version: int | None
    recipe: str
    is_calibrated: bool
    inputs_digest: str
    queue_sha256: str
    entries: int
    counts: dict[str, int]
    findings: list[Finding]
    drift: list[Shift]
    profile: dict[str, Counter[str]]
    past_queues: list[QueueResult]
    changes: Changes | None = None


def queue_folder(workspace: Workspace, month: Month) -> Path:
    return workspace / "queue" / str(month)


def published_months(workspace: Workspace) -> list[Month]:
    manifests = (workspace / "queue").glob(f"????-??/{MANIFEST}")
    return sorted(Month.parse(path.parent.name) for path in manifests)


def manifest_in(folder: Path) -> Manifest:
    return read_record(folder / MANIFEST, Manifest)


def _revisions(workspace: Workspace, month: Month) -> Path:
    return workspace / "queue" / "revisions" / str(month)


def next_revision(workspace: Workspace, month: Month) -> int:
    kept = [int(path.name) for path in _revisions(workspace, month).glob("[0-9][0-9][0-9]")]
    return max(kept, default=0) + 1 + queue_folder(workspace, month).exists()


def revision_folder(workspace: Workspace, month: Month, revision: int | None) -> Path:
    """A revision of the month's queue; without a number, the current one."""
    folder = queue_folder(workspace, month)
    if revision and revision != next_revision(workspace, month) - 1:
        folder = _revisions(workspace, month) / f"{revision:03d}"
    if not (folder / MANIFEST).exists():
        which = f"revision {revision} of the queue" if revision else "queue"
        raise UsageError(f"There is no {which} for {month}.", "See 'metersift status'.")
    return folder


def publish(workspace: Workspace, staged: Path, month: Month) -> Path:
    commit(staged, workspace / "queue" / f"{_READY}{month}")
    finish_publishing(workspace)
    return queue_folder(workspace, month)


def finish_publishing(workspace: Workspace) -> None:
    """Swap in any complete queue, also one that a crash left between the two renames."""
    for ready in (workspace / "queue").glob(f"{_READY}*"):
        month = Month.parse(ready.name.removeprefix(_READY))
        current = queue_folder(workspace, month)
        if current.exists():
            commit(
                current, _revisions(workspace, month) / f"{next_revision(workspace, month) - 1:03d}"
            )
        commit(ready, current)

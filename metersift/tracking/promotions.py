"""The record of who changed the champion, when and why: one MLflow run for each change."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from metersift.store.files import current_user
from metersift.tracking.tracker import PROMOTIONS, Tracker

Action = Literal["promotion", "rollback"]


@dataclass(frozen=True)
class Change:
    """`version` became the champion, in place of `replaced`. Version 0 is no model at all."""

    action: Action
    version: int
    replaced: int | None
    by: str
    at: datetime
    reason: str

    def __str__(self) -> str:
        return f"{self.action} to {f'version {self.version}' if self.version else 'no model'}"


def mlflow_user() -> str:
    """The name by which MLflow's server knows this person, or else the system's."""
    return os.environ.get("MLFLOW_TRACKING_USERNAME") or current_user()


@contextmanager
def recorded(tracker: Tracker, change: Change) -> Iterator[None]:
    """The record is written before the block makes the change, and counts once that has ended."""
    tags = {"kind": change.action, "mlflow.user": change.by}
    with tracker.run(PROMOTIONS, str(change), tags) as run:
        run.log(vars(change) | {"replaced": change.replaced or "", "at": change.at.isoformat()})
        yield


def changes(tracker: Tracker) -> list[Change]:
    """Oldest first."""
    runs = tracker.find(PROMOTIONS, "attributes.status = 'FINISHED'")
    return sorted((_change(run.data.params) for run in runs), key=lambda change: change.at)


def _change(params: Any) -> Change:
    return Change(
        params["action"],
        int(params["version"]),
        int(params["replaced"]) if params["replaced"] else None,
        params["by"],
        datetime.fromisoformat(params["at"]),
        params["reason"],
    )

"""A connection to MLflow, and runs on it."""

import json
import math
import os
import re
import sqlite3
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from sqlalchemy.exc import SQLAlchemyError

from metersift.common.errors import TrackingError
from metersift.store.deliveries import Delivery
from metersift.store.files import digest_of
from metersift.store.workspace import Workspace
from metersift.tracking.embedded import ARTIFACTS, DATABASE, store_snapshot, writable_store
from metersift.tracking.location import team_server

TRAINING = "metersift"
STUDY = "metersift-study"
BACKTESTS = "metersift-backtests"
QUEUES = "metersift-queues"
PROMOTIONS = "metersift-promotions"
DESCRIPTION = "mlflow.note.content"
# Left to itself the UI shows no result, and one training's candidates fill its first page.
_TRAININGS_VIEW = {
    "searchFilter": "tags.kind = 'training'",
    "selectedColumns": ["tags.`standing`", "params.`holdout_from`", "params.`holdout_to`"],
}
_TRAININGS_TAGS = {
    "mlflow.sharedViewState.trainings": json.dumps(_TRAININGS_VIEW),
    DESCRIPTION: (
        "'standing' sets each training against the champion of its day, on the same visits. "
        "Metrics compare only between trainings with the same holdout_from and holdout_to."
    ),
}

# MLflow's own patience, several minutes a request, would hide an outage from the operator.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
# Otherwise a model takes along the files of whichever uv project the command was run in.
os.environ.setdefault("MLFLOW_UV_AUTO_DETECT", "false")


class Tracker:
    """The workspace's own SQLite store, or the server in MLFLOW_TRACKING_URI.

    Without `may_write` it sees the store as it is now, and writes nothing to the workspace.
    """

    def __init__(self, workspace: Workspace, may_write: bool = True) -> None:
        self._workspace, self._owner = workspace, digest_of(workspace.root)
        own_store = writable_store if may_write else store_snapshot
        with self.explaining():
            self.uri = team_server() or own_store(workspace)
            self.client = MlflowClient(self.uri, self.uri)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Raises MLflow's failures as a TrackingError, with their cause and remedy."""
        try:
            yield
        except (MlflowException, SQLAlchemyError, sqlite3.Error, OSError) as error:
            # A failed upload is an OSError with a response. Others are about our own files.
            if isinstance(error, OSError) and not hasattr(error, "response"):
                raise
            raise _explained(error, team_server() or str(self._workspace / DATABASE)) from None

    def artifacts_of(self, run_id: str) -> ArtifactRepository:
        """The client's own calls would remember the run's place in another copy of a workspace."""
        place = self.client.get_run(run_id).info.artifact_uri
        return get_artifact_repository(place, tracking_uri=self.uri)

    def experiment(self, name: str) -> str:
        if found := self.client.get_experiment_by_name(name):
            if found.lifecycle_stage == "deleted":
                self.client.restore_experiment(found.experiment_id)
            return str(found.experiment_id)
        location = None if team_server() else (self._workspace / ARTIFACTS / name).as_uri()
        kind = {"mlflow.experimentKind": "custom_model_development"}
        return str(self.client.create_experiment(name, location, kind))

    def trainings_page(self) -> str:
        """Where in the UI the trainings are listed with their results."""
        with self.explaining():
            experiment_id = self.experiment(TRAINING)
            for key, value in _TRAININGS_TAGS.items():
                self.client.set_experiment_tag(experiment_id, key, value)
        view = "workflowType=machine_learning&viewStateShareKey=trainings"
        return f"#/experiments/{experiment_id}/runs?{view}"

    def find(self, experiment: str, condition: str) -> list[Any]:
        with self.explaining():
            found = self.client.get_experiment_by_name(experiment)
            return list(self.client.search_runs([found.experiment_id], condition)) if found else []

    @contextmanager
    def run(self, experiment: str, name: str, tags: Mapping[str, object]) -> Iterator["Run"]:
        """A top-level run. The caller holds the workspace's lock, so any still open was cut off."""
        with self.explaining():
            ours = f"attributes.status = 'RUNNING' and tags.workspace = '{self._owner}'"
            for orphan in self.find(experiment, ours):
                self.client.set_terminated(orphan.info.run_id, "KILLED")
            with self.started(self.experiment(experiment), name, tags) as run:
                yield run

    @contextmanager
    def started(self, experiment_id: str, name: str, tags: Mapping[str, object]) -> Iterator["Run"]:
        texts = {key: str(value) for key, value in tags.items()} | {"workspace": self._owner}
        info = self.client.create_run(experiment_id, tags=texts, run_name=name).info
        status = "FAILED"
        try:
            yield Run(self, experiment_id, info.run_id, info.artifact_uri)
            status = "FINISHED"
        finally:
            self.client.set_terminated(info.run_id, status)


def _explained(error: Exception, uri: str) -> TrackingError:
    text, remedy = str(error), "Check it, then run the command again."
    if getattr(getattr(error, "response", None), "status_code", None) == 413 or "code 413" in text:
        cause = "it, or a proxy before it, refuses an upload as too large (413)"
        remedy = "Raise that limit (client_max_body_size in nginx), then run the command again."
    elif "CERTIFICATE_VERIFY_FAILED" in text:
        cause = "its certificate is not trusted"
        remedy = "Set MLFLOW_TRACKING_SERVER_CERT_PATH to the certificate of its authority."
    elif "Max retries" in text:
        cause = "it does not answer"
    else:
        cause = text.partition("\n")[0]
    address, cause = (re.sub(r"//[^/@]*@", "//", each) for each in (uri, cause))
    return TrackingError(f"MLflow at {address} failed: {cause[:300]}.", remedy)


@dataclass(frozen=True)
class Run:
    tracker: Tracker
    experiment_id: str
    id: str
    artifact_uri: str

    def child(self, name: str, tags: Mapping[str, object]) -> Any:
        return self.tracker.started(
            self.experiment_id, name, {**tags, "mlflow.parentRunId": self.id}
        )

    def log(
        self,
        params: Mapping[str, object] | None = None,
        metrics: Mapping[str, Any] | None = None,
        tags: Mapping[str, object] | None = None,
    ) -> None:
        """One batch. A metric given as a list is logged step by step."""
        now = int(time.time() * 1000)
        points = [
            Metric(name, float(value), now, step)
            for name, values in (metrics or {}).items()
            for step, value in enumerate(values if isinstance(values, list) else [values])
            if value is not None and math.isfinite(value)
        ]
        self.tracker.client.log_batch(
            self.id,
            points,
            [Param(key, str(value)[:6000]) for key, value in (params or {}).items()],
            [RunTag(key, str(value)[:8000]) for key, value in (tags or {}).items()],
        )

    def describe(self, markdown: str) -> None:
        self.log(tags={DESCRIPTION: markdown})

    def attach(self, files: Mapping[str, str | bytes]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                data = content.encode() if isinstance(content, str) else content
                (Path(folder) / name).write_bytes(data)
            self.tracker.client.log_artifacts(self.id, folder)

    def trace_to(self, deliveries: list[Delivery]) -> None:
        """Record the deliveries as the run's datasets: one a table, and the list in full."""
        inputs = []
        for table in sorted({delivery.table for delivery in deliveries}):
            own = [delivery for delivery in deliveries if delivery.table == table]
            source = f'{{"uri": "data/{table}"}}'
            profile = f'{{"num_rows": {sum(each.rows_stored for each in own)}}}'
            dataset = Dataset(
                table, digest_of(*(d.id for d in own))[:8], "local", source, None, profile
            )
            inputs.append(DatasetInput(dataset, [InputTag("mlflow.data.context", "training")]))
        self.tracker.client.log_inputs(self.id, inputs)
        rows = [f"{d.id},{d.table},{d.sha256},{d.rows_stored}\n" for d in deliveries]
        self.attach({"deliveries.csv": "".join(["delivery,table,sha256,rows\n", *rows])})

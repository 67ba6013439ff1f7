"""Model versions that earlier releases registered, in the workspace or on a team's server."""

import tempfile
from pathlib import Path

from metersift.common.errors import TrackingError
from metersift.migrations.skops import from_format_1
from metersift.modelling.stored import FORMAT
from metersift.store.workspace import Workspace
from metersift.tracking.embedded import DATABASE
from metersift.tracking.flavour import save_model
from metersift.tracking.location import team_server
from metersift.tracking.promotions import Change, recorded
from metersift.tracking.registry import DAMAGE, FORMAT_TAG, Registry, Version
from metersift.tracking.tracker import Tracker

_TRY_AGAIN = "Mend that, then run 'metersift upgrade'."


def convert_models(workspace: Workspace) -> list[str]:
    """Convert every old version, and return a sentence for each failure. Hold the lock.

    None is raised: a server that is down, or one damaged model, must not close the workspace.
    """
    if not (team_server() or (workspace / DATABASE).exists()):
        return []
    problems = []
    try:
        tracker = Tracker(workspace)
        registry = Registry(tracker)
        for version in registry.versions():
            try:
                _convert_files(tracker, registry, version)
            except (TrackingError, *DAMAGE) as error:
                cause = error.cause if isinstance(error, TrackingError) else f"{error}."
                problems.append(f"Model version {version.number} is not converted: {cause}")
        _record_promotions(tracker, registry)
    except TrackingError as error:
        problems.append(f"The registered models are not converted: {error.cause}")
    return [f"{problem} {_TRY_AGAIN}" for problem in problems]


def _convert_files(tracker: Tracker, registry: Registry, version: Version) -> None:
    """Today's files join the skops archive, which stays. The tag comes last, in case of a kill."""
    if version.tags.get(FORMAT_TAG, "1") != "1":
        return
    with tracker.explaining(), tempfile.TemporaryDirectory() as folder:
        artifacts = tracker.artifacts_of(version.run_id)
        archive = Path(artifacts.download_artifacts("model/model.skops", folder))
        save_model(from_format_1(archive.read_bytes()), converted := Path(folder) / "converted")
        artifacts.log_artifacts(str(converted), "model")
    registry.tag(version.number, FORMAT_TAG, FORMAT)


def _record_promotions(tracker: Tracker, registry: Registry) -> None:
    """Format 1 only tagged a version that its training promoted. That becomes a recorded change."""
    on_record = {change.version for change in registry.changes()}
    for version in registry.versions():
        if version.tags.get("passed_gate") == "True" and version.number not in on_record:
            reason = version.tags.get("decision", "")
            change = Change(
                "promotion", version.number, None, "training", version.created_at, reason
            )
            with recorded(tracker, change):
                pass  # The alias was moved at the time.
    registry.update_pages()

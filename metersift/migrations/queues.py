"""What formats 1 and 2 kept beside a queue. The files that people were given do not change."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from metersift.features import columns
from metersift.migrations.records import edited_json
from metersift.store.files import commit, rewriting
from metersift.store.queues import (
    EARLIER_STOPS,
    ENTRIES,
    ENTRY_COLUMNS,
    EXCLUSIONS,
    MANIFEST,
    every_revision,
    frame_in,
    queue_as_published,
)
from metersift.store.workspace import Workspace

_CONTENTS = "_contents"
_DAY = "datetime64[s]"
# What a report shows besides the lists. Format 1 kept none of it, so these tables stay empty.
_NEVER_KEPT = {
    "outlook": {"expected_value": "float64"},
    "bills": {"period_start": _DAY, "period_end": _DAY, "kwh": "float64"},
    "visits": {"inspected_on": _DAY, "outcome": "str"},
    "events": {"occurred_on": _DAY, "kind": "str"},
}


def convert_queues(workspace: Workspace) -> None:
    for folder in every_revision(workspace):
        with edited_json(folder / MANIFEST) as manifest:
            _convert_manifest(manifest)
        _convert_entries(folder)
        _convert_exclusions(folder)
        if not (folder / EARLIER_STOPS).exists():
            with rewriting(folder / EARLIER_STOPS) as draft:
                pd.DataFrame(columns=["customer_id"], dtype="str").to_parquet(draft)
        if not (folder / _CONTENTS).exists():
            with workspace.staging() as staged:
                _write_contents(folder, manifest["settings"]["features"]["window_months"], staged)
                commit(staged, folder / _CONTENTS)


def _convert_manifest(manifest: dict[str, Any]) -> None:
    settings = manifest["settings"]
    if language := settings["queue"].pop("language", None):
        settings["language"] = language
    if "revisit_relapses" not in settings["queue"]:
        # Format 1 sent no crew back to a relapse, and took a blank column for 0 kWh.
        settings["queue"]["revisit_relapses"] = False
        for past in manifest["past_queues"]:
            past["recovered_kwh"] = past["recovered_kwh"] or None


def _convert_entries(folder: Path) -> None:
    """Format 1 had only the model and the random draw as sources. Neither kept days and stops."""
    entries = frame_in(folder, ENTRIES)
    if "day" in entries:
        return
    if "source" not in entries:
        entries = entries.assign(
            source=entries["selected_as"].where(lambda x: x == "random", "model")
        )
    if (folder / "routes.csv").exists():
        stops = frame_in(folder / _CONTENTS, "queue.parquet")[["customer_id", "day", "stop"]]
        entries = entries.merge(stops, "left").assign(crew=entries["crew"].str.removesuffix(".0"))
    with rewriting(folder / ENTRIES) as draft:
        entries.reindex(columns=list(ENTRY_COLUMNS)).astype(ENTRY_COLUMNS).to_parquet(draft)


def _convert_exclusions(folder: Path) -> None:
    exclusions = frame_in(folder, EXCLUSIONS)
    if "answers_until" not in exclusions:
        with rewriting(folder / EXCLUSIONS) as draft:
            exclusions.assign(answers_until=pd.Series(dtype=_DAY)).to_parquet(draft)


def _write_contents(folder: Path, window_months: int, staged: Path) -> None:
    """The frames that `erase` makes the pages from, as far as the published files hold them."""
    entries = frame_in(folder, ENTRIES)[["customer_id", "selected_as", "source"]]
    series = [
        *columns.lags(columns.USE, window_months),
        *columns.lags(columns.PEER_USE, window_months),
    ]
    for name in ("queue", "reserve", "desk_review"):
        rows = (
            queue_as_published(folder, name).merge(entries, "left").merge(_places(folder), "left")
        )
        rows.assign(**dict.fromkeys(series, np.nan)).to_parquet(staged / f"{name}.parquet")
    for name, kinds in _NEVER_KEPT.items():
        kinds = {"customer_id": "str", **kinds}
        pd.DataFrame(columns=list(kinds)).astype(kinds).to_parquet(staged / f"{name}.parquet")


def _places(folder: Path) -> pd.DataFrame:
    path = folder / "queue.geojson"
    points = json.loads(path.read_bytes())["features"] if path.exists() else []
    rows = [
        (each["properties"]["customer_id"], *each["geometry"]["coordinates"]) for each in points
    ]
    kinds = {"customer_id": "str", "longitude": "float64", "latitude": "float64"}
    return pd.DataFrame(rows, columns=list(kinds)).astype(kinds)

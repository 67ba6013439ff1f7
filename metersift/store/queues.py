"""Published queues. One appears whole, and the one that it replaces is kept as a revision.

The monthly queues are under queue/, and each campaign's are laid out alike under campaigns/NAME/.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, fields
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field, JsonValue

from metersift.common.errors import UsageError
from metersift.common.measurements import QueueResult, Shift
from metersift.common.months import Month
from metersift.fieldwork.records import Order, Subject
from metersift.findings import Finding
from metersift.store.files import commit, now, read_record
from metersift.store.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

MANIFEST = "manifest.json"
SCORES = "scores.parquet"
ENTRIES = "_entries.parquet"
EXCLUSIONS = "_held_back.parquet"
EARLIER_STOPS = "_earlier_stops.parquet"
PILOT_LIST = "_pilot_list.parquet"
OPINIONS = "_opinions.parquet"
TRACK_RECORD = "_track_record.parquet"
PATROLS = "_patrols.parquet"
LOSSES = "losses"
# What `selected_as` says of the entries that a crew is sent to.
VISITS = ("ranked", "random")
ENTRY_COLUMNS = {
    "customer_id": "str",
    "rank": "int64",
    "selected_as": "str",
    "score": "float64",
    "probability": "float64",
    "reasons": "str",
    "source": "str",
    "zone": "str",
    "expected_kwh": "float64",
    "crew": "str",
    "day": "Int64",
    "stop": "Int64",
    "pilot_arm": "str",
}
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
    settings: dict[str, JsonValue]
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
    campaign: str | None = None
    where: list[str] = []
    is_sweep: bool = False
    has_losses: bool = False
    # False for a revision of a month whose work is over: it sends nobody anywhere.
    changes_orders: bool = True


@dataclass(frozen=True)
class PublishedQueue:
    month: Month
    campaign: str | None
    folder: Path

    @cached_property
    def manifest(self) -> Manifest:
        return manifest_in(self.folder)

    @cached_property
    def entries(self) -> "pd.DataFrame":
        return entries_in(self.folder)


def _series_folder(workspace: Workspace, campaign: str | None) -> Path:
    return workspace / "campaigns" / campaign if campaign else workspace / "queue"


def _campaigns(workspace: Workspace) -> list[str | None]:
    """With None, first, for the monthly queue."""
    return [None, *sorted(path.name for path in (workspace / "campaigns").glob("*/"))]


def campaign_named(workspace: Workspace, name: str) -> str:
    """'north' is the campaign 'North', if that is published. Some disks cannot tell them apart."""
    alike = [each for each in _campaigns(workspace) if each and each.casefold() == name.casefold()]
    return name if name in alike or not alike else alike[0]


def queue_folder(workspace: Workspace, month: Month, campaign: str | None = None) -> Path:
    return _series_folder(workspace, campaign) / str(month)


def folder_of(workspace: Workspace, manifest: Manifest) -> Path:
    return queue_folder(workspace, Month.parse(manifest.month), manifest.campaign)


def published_months(workspace: Workspace, campaign: str | None = None) -> list[Month]:
    manifests = _series_folder(workspace, campaign).glob(f"????-??/{MANIFEST}")
    return sorted(Month.parse(path.parent.name) for path in manifests)


def published_queues(workspace: Workspace) -> list[PublishedQueue]:
    """The current revision of every queue, monthly or a campaign's, oldest first."""
    queues = [
        PublishedQueue(month, campaign, queue_folder(workspace, month, campaign))
        for campaign in _campaigns(workspace)
        for month in published_months(workspace, campaign)
    ]
    return sorted(queues, key=lambda queue: queue.month)


def every_revision(workspace: Workspace) -> list[Path]:
    """The folder of each queue, current or replaced."""
    folders = (_series_folder(workspace, campaign) for campaign in _campaigns(workspace))
    return sorted(path.parent for folder in folders for path in folder.rglob(MANIFEST))


def manifest_in(folder: Path) -> Manifest:
    return read_record(folder / MANIFEST, Manifest)


def frame_in(folder: Path, name: str) -> "pd.DataFrame":
    # Imported here, since `status` reads manifests and must not wait for pandas.
    import pandas as pd

    from metersift.store.parts import naming_damage

    with naming_damage(folder / name) as path:
        return pd.read_parquet(path)


def entries_in(folder: Path) -> "pd.DataFrame":
    """The queue, its reserve and its desk review, with the `ENTRY_COLUMNS`."""
    return frame_in(folder, ENTRIES)


def orders_listed_in(folder: Path) -> Iterator[tuple[Subject, Order]]:
    """What a queue's entries and its reserve ask for."""
    from metersift.common.arrays import as_records

    manifest, entries = manifest_in(folder), entries_in(folder)
    month, campaign = int(Month.parse(manifest.month)), manifest.campaign
    for entry in as_records(entries[entries["selected_as"] != "desk_review"]):
        listed = {each.name: entry[each.name] for each in fields(Order) if each.name in entry}
        order = Order(month=month, campaign=campaign, revision=manifest.revision, **listed)
        yield Subject.of(entry["customer_id"]), order


def queue_as_published(folder: Path, name: str = "queue") -> "pd.DataFrame":
    """queue.csv with its text as text, and without the marks that guard it in a spreadsheet."""
    import pandas as pd

    from metersift.store.spreadsheet_text import as_it_was

    texts = ["customer_id", "zone", "reasons", "flags", "name", "address"]
    kinds = dict.fromkeys(texts, "str")
    rows = pd.read_csv(folder / f"{name}.csv", dtype=kinds, keep_default_na=False, na_values=[""])
    return rows.assign(**{each: as_it_was(rows[each]) for each in texts})


def _revisions(current: Path) -> Path:
    return current.parent / "revisions" / current.name


def _current_revision(current: Path) -> int:
    kept = [int(path.name) for path in _revisions(current).glob("[0-9][0-9][0-9]")]
    return max(kept, default=0) + current.exists()


def next_revision(workspace: Workspace, month: Month, campaign: str | None = None) -> int:
    return _current_revision(queue_folder(workspace, month, campaign)) + 1


def revision_folder(
    workspace: Workspace, month: Month, revision: int | None, campaign: str | None = None
) -> Path:
    """A revision of the month's queue; without a number, the current one."""
    folder = queue_folder(workspace, month, campaign)
    if revision and not (folder.exists() and revision == _current_revision(folder)):
        folder = _revisions(folder) / f"{revision:03d}"
    if not (folder / MANIFEST).exists():
        which = f"revision {revision} of the queue" if revision else "queue"
        whose = f" of the campaign '{campaign}'" if campaign else ""
        raise UsageError(f"There is no {which}{whose} for {month}.", "See 'metersift status'.")
    return folder


def make_ready(workspace: Workspace, staged: Path, month: Month, campaign: str | None) -> None:
    """Moves a complete queue beside its place, under a hidden name. From here on it will appear."""
    _series_folder(workspace, campaign).parent.mkdir(mode=0o700, exist_ok=True)
    commit(staged, _series_folder(workspace, campaign) / f"{_READY}{month}")


def retire(current: Path) -> None:
    """Keep a month's current queue as a revision, and leave the month without one."""
    commit(current, _revisions(current) / f"{_current_revision(current):03d}")


def ready_queues(workspace: Workspace) -> list[Path]:
    series = (_series_folder(workspace, campaign) for campaign in _campaigns(workspace))
    return [ready for folder in series for ready in folder.glob(f"{_READY}*")]


def make_current(ready: Path) -> None:
    """Swaps a ready queue in, also after a crash between the two renames."""
    current = ready.with_name(ready.name.removeprefix(_READY))
    if current.exists():
        retire(current)
    commit(ready, current)

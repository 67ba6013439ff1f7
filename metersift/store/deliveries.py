"""The catalogue of stored deliveries. A delivery is never edited; withdrawing it adds a note."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, Field

from metersift.common.errors import UsageError, did_you_mean
from metersift.common.months import Month
from metersift.findings import Finding
from metersift.settings.sources import Fetch, Source
from metersift.store.files import current_user, now, read_record, write_record
from metersift.store.journal import commit_together, finished_files
from metersift.store.workspace import Workspace
from metersift.tables import Table

# pandas and DuckDB pass over names that start with an underscore.
MANIFEST = "_manifest.json"
CARRIED = "_carried"
UNCHANGED, REPEATS = "_unchanged", "_unchanged.json"
# What ends the id of a delivery that no file brought: the ledger's copy of its outcomes.
FROM_LEDGER = "ledger"


class Note(BaseModel):
    """An operator's decision."""

    reason: str
    by: str = Field(default_factory=current_user)
    at: datetime = Field(default_factory=now)


class MonthSummary(BaseModel):
    """The bills read in one month, as sums that add across partitions and deliveries."""

    bills: int = 0
    measured: int = 0
    zeros: int = 0
    log_use: float = 0
    zones: Counter[str] = Field(default_factory=Counter)
    # Bills that are not in `bills` as others had them first, by those deliveries' numbers: "3 5".
    again: Counter[str] = Field(default_factory=Counter)

    def __add__(self, other: "MonthSummary") -> "MonthSummary":
        return MonthSummary(**{name: mine + getattr(other, name) for name, mine in self})


class Repeats(BaseModel):
    """A delivery's rows that earlier `deliveries` have too. They lie in the `UNCHANGED` files."""

    deliveries: list[int]
    rows: int
    # The bills that each month had with this delivery; no withdrawal can make them more.
    bills: dict[str, int]


class Delivery(BaseModel):
    id: str
    table: Table
    file_name: str
    sha256: str = ""
    source: Source = Source()
    stored_at: datetime = Field(default_factory=now)
    columns: list[str]
    parts: int
    rows_read: int
    rows_stored: int
    rows_quarantined: int = 0
    rows_filtered: int = 0
    months: dict[str, MonthSummary] = {}
    findings: list[Finding] = []
    overrides: dict[str, Note] = {}
    # Earlier deliveries whose rows that still give any column a value are copied to `CARRIED`.
    carries: list[str] = []
    # Without this, the copy lacks records that a file with fewer columns replaced, and is not read.
    carries_every_column: bool = False
    rows_carried: int = 0
    # For a file of plain text.
    ends_with_line_break: bool | None = None
    # The short months that overriding `truncated_export` vouches for.
    short_months: list[str] = []
    fetch: Fetch | None = None
    folder: Path = Field(Path(), exclude=True)

    @property
    def number(self) -> int:
        return int(self.id.partition("-")[0])

    @property
    def fingerprint(self) -> str:
        return self.id.partition("-")[2]

    @property
    def repeats(self) -> Repeats | None:
        path = self.folder / REPEATS
        return read_record(path, Repeats) if path.exists() else None

    @property
    def is_from_ledger(self) -> bool:
        return self.fingerprint == FROM_LEDGER


def all_deliveries(workspace: Workspace) -> list[Delivery]:
    """In the order of storing. Of deliveries stored together, a reader sees all or none."""
    manifests = finished_files(workspace.journal, f"data/*/*/{MANIFEST}")
    folders = sorted((path.parent for path in manifests), key=lambda folder: folder.name)
    return [
        read_record(folder / MANIFEST, Delivery).model_copy(update={"folder": folder})
        for folder in folders
    ]


def store_together(workspace: Workspace, deliveries: Sequence[Delivery]) -> None:
    """Move staged deliveries and their bad rows into the workspace: all of them, or none."""
    moves = {}
    for delivery in deliveries:
        # Examples are customers' data, which is kept in the tables and not in their manifests.
        findings = [replace(finding, examples=()) for finding in delivery.findings]
        write_record(delivery.folder / MANIFEST, delivery.model_copy(update={"findings": findings}))
        if delivery.rows_quarantined:
            moves[staged_bad_rows(delivery.folder)] = (
                workspace / "quarantine" / f"{delivery.id}.csv"
            )
        moves[delivery.folder] = workspace / "data" / delivery.table / delivery.id
    commit_together(workspace.journal, moves)
    for delivery in deliveries:
        delivery.folder = moves[delivery.folder]


def staged_bad_rows(staged_folder: Path) -> Path:
    return staged_folder.with_suffix(".csv")


def deliveries_in_use(workspace: Workspace) -> list[Delivery]:
    return [d for d in all_deliveries(workspace) if not _withdrawal(workspace, d).exists()]


def find_delivery(workspace: Workspace, name: str) -> Delivery:
    """By its id, or by its number alone."""
    known = all_deliveries(workspace)
    for delivery in known:
        if name == delivery.id or (name.isdigit() and int(name) == delivery.number):
            return delivery
    raise UsageError(f"There is no delivery '{name}'.", did_you_mean(name, [d.id for d in known]))


def withdraw(workspace: Workspace, delivery: Delivery, reason: str) -> None:
    if not _withdrawal(workspace, delivery).exists():
        write_record(_withdrawal(workspace, delivery), Note(reason=reason))


def withdrawn_at(workspace: Workspace, delivery: Delivery) -> datetime | None:
    note = _withdrawal(workspace, delivery)
    return read_record(note, Note).at if note.exists() else None


def _withdrawal(workspace: Workspace, delivery: Delivery) -> Path:
    return workspace / "data" / "_withdrawn" / f"{delivery.id}.json"


def of_table(deliveries: Iterable[Delivery], table: Table) -> list[Delivery]:
    return [delivery for delivery in deliveries if delivery.table == table]


def months_read(
    deliveries: Iterable[Delivery], table: Table = "readings"
) -> dict[Month, MonthSummary]:
    """Bills by the month that they were read in. A bill delivered again is not counted again."""
    own = of_table(deliveries, table)
    numbers = {str(delivery.number) for delivery in own}
    months: dict[Month, MonthSummary] = {}
    for delivery in own:
        repeats = delivery.repeats
        for name, summary in delivery.months.items():
            month = Month.parse(name)
            total = months[month] = months.get(month, MonthSummary()) + summary
            for holders, bills in summary.again.items():
                if numbers.isdisjoint(holders.split()):  # They were withdrawn.
                    total.bills += bills
            if repeats:
                # It was not compared with other deliveries' unchanged rows, and may count them too.
                total.bills = min(total.bills, repeats.bills[name])
    return dict(sorted(months.items()))


def read_between(deliveries: Iterable[Delivery], first: Month, last: Month) -> list[Delivery]:
    """The deliveries that have a read in these months."""
    return [d for d in deliveries if any(str(first) <= month <= str(last) for month in d.months)]

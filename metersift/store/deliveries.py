"""The catalogue of stored deliveries. A delivery is never edited; withdrawing it adds a note."""

import getpass
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from statistics import median

from pydantic import BaseModel, Field

from metersift.common.errors import UsageError, did_you_mean
from metersift.common.findings import Finding
from metersift.common.months import Month
from metersift.settings.sources import Source
from metersift.store.files import now, read_record, write_record
from metersift.store.workspace import Workspace
from metersift.tables import Table

# pandas and DuckDB pass over names that start with an underscore.
MANIFEST = "_manifest.json"
CARRIED = "_carried"


class Note(BaseModel):
    """An operator's decision."""

    reason: str
    by: str = Field(default_factory=getpass.getuser)
    at: datetime = Field(default_factory=now)


class MonthSummary(BaseModel):
    """The bills read in one month, as sums that add across partitions and deliveries."""

    bills: int = 0
    measured: int = 0
    zeros: int = 0
    log_use: float = 0
    zones: Counter[str] = Field(default_factory=Counter)

    def __add__(self, other: "MonthSummary") -> "MonthSummary":
        return MonthSummary(**{name: mine + getattr(other, name) for name, mine in self})


class Delivery(BaseModel):
    id: str
    table: Table
    file_name: str
    sha256: str
    source: Source
    stored_at: datetime = Field(default_factory=now)
    columns: list[str]
    parts: int
    rows_read: int
    rows_stored: int
    rows_quarantined: int
    rows_filtered: int
    months: dict[str, MonthSummary] = {}
    findings: list[Finding] = []
    overrides: dict[str, Note] = {}
    # Earlier deliveries whose rows still in force are copied beside this one's, in `CARRIED`.
    carries: list[str] = []
    rows_carried: int = 0
    # By earlier delivery, the codes of the crews' sheets that this one is a new version of.
    replaces: dict[str, list[str]] = {}
    folder: Path = Field(Path(), exclude=True)

    @property
    def number(self) -> int:
        return int(self.id.partition("-")[0])


def all_deliveries(workspace: Workspace) -> list[Delivery]:
    manifests = sorted((workspace / "data").glob(f"*/*/{MANIFEST}"), key=lambda p: p.parent.name)
    return [read_record(p, Delivery).model_copy(update={"folder": p.parent}) for p in manifests]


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


def _withdrawal(workspace: Workspace, delivery: Delivery) -> Path:
    return workspace / "data" / "_withdrawn" / f"{delivery.id}.json"


def of_table(deliveries: Iterable[Delivery], table: Table) -> list[Delivery]:
    return [delivery for delivery in deliveries if delivery.table == table]


def months_read(deliveries: Iterable[Delivery]) -> dict[Month, MonthSummary]:
    """Bills by the month that they were read in. A bill delivered again is not counted again."""
    months: dict[Month, MonthSummary] = {}
    for delivery in of_table(deliveries, "readings"):
        for name, summary in delivery.months.items():
            month = Month.parse(name)
            months[month] = months.get(month, MonthSummary()) + summary
    return dict(sorted(months.items()))


def arrived_months(deliveries: Sequence[Delivery]) -> list[Month]:
    """Months whose export has come: with half the usual bills at least, not a few early ones."""
    bills = {month: each.bills for month, each in months_read(deliveries).items() if each.bills}
    counts = list(bills.values())
    vouched_for = {
        name for d in deliveries if "truncated_export" in d.overrides for name in d.months
    }
    return [
        month
        for at, month in enumerate(bills)
        if str(month) in vouched_for or 2 * counts[at] >= median(counts[max(at - 3, 0) : at] or [0])
    ]

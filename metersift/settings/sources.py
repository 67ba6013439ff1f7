"""How to read one kind of export, where the file alone does not say."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from fnmatch import fnmatch
from pathlib import Path
from typing import Literal, Self
from zoneinfo import available_timezones

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from metersift.common.errors import DataRefusedError, UsageError
from metersift.settings.validation import Section
from metersift.tables import Table

WithOwnUnit = Literal[
    "rated_kva",
    "no_load_loss_w",
    "load_loss_w",
    "unmetered_kwh",
    "amount",
    "billed_amount",
    "collected_amount",
    "cost",
]
# What a value of a status, document type, fuel or register column says of its row.
Meaning = Literal["use", "export", "credit", "cancelled", "skip", "total"]


_MARK_TYPES: dict[str, Callable[[str], object]] = {
    "NoneType": lambda _: None,
    "int": int,
    "float": float,
    "Decimal": Decimal,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "str": str,
}


class Source(Section):
    table: Table | None = None
    files: str | None = None
    columns: dict[str, str] = {}
    where: list[str] = []
    sheet: str | None = None
    encoding: str | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    swap_day_and_month: bool = False
    unit: str | None = None
    units: dict[WithOwnUnit, str] = {}
    repeated_rows: Literal["conflict", "sum"] = "conflict"
    outcomes: dict[str, Literal["fraud", "fault", "clean", "no_access", "pending"]] = {}
    meanings: dict[str, dict[str, Meaning]] = {}
    ignore: list[str] = []
    allow_full_sheet: bool = False
    timezone: str | None = None
    stamps: Literal["start", "end"] | None = None
    interval_minutes: int | None = Field(default=None, ge=1, le=720)
    # It may hold a password, so it is left out of every dump, and so of every manifest.
    url: str | None = Field(default=None, exclude=True, repr=False)
    query: str | None = None
    new_by: str | None = None

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        if zone is not None and zone not in available_timezones():
            raise ValueError("it is not a time zone such as Europe/Madrid or America/Bogota")
        return zone

    @field_validator("ignore", mode="before")
    @classmethod
    def _one_name_as_a_list(cls, names: object) -> object:
        return [names] if isinstance(names, str) else names


class Mark(Section):
    """The highest value of the `new_by` column, and a digest of the rows that had it."""

    kind: str
    text: str
    rows_digest: str

    @staticmethod
    def can_hold(value: object) -> bool:
        return value is not None and type(value).__name__ in _MARK_TYPES

    @classmethod
    def of(cls, value: object, rows_digest: str) -> Self:
        return cls(kind=type(value).__name__, text=str(value), rows_digest=rows_digest)

    @property
    def value(self) -> object:
        """In the type that the database gave it, so that the database compares it rightly."""
        return _MARK_TYPES[self.kind](self.text)


class Fetch(Section):
    """The stretch of a database's rows that one delivery holds. The delivery records it."""

    source: str
    query_digest: str
    since: Mark | None
    through: Mark


@dataclass(frozen=True)
class Upload:
    path: Path
    table: Table
    source: Source = field(default_factory=Source)
    fetch: Fetch | None = None


class Limits(Section):
    file_gb: PositiveFloat
    unpacked_gb: PositiveFloat
    workbook_unpacked_gb: PositiveFloat
    columns: PositiveInt
    line_kb: PositiveInt


def setting(name: str, value: str) -> str:
    """How a message tells the user to set a source option."""
    return f"--option {shlex.quote(f'{name}={value}')}"


def require_file(path: Path, limits: Limits) -> None:
    if not path.is_file():
        raise UsageError(f"There is no file {path}.", "Check the path.")
    if path.stat().st_size > limits.file_gb * 1e9:
        raise DataRefusedError(
            f"{path.name} is larger than the limit of {limits.file_gb:g} GB.",
            "Split it, or raise limits.file_gb.",
        )


def source_for(path: Path, sources: Mapping[str, Source]) -> Source:
    """The first named source whose `files` pattern fits the file's name."""
    name = path.name.lower()
    return next(
        (s for s in sources.values() if s.files and fnmatch(name, s.files.lower())), Source()
    )

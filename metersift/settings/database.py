"""How far a source's database has been read. A delivery keeps it, so both are stored at once."""

from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Self

from metersift.settings.validation import Section

_KINDS: dict[str, Callable[[str], object]] = {
    "NoneType": lambda _: None,
    "int": int,
    "float": float,
    "Decimal": Decimal,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "str": str,
}


class Mark(Section):
    """The highest value of the `new_by` column, and a digest of the rows that had it."""

    kind: str
    text: str
    rows_digest: str

    @staticmethod
    def can_hold(value: object) -> bool:
        return value is not None and type(value).__name__ in _KINDS

    @classmethod
    def of(cls, value: object, rows_digest: str) -> Self:
        return cls(kind=type(value).__name__, text=str(value), rows_digest=rows_digest)

    @property
    def value(self) -> object:
        """In the type that the database gave it, so that the database compares it rightly."""
        return _KINDS[self.kind](self.text)


class Fetch(Section):
    """The stretch of a database's rows that one delivery holds."""

    source: str
    query_digest: str
    since: Mark | None
    through: Mark

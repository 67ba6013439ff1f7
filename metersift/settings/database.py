"""How far a source's database has been read. A delivery keeps it, so both are stored at once."""

from typing import Literal

from metersift.settings.validation import Section

MarkKind = Literal["none", "int", "float", "decimal", "date", "datetime", "bytes", "str"]


class Mark(Section):
    """The highest value of the `new_by` column, and a digest of the rows that had it."""

    kind: MarkKind
    text: str
    rows_digest: str


class Fetch(Section):
    """The stretch of a database's rows that one delivery holds."""

    source: str
    query_digest: str
    since: Mark | None
    through: Mark

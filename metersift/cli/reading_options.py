"""The options that say how a file is read, which `setup`, `check` and `ingest` share."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from metersift.common.errors import UsageError, did_you_mean
from metersift.tables import TABLES

if TYPE_CHECKING:
    from metersift.settings import Settings
    from metersift.settings.sources import Source

TableName = StrEnum("TableName", TABLES)  # type: ignore[misc]
Columns = Annotated[
    list[str] | None, typer.Option("--column", metavar="OURS=THEIRS", help="Name a column.")
]
Where = Annotated[list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="Keep these rows.")]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="Read only this sheet.")]
Named = Annotated[str | None, typer.Option(metavar="NAME", help="A source in metersift.yaml.")]
Options = Annotated[
    list[str] | None,
    typer.Option("--option", metavar="KEY=VALUE", help="Such as decimal=comma or date_order=dmy."),
]


@dataclass(frozen=True)
class ReadingOptions:
    name: str | None
    columns: list[str] | None
    where: list[str] | None
    sheet: str | None
    options: list[str] | None

    @property
    def change_the_source(self) -> bool:
        return any((self.columns, self.where, self.sheet, self.options))

    def named_source(self, settings: "Settings") -> "Source | None":
        if self.name and self.name not in settings.sources:
            hint = did_you_mean(self.name, settings.sources)
            raise UsageError(f"There is no source '{self.name}'.", hint)
        return settings.sources[self.name] if self.name else None

    def source_for(self, path: Path, settings: "Settings") -> "Source":
        """The options, laid over the named source or the one whose pattern fits the file."""
        from metersift.settings.sources import Source, source_for
        from metersift.settings.validation import merged, nested, validated

        base = self.named_source(settings) or source_for(path, settings.sources)
        given = {
            "columns": dict(map(_mapping, self.columns or [])),
            "where": base.where + (self.where or []),
            "sheet": self.sheet or base.sheet,
        }
        layers = [base.model_dump(), given, *map(nested, self.options or [])]
        return validated(Source, merged(layers), "option")


def _mapping(text: str) -> tuple[str, str]:
    ours, equals, theirs = text.partition("=")
    if not equals:
        raise UsageError(f"'{text}' maps nothing.", "Write --column ours=theirs.")
    return ours.strip().lower(), theirs

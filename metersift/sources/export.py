"""An export opened for reading: how it was understood, and its rows in batches."""

import csv
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree.ElementTree import ParseError

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from metersift.common.errors import DataRefusedError, MetersiftError, is_disk_full
from metersift.common.findings import Finding
from metersift.settings.sources import Limits, Source, setting
from metersift.sources.cells import Cells
from metersift.sources.intervals import Intervals
from metersift.sources.markers import Markers
from metersift.sources.preview import Preview
from metersift.sources.problems import Problem, UnreadableFileError
from metersift.sources.rows import Rows
from metersift.sources.stamps import MINUTES_A_DAY
from metersift.sources.typed import typed_rows
from metersift.sources.typed_bills import typed_bills
from metersift.sources.understanding import understanding_of
from metersift.sources.wide import in_long_form
from metersift.tables import Table

__all__ = ["Export", "Rows", "preview_of"]

_DAMAGE = (
    *(pa.ArrowException, CalamineError, csv.Error, ParseError, EOFError, OSError),
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError),
)


def preview_of(
    path: Path, table: Table, source: Source, limits: Limits, allow_empty: bool = False
) -> Preview:
    """How a file would be read, with all the problems that its first rows show."""
    with _naming_the_file(path):
        return Preview(path, table, source, limits, allow_empty)


class Export:
    """Iterate over it once. `findings` are complete when that has ended."""

    def __init__(
        self,
        path: Path,
        table: Table,
        source: Source,
        limits: Limits,
        allow_empty: bool = False,
        scratch: Path | None = None,
    ) -> None:
        self.path, self.table, self.source, self._scratch = path, table, source, scratch
        self._preview = preview_of(path, table, source, limits, allow_empty)
        self.layout = self._preview.layout
        self.findings: list[Finding] = []
        self._refuse(self._preview.problems)

    @property
    def estimated_rows(self) -> int:
        """The rows that it will give to be stored."""
        clock = self._preview.clock
        return self._long_rows * clock.minutes // MINUTES_A_DAY + 1 if clock else self._long_rows

    @property
    def understanding(self) -> dict[str, str]:
        return understanding_of(self._preview)

    def __iter__(self) -> Iterator[Rows]:
        declaration, clock = self._preview.declaration, self._preview.clock
        with _naming_the_file(self.path):
            if not declaration.is_metered:
                for cells in self._cells():
                    yield _rows(typed_rows(cells, declaration, self.source), cells)
            elif not clock:
                yield from (_rows(typed, cells) for typed, cells in self._bills())
            else:
                with TemporaryDirectory(dir=self._scratch) as folder:
                    intervals = Intervals(
                        clock,
                        self.layout,
                        self.source,
                        declaration.id_column,
                        self._long_rows,
                        Path(folder),
                    )
                    yield from (intervals.add(typed, cells) for typed, cells in self._bills())
                    yield from intervals.days()
                    self.findings += intervals.findings

    @property
    def _long_rows(self) -> int:
        copies = len(self.layout.months) or len(self.layout.channels) or 1
        return self._preview.grid.estimated_rows * copies

    def _cells(self) -> Iterator[Cells]:
        preview = self._preview
        for number, batch in enumerate(preview.batches):
            if number >= len(preview.head):
                self._refuse(preview.settle_spelling([batch]))
            yield preview.screened(batch, is_first=number == 0)

    def _bills(self) -> Iterator[tuple[pd.DataFrame, Cells]]:
        preview, declaration = self._preview, self._preview.declaration
        markers = Markers(self.source, declaration.id_column)
        rivals = preview.rivals(preview.grid.estimated_rows)
        for cells in self._cells():
            marks = markers.read(cells)
            self._refuse(marks.problems)
            rivals.add(cells, marks.is_plain_use)
            for part in in_long_form(cells):
                yield typed_bills(part, declaration, self.source, marks, not preview.clock), part
        problems, findings = rivals.judgement()
        self._refuse(problems)
        self.findings += findings

    def _refuse(self, problems: list[Problem]) -> None:
        if problems:
            raise UnreadableFileError(problems, self.layout.header, self.path.name)


def _rows(typed: pd.DataFrame, cells: Cells) -> Rows:
    return Rows(typed, cells.batch, cells.verdicts, cells.layout, len(typed))


@contextmanager
def _naming_the_file(path: Path) -> Iterator[None]:
    try:
        yield
    except UnreadableFileError:
        raise
    except MetersiftError as error:
        raise type(error)(f"{path.name}: {error.cause}", error.remedy) from None
    except UnicodeError:
        raise DataRefusedError(
            f"{path.name} is not in one encoding throughout.",
            f"Save it as UTF-8, or name its encoding: {setting('encoding', 'cp1252')}.",
        ) from None
    except _DAMAGE as error:
        if is_disk_full(error):
            raise
        raise DataRefusedError(
            f"{path.name} is damaged, or not what its extension says ({error}).",
            "Export it again.",
        ) from None

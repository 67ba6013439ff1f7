"""The way in to this package: open a file as a table, and iterate over its rows in batches.

`formats` opens the file, `headers` matches its columns and `values` reads its cells. Bills and
supply then pass through `bills`, and a smart meter's readings through `intervals` as well.
"""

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

from metersift.common.errors import DataRefusedError, MetersiftError, is_disk_full, private
from metersift.findings import Finding, reading
from metersift.settings.sources import Limits, Source, setting
from metersift.sources.bills.conversion import convert_bills
from metersift.sources.bills.repeated_periods import RepeatedPeriods
from metersift.sources.bills.reshaping import in_long_form
from metersift.sources.bills.row_kinds import RowKindColumns
from metersift.sources.intervals.spool import IntervalSpool
from metersift.sources.intervals.timestamps import Timestamps
from metersift.sources.preview import Preview, summary_of
from metersift.sources.problems import Problem, UnreadableFileError
from metersift.sources.row_states import leave_out_void_rows
from metersift.sources.rows import Rows
from metersift.sources.values.cells import Cells
from metersift.sources.values.conversion import convert_rows
from metersift.sources.values.times import MINUTES_A_DAY, times_of
from metersift.tables import Table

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
    """A file opened as a table. Iterate over it once; `findings` are complete after that.

    Opening or iterating raises `UnreadableFileError` if the file has problems to settle.
    """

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
        if timestamps := self._preview.timestamps:
            return self._long_rows * timestamps.step_minutes // MINUTES_A_DAY + 1
        return self._long_rows

    @property
    def summary(self) -> dict[str, str]:
        """How the file is read, as labels and values to show to a person."""
        return summary_of(self._preview)

    def __iter__(self) -> Iterator[Rows]:
        with _naming_the_file(self.path):
            if not self.layout.table.is_metered:
                yield from map(self._plain_rows, self._cells())
            elif timestamps := self._preview.timestamps:
                yield from self._days(timestamps)
            else:
                yield from (_rows(typed, cells) for typed, cells in self._bills())

    @property
    def _long_rows(self) -> int:
        """The file's rows, once each month's or channel's column has a row of its own."""
        copies = len(self.layout.months) or len(self.layout.channels) or 1
        return self._preview.grid.estimated_rows * copies

    def _cells(self) -> Iterator[Cells]:
        preview = self._preview
        for number, batch in enumerate(preview.batches):
            if number >= len(preview.head):
                self._refuse(preview.settle_notation([batch]))
            cells = preview.cells_of(batch, is_first=number == 0)
            self._refuse(preview.doubts_in(cells))
            yield cells

    def _plain_rows(self, cells: Cells) -> Rows:
        if self.layout.table.is_of_happenings:
            self._refuse(leave_out_void_rows(cells))
            times = times_of(cells.raw(self.layout.table.day_column))
            if times and times.may_be_of_another_day and not self.source.timezone:
                self.findings = [reading.DAYS_IN_UTC()]
        return _rows(convert_rows(cells), cells)

    def _bills(self) -> Iterator[tuple[pd.DataFrame, Cells]]:
        has_intervals = self._preview.timestamps is not None
        kind_columns = RowKindColumns()
        repeats = RepeatedPeriods(self.layout, has_intervals, self._preview.grid.estimated_rows)
        for cells in self._cells():
            kinds = kind_columns.read(cells)
            self._refuse(kinds.problems)
            repeats.add(cells, kinds.is_plain_use)
            for part in in_long_form(cells):
                yield convert_bills(part, kinds, is_dated=not has_intervals), part
        problems, findings = repeats.judgement()
        self._refuse(problems)
        self.findings += findings

    def _days(self, timestamps: Timestamps) -> Iterator[Rows]:
        with TemporaryDirectory(dir=self._scratch) as folder:
            spool = IntervalSpool(timestamps, self.layout, self._long_rows, Path(folder))
            yield from (spool.add(typed, cells) for typed, cells in self._bills())
            yield from spool.days()
            self.findings += spool.findings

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
            f"{path.name} is damaged, or not what its extension says: {private(error)}.",
            "Export it again.",
        ) from None

"""What a reader yields: typed rows, and the verdict on each one that does not count."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, numbers
from metersift.findings import Finding
from metersift.sources.formats.grid import Batch, as_written
from metersift.sources.headers.layout import Layout


@dataclass(frozen=True)
class Verdict:
    """Why a row is not stored. `column` is the header of the cell that it is about, if any."""

    finding: Finding
    column: str = ""

    @property
    def is_bad(self) -> bool:
        """Whether the row is quarantined, and not merely left out as not being data."""
        return self.finding.severity != "info"


class Verdicts:
    """The first verdict passed on each row."""

    def __init__(self, rows: int) -> None:
        self.kinds: list[Verdict] = []
        self.kind_of_row = np.full(rows, -1, np.int16)

    @property
    def is_kept(self) -> Array:
        return self.kind_of_row < 0

    def set_aside(self, rows: Array | bool, finding: Finding, column: str = "") -> None:
        """Pass this verdict on those of the rows that have none yet."""
        if np.any(rows) and (open_rows := rows & self.is_kept).any():
            self.kind_of_row[open_rows] = len(self.kinds)
            self.kinds.append(Verdict(finding, column))

    def take(self, rows: Array | slice) -> "Verdicts":
        """A copy for some of the rows, on which further verdicts can be passed."""
        taken = Verdicts(0)
        taken.kinds, taken.kind_of_row = list(self.kinds), self.kind_of_row[rows].copy()
        return taken


@dataclass(frozen=True)
class Rows:
    """TypedColumns rows, row for row with the cells that they came from and with their verdicts.

    `rows_read` is how many of the file's rows these stand for. That is their own number, but
    for a smart meter's intervals: those are counted as they pass, and their days come later.
    """

    typed: pd.DataFrame
    batch: Batch
    verdicts: Verdicts
    layout: Layout
    rows_read: int

    @property
    def kwh(self) -> Array:
        """The energy that each row states, or NaN. A credit's is negative."""
        billed = numbers(self.typed, "kwh")
        if "register_start" not in self.typed:
            return billed
        opening = numbers(self.typed, "register_start")
        advance = numbers(self.typed, "register_end") - opening
        # A rollover, or an opening of 0, shows its energy only beside the meter's other reads.
        is_plain = (advance >= 0) & (opening > 0)
        metered = np.where(is_plain, advance * numbers(self.typed, "multiplier", 1), np.nan)
        return np.where(np.isnan(billed), metered, billed)

    def values(self, of: Verdict | str, rows: Array) -> list[str]:
        """The cells, as written, that a verdict is about or that one of our columns came from."""
        header, columns = self.layout.header, self.layout.columns
        if isinstance(of, Verdict):
            positions = [at for at, name in enumerate(header) if name and name == of.column]
        else:
            from_month = columns.get("month", ()) if of.startswith("period_") else ()
            positions = list(columns.get(of, from_month))
        texts = [
            as_written(self.batch.cells[at].iloc[rows])
            for at in positions
            if at in self.batch.cells
        ]
        return [" + ".join(cells) for cells in zip(*texts, strict=True)] or [""] * len(rows)

"""Collects a smart meter's intervals, and gives them back as one row a meter and day.

A day's intervals may lie anywhere in a file. Each is written to disk as a few numbers, in a
part chosen by its meter, and the parts are summed one at a time.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from metersift.common.arrays import Array, flags
from metersift.consumption.part_days import MINUTES
from metersift.findings import EXAMPLE_LINES, Finding, reading
from metersift.sources.formats.grid import Batch, categorical
from metersift.sources.headers.layout import Layout
from metersift.sources.intervals.days import NO_OFFSET, Days, energy_by_day, register_by_day
from metersift.sources.intervals.timestamps import Timestamps
from metersift.sources.rows import Rows, Verdicts
from metersift.sources.values.cells import Cells
from metersift.sources.values.times import MINUTES_A_DAY

_PART_ROWS = 1_500_000
_YEARS = np.array(["1900-01-01", "2200-01-01"], "datetime64[D]")


class IntervalSpool:
    """Call `add` with every batch of a file of about `rows` rows, then iterate over `days`."""

    def __init__(self, timestamps: Timestamps, layout: Layout, rows: int, folder: Path) -> None:
        self._timestamps, self._layout, self._source, self._folder = (
            timestamps,
            layout,
            layout.source,
            folder,
        )
        self._parts = rows // _PART_ROWS + 1
        self._is_energy = layout.has("kwh")
        measures = ("kwh", "unmetered_kwh") if self._is_energy else ("register_end",)
        self._measures = list(filter(layout.has, measures))
        self._record = np.dtype(
            [("series", "i4"), ("minute", "i4"), ("offset", "i2"), ("line", "i8")]
            + [(name, "f8") for name in self._measures]
        )
        self._series_key = [layout.table.id_column, "meter_id", "direction", "band"]
        self._series_key += [] if self._is_energy else ["multiplier"]
        self._series: dict[tuple[object, ...], int] = {}
        self._is_in_utc = False
        self._gap_lines: list[Array] = []

    def add(self, typed: pd.DataFrame, cells: Cells) -> Rows:
        """Take in a batch, and give back the rows of it that do not count."""
        days, times = self._timestamps.days_and_times(cells)
        verdicts, id_title = cells.verdicts, cells.layout.title(self._series_key[0])
        verdicts.set_aside((days < _YEARS[0]) | (days > _YEARS[1]), reading.WRONG_YEAR())
        is_nameless = typed[self._series_key[0]].isna().to_numpy()
        verdicts.set_aside(is_nameless, reading.INTERVAL_WITHOUT_ID(), id_title)
        verdicts.set_aside(flags(typed, "is_cancelled"), reading.CANCELLED_INTERVAL())
        self._series_key = [name for name in self._series_key if name in typed]

        kept, left = verdicts.is_kept, np.flatnonzero(~verdicts.is_kept)
        records = np.empty(kept.sum(), self._record)
        records["series"] = self._series_numbers(typed.loc[kept, self._series_key])
        records["minute"] = days[kept].view("i8") * MINUTES_A_DAY + times.minutes[kept]
        records["offset"] = np.nan_to_num(times.offsets[kept], nan=NO_OFFSET)
        for name in ("line", *self._measures):
            records[name] = typed[name].to_numpy()[kept]
        self._is_in_utc |= bool(len(records) and (records["offset"] == 0).all())
        self._write(records)

        left_out = typed.iloc[left][[*self._series_key, *self._measures, "line"]]
        dated = self._dated(left_out.reset_index(drop=True), days[left])
        return Rows(dated, cells.batch.take(left), verdicts.take(left), cells.layout, len(typed))

    def days(self) -> Iterator[Rows]:
        """For each part, the intervals that turned out not to count, and then the days."""
        series = pd.DataFrame(list(self._series), columns=self._series_key)
        for path in sorted(self._folder.iterdir()):
            days = self._summed(pd.DataFrame(np.fromfile(path, self._record)))
            path.unlink()
            self._gap_lines.append(days.days_with_gaps)
            if len(left := np.flatnonzero(~days.verdicts.is_kept)):
                yield self._rows(days.records.iloc[left], series, days.verdicts.take(left))
            yield self._rows(days.sums, series, Verdicts(len(days.sums)))

    @property
    def findings(self) -> list[Finding]:
        findings = []
        if len(lines := np.concatenate([np.array([], int), *self._gap_lines])):
            examples = tuple(np.sort(lines)[:EXAMPLE_LINES].tolist())
            findings.append(replace(reading.INTERVAL_GAP(), count=len(lines), lines=examples))
        if self._is_in_utc and not self._source.timezone:
            findings.append(reading.DAYS_IN_UTC())
        return findings

    def _series_numbers(self, names: pd.DataFrame) -> Array:
        """One number for each meter and direction, the same in every batch."""
        group = names.groupby(self._series_key, dropna=False, sort=False).ngroup().to_numpy()
        firsts = names.iloc[pd.Series(group).drop_duplicates().sort_values().index].astype(object)
        keys = firsts.where(firsts.notna(), None).itertuples(index=False, name=None)
        numbers = [self._series.setdefault(key, len(self._series)) for key in keys]
        return np.array(numbers, int)[group]

    def _write(self, records: Array) -> None:
        part = (records["series"] % self._parts).astype(np.uint16)
        order = np.argsort(part, kind="stable")
        ends = np.cumsum(np.bincount(part))
        for number, own in enumerate(np.split(records.take(order), ends[:-1])):
            if len(own):
                with (self._folder / f"{number:05d}").open("ab") as file:
                    file.write(own.tobytes())

    def _summed(self, records: pd.DataFrame) -> Days:
        if not self._is_energy:
            return register_by_day(records)
        adds_repeats = self._source.repeated_rows == "sum"
        return energy_by_day(records, self._timestamps, self._source.timezone, adds_repeats)

    def _rows(self, records: pd.DataFrame, series: pd.DataFrame, verdicts: Verdicts) -> Rows:
        """Records as typed rows, with cells to show for them in place of the file's."""
        typed = series.take(records["series"]).reset_index(drop=True)
        for name in self._series_key:
            is_text = name != "multiplier"
            typed[name] = _as_text(typed[name]) if is_text else typed[name].astype(float)
        for name in (*self._measures, "line"):
            typed[name] = records[name].to_numpy()
        shown = {name: typed[name] for name in (*self._series_key, *self._measures)}
        shown[self._timestamps.date_column] = pd.Series(
            records["minute"].to_numpy("M8[m]").astype("M8[s]")
        )
        columns = self._layout.columns
        cells = pd.DataFrame({columns[name][0]: shown[name] for name in shown if name in columns})
        cells = cells.reindex(columns=range(len(self._layout.header)))
        if self._is_energy:
            typed[MINUTES] = records[MINUTES].to_numpy(float)
        dated = self._dated(typed, records["day"].to_numpy("datetime64[D]"))
        return Rows(dated, Batch(cells, typed["line"].to_numpy()), verdicts, self._layout, 0)

    def _dated(self, rows: pd.DataFrame, days: Array) -> pd.DataFrame:
        if not self._is_energy:
            return rows.assign(period_end=days)
        next_days = days + np.timedelta64(1, "D")
        return rows.assign(period_start=days, period_end=next_days, is_whole_day=True)


def _as_text(names: pd.Series) -> pd.Series:
    return categorical(pa.array(names, pa.string(), from_pandas=True))

"""Whether a file holds a smart meter's intervals, and how their times are written."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.findings import reading
from metersift.sources.formats.grid import as_text, map_texts
from metersift.sources.values.cells import Cells
from metersift.sources.values.dates import with_clock_times, without_times
from metersift.sources.values.times import MINUTES_A_DAY, Times, in_zone, times_of
from metersift.sources.words import any_of, plain

TIME_COLUMNS = ("start_time", "end_time", "time")
_SAYS_END = any_of("end, ending, to, until, fin, final, fim, hasta, ate")
_LEAST_STAMPS_A_DAY = 4
# The most intervals that a day can be numbered in, a repeated hour included, and their minutes.
_NUMBERED = {25: 60, 50: 30, 100: 15, 300: 5}


@dataclass(frozen=True)
class Timestamps:
    """Which columns hold an interval's time, and whether that is its start or its end.

    Attributes:
        step_minutes: The usual length of an interval.
        time_column: Our column with the time of day, if that is apart from the date.
        first_number: If the time column numbers a day's intervals, the first one's number.
    """

    date_column: str
    time_column: str | None
    step_minutes: int
    marks_end: bool = False
    first_number: int | None = None

    def days_and_times(self, cells: Cells) -> tuple[Array, Times]:
        """Each row's local day and time."""
        days, times = cells.written_date(self.date_column), self.times(cells)
        title = cells.layout.title(self.time_column or self.date_column)
        is_unread = np.isnat(days) | np.isnan(times.minutes)
        cells.verdicts.set_aside(is_unread, reading.NOT_A_TIME(column=title), title)
        return in_zone(days, times, cells.layout.source.timezone)

    def times(self, cells: Cells) -> Times:
        unknown = np.full(len(cells.batch.lines), np.nan)
        if self.time_column is None:
            times = times_of(cells.raw(self.date_column)) or Times(unknown, unknown)
            # Spreadsheets drop the time of a stamp at midnight.
            has_no_time = _lacks_a_time(cells.raw(self.date_column))
            return replace(times, minutes=np.where(has_no_time, 0, times.minutes))
        if self.first_number is None:
            times = times_of(cells.raw(self.time_column)) or Times(unknown, unknown)
            return Times(times.minutes, unknown)
        minutes = (cells.number(self.time_column) - self.first_number) * self.step_minutes
        # The 25th hour of the day that the clocks go back repeats the one before it.
        minutes = np.where(minutes >= MINUTES_A_DAY, minutes - 60, minutes)
        return Times(np.where((minutes >= 0) & (minutes < MINUTES_A_DAY), minutes, np.nan), unknown)


def find_timestamps(cells: Cells) -> Timestamps | None:
    """How the rows are stamped; None for bills, which have only a stamp or two a meter and day."""
    if not (timestamps := _where_stamps_are(cells)):
        return None
    layout, source, minutes = cells.layout, cells.layout.source, timestamps.times(cells).minutes
    date_column = without_times(as_text(cells.raw(timestamps.date_column)))
    stamps = pd.DataFrame({"date": date_column, "minutes": minutes})
    for ours in filter(layout.has, (layout.table.id_column, "meter_id")):
        stamps[ours] = cells.raw(ours)
    stamps = stamps[cells.verdicts.is_kept].dropna(subset=["date", "minutes"]).drop_duplicates()
    by_day = stamps.sort_values("minutes").groupby(
        list(stamps.columns.drop("minutes")), dropna=False
    )
    step = source.interval_minutes
    if not step and len(stamps) and by_day.transform("size").median() >= _LEAST_STAMPS_A_DAY:
        step = int(by_day["minutes"].diff().median())
    if not step:
        return None
    if timestamps.first_number is not None:
        return timestamps
    if source.stamps:
        return replace(timestamps, step_minutes=step, marks_end=source.stamps == "end")
    if timestamps.date_column == "period_start" or timestamps.time_column == "start_time":
        return replace(timestamps, step_minutes=step)
    says_end = _SAYS_END.search(
        plain(layout.title(timestamps.time_column or timestamps.date_column))
    )
    # Days that run from 00:30 to 24:00, and not from 00:00, are stamped at their intervals' ends.
    first_day = stamps.loc[stamps["date"].isin(stamps["date"].head(1)), "minutes"]
    runs_to_midnight = min(first_day, default=0) == step or (minutes == MINUTES_A_DAY).any()
    return replace(timestamps, step_minutes=step, marks_end=bool(says_end or runs_to_midnight))


def _where_stamps_are(cells: Cells) -> Timestamps | None:
    layout = cells.layout
    date_column = "period_start" if layout.has("period_start") else "period_end"
    if date_column not in layout.columns or layout.is_interval_columns:
        return None
    usable = ("start_time", "time") if date_column == "period_start" else TIME_COLUMNS
    for time_column in filter(layout.has, usable):
        if times_of(cells.raw(time_column)):
            return Timestamps(date_column, time_column, 0)
        numbers = pd.to_numeric(as_text(cells.raw(time_column)).cat.categories, "coerce").dropna()
        step = next((m for most, m in _NUMBERED.items() if numbers.max() <= most), None)
        if step:
            return Timestamps(date_column, time_column, step, first_number=int(numbers.min() > 0))
    return Timestamps(date_column, None, 0) if times_of(cells.raw(date_column)) else None


def _lacks_a_time(column: pd.Series) -> Array:
    if column.dtype.kind == "M":
        return np.full(len(column), times_of(column) is None)
    return map_texts(
        as_text(column), lambda texts: ~with_clock_times(texts).str.contains(":"), False
    )

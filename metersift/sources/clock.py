"""Whether a file holds a smart meter's intervals, and how it stamps them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.settings.sources import Source
from metersift.sources.bill_words import any_of
from metersift.sources.cells import Cells
from metersift.sources.dates import with_clock_times, without_times
from metersift.sources.grid import as_text, each_spelling
from metersift.sources.stamps import MINUTES_A_DAY, Times, in_zone, times_of
from metersift.sources.words import plain

TIME_COLUMNS = ("start_time", "end_time", "time")
_SAYS_END = any_of("end, ending, to, until, fin, final, fim, hasta, ate")
PLAIN_DATES = ("date", "fecha", "data", "day", "dia", "timestamp", "datetime", "date time")
_LEAST_STAMPS_A_DAY = 4
# The most intervals that a day can be numbered in, a repeated hour included, and their minutes.
_NUMBERED = {25: 60, 50: 30, 100: 15, 300: 5}


@dataclass(frozen=True)
class Clock:
    """Where a row's stamp is.

    Attributes:
        time_column: Our column with the time of day, if that is apart from the date.
        first_number: If the time column numbers a day's intervals, the first one's number.
    """

    date_column: str
    time_column: str | None
    minutes: int
    marks_end: bool = False
    first_number: int | None = None

    def stamps(self, cells: Cells) -> tuple[Array, Times]:
        """Each row's local day and time."""
        days, times = cells.written_date(self.date_column), self.times(cells)
        title = cells.layout.title(self.time_column or self.date_column)
        is_unread = np.isnat(days) | np.isnan(times.minutes)
        cells.verdicts.quarantine(is_unread, "not_a_date", f"'{title}' is not a time", title)
        return in_zone(days, times, cells.spelling.timezone)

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
        minutes = (cells.number(self.time_column) - self.first_number) * self.minutes
        # The 25th hour of the day that the clocks go back repeats the one before it.
        minutes = np.where(minutes >= MINUTES_A_DAY, minutes - 60, minutes)
        return Times(np.where((minutes >= 0) & (minutes < MINUTES_A_DAY), minutes, np.nan), unknown)


def clock_of(cells: Cells, source: Source, id_column: str) -> Clock | None:
    """None for bills: rows whose meters have only a stamp or two on any day."""
    if not (clock := _where_stamps_are(cells)):
        return None
    layout, minutes = cells.layout, clock.times(cells).minutes
    date_column = without_times(as_text(cells.raw(clock.date_column)))
    stamps = pd.DataFrame({"date": date_column, "minutes": minutes})
    for ours in filter(layout.has, (id_column, "meter_id")):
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
    if clock.first_number is not None:
        return clock
    if source.stamps:
        return replace(clock, minutes=step, marks_end=source.stamps == "end")
    if clock.date_column == "period_start" or clock.time_column == "start_time":
        return replace(clock, minutes=step)
    says_end = _SAYS_END.search(plain(layout.title(clock.time_column or clock.date_column)))
    # Days that run from 00:30 to 24:00, and not from 00:00, are stamped at their intervals' ends.
    first_day = (
        stamps.loc[stamps["date"] == stamps["date"].iloc[0], "minutes"] if len(stamps) else []
    )
    runs_to_midnight = min(first_day, default=0) == step or (minutes == MINUTES_A_DAY).any()
    return replace(clock, minutes=step, marks_end=bool(says_end or runs_to_midnight))


def _where_stamps_are(cells: Cells) -> Clock | None:
    layout = cells.layout
    date_column = "period_start" if layout.has("period_start") else "period_end"
    if date_column not in layout.columns or layout.is_interval_columns:
        return None
    usable = ("start_time", "time") if date_column == "period_start" else TIME_COLUMNS
    for time_column in filter(layout.has, usable):
        if times_of(cells.raw(time_column)):
            return Clock(date_column, time_column, 0)
        numbers = pd.to_numeric(as_text(cells.raw(time_column)).cat.categories, "coerce").dropna()
        step = next((m for most, m in _NUMBERED.items() if numbers.max() <= most), None)
        if step:
            return Clock(date_column, time_column, step, first_number=int(numbers.min() > 0))
    return Clock(date_column, None, 0) if times_of(cells.raw(date_column)) else None


def _lacks_a_time(column: pd.Series) -> Array:
    if column.dtype.kind == "M":
        return np.full(len(column), times_of(column) is None)
    return each_spelling(
        as_text(column), lambda texts: ~with_clock_times(texts).str.contains(":"), False
    )


def is_a_row_a_day(cells: Cells, id_column: str) -> bool:
    """Whether each row is the energy of the one day that it names."""
    layout = cells.layout
    dates = list(filter(layout.has, ("period_start", "period_end")))
    if len(dates) != 1 or not layout.has("kwh") or layout.has("days"):
        return False
    if dates == ["period_end"] and plain(layout.title("period_end")) not in PLAIN_DATES:
        return False
    ids = cells.raw(id_column) if layout.has(id_column) else ""
    days = pd.DataFrame({"id": ids, "day": cells.written_date(dates[0])}).drop_duplicates()
    gaps = days.sort_values("day").groupby("id")["day"].diff().dropna()
    return len(gaps) > 1 and gaps.median() == pd.Timedelta(days=1)

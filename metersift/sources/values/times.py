"""The time of day in a date, and its offset from UTC."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from metersift.common.arrays import Array
from metersift.sources.formats.grid import as_text
from metersift.sources.values.dates import with_clock_times

MINUTES_A_DAY = 1440
# In UTC, at the earliest.
_EUROPES_MIDNIGHT, _INDIAS_MIDNIGHT = 21 * 60, 18 * 60 + 30
_TIME = (
    r"(?i)(?:^|[ T])(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r" ?(?:(?P<half>[ap])\.? ?m\.?)? ?(?P<utc>Z|UTC|GMT)?"
    r"(?:(?P<sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?"
)


@dataclass(frozen=True)
class Times:
    """Minutes since midnight, and minutes ahead of UTC. NaN where a cell does not say."""

    minutes: Array
    offsets: Array

    @property
    def is_midnight_further_east(self) -> Array:
        """Which times look like a local midnight east of Greenwich, written in UTC."""
        return (self.offsets == 0) & (self.minutes >= 13 * 60) & (self.minutes % 30 == 0)

    @property
    def ends_the_day(self) -> Array:
        """The day's last minute, or midnight further east, which may have lost its 'Z'."""
        is_late = np.isin(self.minutes, (22 * 60, 23 * 60)) & np.isnan(self.offsets)
        return is_late | (self.minutes >= MINUTES_A_DAY - 1) | self.is_midnight_further_east

    @property
    def _one_time_in_utc(self) -> float:
        """The time that all the stamps share, but for summer time, as bare dates do. Else NaN."""
        is_timed = ~np.isnan(self.minutes)
        minutes, offsets = np.unique(self.minutes[is_timed]), self.offsets[is_timed]
        is_one = len(minutes) and set(minutes - minutes[0]) <= {0, 60} and minutes[0] % 15 == 0
        has_lost_its_zone = is_one and _is_a_midnight(minutes[0]) and len(offsets) > 1
        is_in_utc = (offsets == 0) | (np.isnan(offsets) & has_lost_its_zone)
        return float(minutes[0]) if is_one and is_in_utc.all() else np.nan

    @property
    def are_midnights_further_east(self) -> bool:
        """Whether these are dates, stamped with their local midnight in UTC on the day before."""
        return _is_a_midnight(self._one_time_in_utc)

    @property
    def may_be_midnight_or_noon(self) -> bool:
        """15:00 in UTC is both the next midnight in Tokyo and noon in Buenos Aires."""
        return self._one_time_in_utc >= 13 * 60 and not self.are_midnights_further_east

    @property
    def may_be_of_another_day(self) -> bool:
        """Whether some true times in UTC are so near its midnight that the local day may differ."""
        is_near = (self.minutes >= _EUROPES_MIDNIGHT) | ((self.minutes > 0) & (self.minutes < 180))
        return bool((is_near & (self.offsets == 0)).any()) and not self.are_midnights_further_east


def _is_a_midnight(minutes_in_utc: float) -> bool:
    return bool(minutes_in_utc >= _EUROPES_MIDNIGHT or minutes_in_utc == _INDIAS_MIDNIGHT)


def times_of(column: pd.Series) -> Times | None:
    """The time in each cell of a column, or None if no cell has one."""
    if column.dtype.kind == "M":
        return _of_timestamps(column)
    column = as_text(column)
    texts = with_clock_times(column.cat.categories)
    if not texts.str.contains(":", regex=False).any():
        return None
    parts = pc.extract_regex(pa.array(texts, pa.large_string()), _TIME)

    def says(name: str, *texts: str) -> Array:
        lower_case = pc.ascii_lower(pc.struct_field(parts, name))
        return pc.is_in(lower_case, pa.array(texts, lower_case.type)).to_numpy(zero_copy_only=False)

    def number(name: str) -> Array:
        digits = pc.struct_field(parts, name)
        present = pc.if_else(pc.equal(digits, ""), None, digits)
        return present.cast(pa.float64()).to_numpy(zero_copy_only=False)

    hour = number("hour")
    hour = np.where(says("half", "a", "p"), hour % 12 + 12 * says("half", "p"), hour)
    minutes = hour * 60 + number("minute") + (number("second") >= 30)
    ahead = number("zone_hour") * 60 + np.nan_to_num(number("zone_minute"))
    offsets = np.where(says("sign", "-"), -ahead, ahead)
    offsets[says("utc", "z", "utc", "gmt") & says("sign", "")] = 0
    minutes[minutes > MINUTES_A_DAY] = np.nan
    codes = column.cat.codes
    return Times(np.append(minutes, np.nan).take(codes), np.append(offsets, np.nan).take(codes))


def _of_timestamps(column: pd.Series) -> Times | None:
    on_the_wall = column.dt.tz_localize(None).to_numpy()
    since_midnight = on_the_wall - on_the_wall.astype("datetime64[D]")
    minutes = np.round(since_midnight / np.timedelta64(1, "m"))
    if column.dt.tz is None:
        return Times(minutes, np.full(len(column), np.nan)) if (minutes > 0).any() else None
    offsets = (on_the_wall - column.dt.tz_convert(None).to_numpy()) / np.timedelta64(1, "m")
    return Times(minutes, offsets)


def in_zone(days: Array, times: Times, zone: str | None) -> tuple[Array, Times]:
    """Stamps that state their offset, as the zone's clocks show them. The rest are local."""
    is_stated = ~np.isnan(times.offsets + times.minutes) & ~np.isnat(days)
    if zone is None or not is_stated.any():
        return days, times
    since_midnight = (times.minutes - times.offsets)[is_stated].astype("timedelta64[m]")
    utc = (days[is_stated] + since_midnight).astype("datetime64[s]")
    local = pd.DatetimeIndex(utc, tz="UTC").tz_convert(zone).tz_localize(None).to_numpy()
    days, minutes, offsets = days.copy(), times.minutes.copy(), times.offsets.copy()
    days[is_stated] = local
    minutes[is_stated] = (local - days[is_stated]) / np.timedelta64(1, "m")
    offsets[is_stated] = (local - utc) / np.timedelta64(1, "m")
    return days, Times(minutes, offsets)

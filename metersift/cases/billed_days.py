"""One customer's bills, day by day, and the month in which they fell."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from metersift.common.arrays import days_of, month_of, ranges
from metersift.common.months import Month
from metersift.features.columns import log_use
from metersift.features.series import weighted_steps

FEWEST_MONTHS_BEFORE = 2
# A fall leaves at most this share of the use, and is this many standard errors deep.
_FALL_LEAVES = 0.8
_FALL_CLARITY = 2.5


@dataclass(frozen=True)
class BilledDays:
    """A row for each day that a bill covers, indexed by the day.

    `kwh` is the day's even share of its bills. `is_estimated` marks an estimate that no read has
    confirmed, and `opened_on` is the first day of the bill.
    """

    rows: pd.DataFrame

    @classmethod
    def of(cls, periods: pd.DataFrame) -> "BilledDays":
        start, length = periods["start"].to_numpy(), (periods["end"] - periods["start"]).to_numpy()
        period, day = ranges(start, length)
        pieces = pd.DataFrame(
            {
                "kwh": (periods["kwh"].to_numpy() / length)[period],
                "is_estimated": periods["is_estimated"].to_numpy()[period],
                "opened_on": start[period].astype("datetime64[D]"),
            }
        )
        by_day = pieces.groupby(day.astype("datetime64[D]"))
        rows = by_day.agg({"kwh": "sum", "is_estimated": "any", "opened_on": "min"})
        return cls(rows.assign(month=month_of(days_of(rows.index.to_series()))))

    def between(self, first: date, end: date) -> "BilledDays":
        """From the first day up to the day before `end`."""
        day = self.rows.index
        return BilledDays(self.rows[(day >= pd.Timestamp(first)) & (day < pd.Timestamp(end))])

    def billed_since(self, day: date) -> "BilledDays":
        """Without the bills that opened before this day."""
        return BilledDays(self.rows[self.rows["opened_on"] >= pd.Timestamp(day)])

    @property
    def measured(self) -> "BilledDays":
        return BilledDays(self.rows[~self.rows["is_estimated"]])

    def by_month(self) -> pd.DataFrame:
        """`days`, `kwh` and `kwh_a_day`, indexed by the month."""
        months = self.rows.groupby("month")["kwh"].agg(days="size", kwh="sum")
        return months.assign(kwh_a_day=months["kwh"] / months["days"])


def month_of_fall(kwh_a_day: pd.Series, similar_kwh_a_day: pd.Series) -> Month | None:
    """The first month of the clearest lasting fall, if there is a clear one.

    Both are by month. Where similar customers' use is known, their seasons are taken out.
    """
    similar = similar_kwh_a_day.reindex(kwh_a_day.index)
    season = 0 if similar.isna().any() else log_use(similar.to_numpy())
    level = log_use(kwh_a_day.to_numpy()) - season
    if len(level) <= FEWEST_MONTHS_BEFORE:
        return None
    steps = weighted_steps(level[:, None])[FEWEST_MONTHS_BEFORE - 1 :]
    at = FEWEST_MONTHS_BEFORE + int(steps.argmin())
    before, after = level[:at], level[at:]
    depth = before.mean() - after.mean()
    standard_error = before.std(ddof=1) * np.sqrt(1 / len(before) + 1 / len(after))
    is_clear = depth >= -np.log(_FALL_LEAVES) and depth >= _FALL_CLARITY * standard_error
    return Month(kwh_a_day.index[at]) if is_clear else None

"""One customer's bills, day by day, and the month in which they fell."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, dates_of, days_of, month_of, numbers, ranges
from metersift.common.months import Month
from metersift.consumption.periods import periods_of
from metersift.features.columns import log_use
from metersift.features.series import weighted_steps

FEWEST_MONTHS_BEFORE = 2
# A fall leaves at most this share of the use, and is this many standard errors deep.
_FALL_LEAVES = 0.8
_FALL_CLARITY = 2.5
# Use below this share of the mean is all one, or a trickle would pass for the use before a stop.
_LOWEST_SHARE = 0.2


@dataclass(frozen=True)
class BilledDays:
    """Bills, each spread evenly over its own days. None is merged with another.

    Attributes:
        bills: `first_day`, `last_day`, `days`, `kwh` and `kind`, by the bill's number. The kind is
            'read', 'estimated', or 'catch_up' for one that also corrects an earlier bill.
        rows: A row for each day of each bill: its `day`, `month` and `bill`, and its share of the
            `kwh`.
    """

    bills: pd.DataFrame
    rows: pd.DataFrame

    @classmethod
    def of(cls, ledger_bills: pd.DataFrame) -> "BilledDays":
        """From one customer's `Ledger.bills`."""
        # Periods merge estimates and drop credits, and a claim must count both as they were billed.
        unmerged = ledger_bills.assign(is_estimated=False, kwh=ledger_bills["kwh"].abs())
        periods = periods_of(unmerged).rows.sort_values("start")
        billed = ledger_bills.loc[periods.index]
        start, end = periods["start"].to_numpy(), periods["end"].to_numpy()
        kwh = np.copysign(periods["kwh"], billed["kwh"]).to_numpy().round(1)
        is_estimated = billed["is_estimated"].to_numpy()
        is_catch_up = np.isin(start, end[is_estimated]) | (kwh < 0)
        is_measured_in_part = numbers(periods, "measured_share", 1) < 1
        kind = np.select(
            [is_estimated | is_measured_in_part, is_catch_up], ["estimated", "catch_up"], "read"
        )
        days = (end - start).astype(int)
        spans = {"first_day": dates_of(start), "last_day": dates_of(end - 1), "days": days}
        bill, day = ranges(start, days)
        rows = {"day": dates_of(day), "month": month_of(day), "bill": bill}
        return cls(
            pd.DataFrame(spans | {"kwh": kwh, "kind": kind}),
            pd.DataFrame(rows | {"kwh": (kwh / days)[bill]}),
        )

    def between(self, first: date, end: date) -> "BilledDays":
        """From the first day up to the day before `end`."""
        day = self.rows["day"]
        return self._only((day >= pd.Timestamp(first)) & (day < pd.Timestamp(end)))

    def of_bills_within(self, first: date, end: date = date.max) -> "BilledDays":
        """The days whose bills all open on or after `first`, and close before `end`."""
        opens, closes = self.bills["first_day"].dt.date, self.bills["last_day"].dt.date
        return self._without((opens < first) | (closes >= end))

    @property
    def measured(self) -> "BilledDays":
        """The days whose bills all run from one real read to the next."""
        return self._without(self.bills["kind"] != "read")

    @property
    def in_cycles(self) -> "BilledDays":
        """With each bill whole in the month in which it closes."""
        closes = month_of(days_of(self.bills["last_day"]))[self.rows["bill"]]
        month = self.rows.assign(month=closes).groupby("day")["month"].transform("max")
        return BilledDays(self.bills, self.rows.assign(month=month))

    def _only(self, is_kept: pd.Series) -> "BilledDays":
        return BilledDays(self.bills, self.rows[is_kept])

    def _without(self, is_unwanted_bill: pd.Series) -> "BilledDays":
        """Whole days go, since one meter of two does not give a day's use."""
        days = self.rows.loc[is_unwanted_bill.to_numpy(bool)[self.rows["bill"]], "day"]
        return self._only(~self.rows["day"].isin(days))

    def by_month(self) -> pd.DataFrame:
        """As `totals_by`, and `kwh_a_day`, indexed by the month."""
        months = self.totals_by(self.rows["month"])
        return months.assign(kwh_a_day=months["kwh"] / months["days"])

    def totals_by(self, group: pd.Series) -> pd.DataFrame:
        """`days`, rounded `kwh`, and the `shares` that they add up, for each group of the rows."""
        groups = self.rows.groupby(group)
        bills, totals = self.rows["bill"].to_numpy(), groups["day"].nunique().to_frame("days")
        shares = [_as_shares(bills[groups.indices[each]]) for each in totals.index]
        kwh = rounded(groups["kwh"].sum(), 1)
        return totals.assign(kwh=kwh, shares=pd.array(shares, dtype="str"))


def _as_shares(bill_of_each_day: Array) -> str:
    return " ".join(f"{bill}:{days}" for bill, days in Counter(bill_of_each_day.tolist()).items())


def shares_in(shares: str) -> dict[int, int]:
    """How many days of which bills a total adds up. It is stored as '7:12 8:19'."""
    pairs = (each.split(":") for each in shares.split())
    return {int(bill): int(days) for bill, days in pairs}


def rounded(values: Any, decimals: int) -> Any:
    """Halves go away from zero, as on a calculator, whatever binary fractions make of them."""
    return np.round(values * (1 + 1e-12), decimals)


def month_of_fall(kwh_a_day: pd.Series, similar_kwh_a_day: pd.Series) -> Month | None:
    """The first month of the clearest lasting fall, if there is a clear one.

    Both are by month. Where similar customers' use is known, their seasons are taken out.
    """
    similar = similar_kwh_a_day.reindex(kwh_a_day.index)
    season = 0 if similar.isna().any() else log_use(similar.to_numpy())
    level = log_use(np.maximum(kwh_a_day.to_numpy(), _LOWEST_SHARE * kwh_a_day.mean())) - season
    if len(level) <= FEWEST_MONTHS_BEFORE:
        return None
    steps = weighted_steps(level[:, None])[FEWEST_MONTHS_BEFORE - 1 :]
    at = FEWEST_MONTHS_BEFORE + int(steps.argmin())
    before, after = level[:at], level[at:]
    depth = before.mean() - after.mean()
    standard_error = before.std(ddof=1) * np.sqrt(1 / len(before) + 1 / len(after))
    is_clear = depth >= -np.log(_FALL_LEAVES) and depth >= _FALL_CLARITY * standard_error
    return Month(kwh_a_day.index[at]) if is_clear else None

"""Periods spread by day over calendar months. Energy is conserved; a missing month stays absent."""

import numpy as np
import pandas as pd

from metersift.common.arrays import (
    NO_DAY,
    Array,
    continues,
    first_day_of,
    following,
    month_of,
    previous,
    ranges,
    ratio,
    running_max,
)
from metersift.consumption.bills import Ledger
from metersift.consumption.periods import periods_of


def split_by_month(start: Array, end: Array) -> tuple[Array, Array, Array]:
    """Cut each period at month ends: (which period, month, days of it in that month)."""
    first = month_of(start)
    period, month = ranges(first, np.where(end > start, month_of(end - 1) - first + 1, 0))
    opens = np.maximum(start[period], first_day_of(month))
    return period, month, np.minimum(end[period], first_day_of(month + 1)) - opens


def spread(periods: pd.DataFrame) -> pd.DataFrame:
    """Pieces with `customer`, `month`, `kwh` and `days`, to be summed by customer and month.

    Meters that run side by side add their energy, but not their days. Of a day that was measured
    in part, only that part counts.
    """
    periods = periods.iloc[np.lexsort((periods["start"], periods["customer"]))]
    customer, start, end = (periods[name].to_numpy() for name in ("customer", "start", "end"))
    period, month, days = split_by_month(start, end)
    kwh = (periods["kwh"].to_numpy() / (end - start))[period] * days
    covered_until = np.where(continues(customer), previous(running_max(end, customer)), NO_DAY)
    if (covered_until > start).any():
        closes = np.minimum(end[period], first_day_of(month + 1))
        days = np.clip(closes - covered_until[period], 0, days)
    if "measured_share" in periods:
        share = periods["measured_share"].to_numpy()[period]
        kwh, days = kwh * share, days * share
    pieces = {"customer": customer[period], "month": month, "kwh": kwh, "days": days}
    return pd.DataFrame(pieces, copy=False)


def monthly_series(ledger: Ledger) -> pd.DataFrame:
    """The long table: `customer_id`, `month`, `kwh`, `days_covered`."""
    pieces = spread(periods_of(ledger.bills).rows)
    totals = pieces.groupby(["customer", "month"], as_index=False).sum()
    month, months = pd.factorize(totals["month"])
    return pd.DataFrame(
        {
            "customer_id": ledger.customer_ids.take(totals["customer"]),
            "month": pd.Index(months.to_numpy("datetime64[M]").astype(str)).take(month),
            "kwh": totals["kwh"].round(6),
            "days_covered": totals["days"].round(6),
        }
    )


def daily_averages(periods: pd.DataFrame, cutoff: Array, window: int) -> Array:
    """kWh a day in the `window` months before each customer's cutoff month, oldest first."""
    first_month = cutoff - window
    is_recent = periods["end"] > first_day_of(first_month)[periods["customer"]]
    pieces = spread(_while_all_meters_are_read(periods[is_recent]))
    customer = pieces["customer"].to_numpy()
    column = pieces["month"].to_numpy() - first_month[customer]
    is_inside = (column >= 0) & (column < window)
    cell = (customer * window + column)[is_inside]
    kwh, days = (
        np.bincount(cell, pieces[name].to_numpy()[is_inside], len(cutoff) * window)
        for name in ("kwh", "days")
    )
    return ratio(kwh, days).reshape(len(cutoff), window)


def _while_all_meters_are_read(periods: pd.DataFrame) -> pd.DataFrame:
    """The periods, cut where one of two parallel meters awaits its read, lest use seem to fall."""
    opens = ~continues(periods["meter"].to_numpy())
    meters = periods[following(opens, True)].assign(opened=periods["start"].to_numpy()[opens])
    meters = meters[meters["customer"].duplicated(keep=False)]
    if meters.empty:
        return periods
    by_customer = meters.groupby("customer")
    lag = by_customer["end"].transform("max") - meters["end"]
    is_parallel = meters["end"] > by_customer["opened"].transform("max")
    awaited = meters[is_parallel & (lag > 0) & (lag < meters["end"] - meters["start"])]
    horizon = periods["customer"].map(awaited.groupby("customer")["end"].min())
    end = np.fmin(periods["end"], horizon).astype(int)
    kept_share = (end - periods["start"]) / (periods["end"] - periods["start"])
    return periods.assign(end=end, kwh=periods["kwh"] * kept_share)[kept_share > 0]

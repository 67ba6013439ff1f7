"""Statistics of a customer's whole billing history and meter events, up to a cutoff."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from metersift.common.arrays import (
    Array,
    continues,
    first_day_of,
    month_of,
    ranges,
    ratio,
)
from metersift.common.months import DAYS_A_MONTH
from metersift.consumption.bills import Ledger
from metersift.consumption.periods import periods_of
from metersift.features.columns import EVENTS, HISTORY, METER_CODE, log_use
from metersift.features.totals import EVENT_FLAGS, ByCustomer, bill_totals, period_totals

RATING_MONTHS = 25


def bills_known(ledger: Ledger, ids: pd.Series, cutoff: Array, months: int) -> pd.DataFrame:
    """The bills read in the `months` up to each cutoff's first day, renumbered by request.

    This is the only door between the ledger and a feature: nothing later gets through it.
    """
    bills = ledger.bills
    wanted = ledger.customer_ids.get_indexer(ids)
    first, last = (np.searchsorted(bills["customer"], wanted, side) for side in ("left", "right"))
    request, row = ranges(first, last - first)
    read = bills["end"].to_numpy()[row]
    is_known = read <= first_day_of(cutoff)[request]
    is_known &= read > first_day_of(cutoff - months)[request]
    request = request[is_known]
    row = row[is_known]
    # Scoring mostly asks for every bill once, in order, which needs no copy.
    is_whole = len(row) == len(bills) and bool((np.diff(row) == 1).all())
    known = bills if is_whole else bills.take(row).reset_index(drop=True)
    is_same_meter = continues(request) & continues(known["meter"].to_numpy())
    return known.assign(customer=request, meter=np.cumsum(~is_same_meter))


def real_periods(bills: pd.DataFrame) -> pd.DataFrame:
    """An estimate that no read has confirmed is a guess, and a low one looks just like theft."""
    periods = periods_of(bills).rows
    return periods[~periods["is_estimated"]]


def totals_of(
    bills: pd.DataFrame, periods: pd.DataFrame, customers: int, is_counted: Callable[[Array], Array]
) -> pd.DataFrame:
    """`is_counted` chooses bills and periods by the `line` of their row."""
    of_periods = period_totals(periods, is_counted(periods["line"].to_numpy()), customers)
    of_bills = bill_totals(bills, is_counted(bills["line"].to_numpy()), customers)
    return pd.DataFrame(of_periods | of_bills)


def history_columns(totals: pd.DataFrame, periods: pd.DataFrame, cutoff: Array) -> dict[str, Array]:
    total = {name: values.to_numpy() for name, values in totals.items()}

    def mean(name: str) -> Array:
        return ratio(total[name], total["periods"])

    customer, end = periods["customer"].to_numpy(), periods["end"].to_numpy()
    is_recent = first_day_of(cutoff)[customer] - end < 365
    days = (end - periods["start"].to_numpy())[is_recent]
    recent_levels = log_use(periods["kwh"].to_numpy()[is_recent] / days)
    last_year = ByCustomer(customer[is_recent], len(cutoff)).mean(recent_levels)
    columns = {
        "months": (first_day_of(cutoff) - total["first_day"]) / DAYS_A_MONTH,
        "bills": total["periods"],
        "level": mean("level"),
        "level_spread": np.sqrt(mean("level_squares")),
        "highest": total["highest"],
        "lowest": total["lowest"],
        "last_year_shift": last_year - mean("level"),
        "largest_fall": -total["lowest_change"],
        "largest_rise": total["highest_change"],
        "mean_change": mean("change"),
        "zero_share": mean("zeros"),
        "period_days": mean("days"),
        "period_days_spread": np.sqrt(mean("days_squares")),
        "longest_period_days": total["longest_days"],
        "shortest_period_days": total["shortest_days"],
    }
    return {HISTORY + name: values for name, values in columns.items()}


def event_columns(
    totals: pd.DataFrame, ledger: Ledger, bills: pd.DataFrame, cutoff: Array
) -> dict[str, Array]:
    customer = bills["customer"].to_numpy()
    each = ByCustomer(customer, len(cutoff))
    age = cutoff[customer] - month_of(bills["end"].to_numpy() - 1)
    is_last_year = age <= 12
    columns = {}
    for name, flag in EVENT_FLAGS.items():
        columns[EVENTS + name] = totals[name].to_numpy()
        columns[f"{EVENTS}{name}_last_year"] = each.count_of(bills[flag].to_numpy() & is_last_year)
    columns[EVENTS + "meters"] = totals["meters"].to_numpy()
    is_export = bills["is_export"].to_numpy()
    columns[EVENTS + "exports_last_year"] = each.count_of(is_export & is_last_year)
    for name, words in (("status", ledger.statuses), ("remark", ledger.remarks)):
        columns[f"{EVENTS}{name}_changes"] = ratio(
            totals[f"{name}_changes"].to_numpy(), totals["bills"].to_numpy()
        )
        columns[f"{METER_CODE}last_{name}"] = _latest_word(each, bills[name].to_numpy(), words, age)
    rating = bills["payment_rating"].to_numpy()
    columns["payment_rating"] = each.mean(rating, ~np.isnan(rating) & (age <= RATING_MONTHS))
    return columns


def _latest_word(each: ByCustomer, code: Array, words: pd.Index, age: Array) -> Array:
    """The word on each customer's newest bill, or '' where there is none."""
    choices = pd.array(["", *words], dtype="str")
    # With the age in the high digits and the choice in the low, the smallest number is the newest.
    age_and_choice = age * len(choices) + (code + 1)
    newest = np.nan_to_num(each.reduce(np.minimum, age_and_choice)).astype(int)
    return choices.take(newest % len(choices))

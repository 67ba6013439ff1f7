"""The readings table to one bill a meter and read date.

A bill depends only on rows dated up to its own read. Cutting the result at a date therefore
equals cutting the input there, which is what keeps features point in time.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.common.arrays import NO_DAY, Array, continues, days_of, flags, numbers, texts
from metersift.consumption.bands import with_bands_joined
from metersift.consumption.part_days import MINUTES, with_days_joined
from metersift.consumption.registers import follow_chain
from metersift.consumption.repeats import one_row_a_read

_DAY_SLOTS = 2**17
_NUMBERS = ("kwh", "register_start", "register_end", "payment_rating")
_FLAGS = (
    *("is_estimated", "is_cancelled", "is_part", "is_split"),
    *("is_end_inclusive", "is_whole_day", "may_lack_opening"),
)
_NORMAL_STATUSES = ["0", "0.0", "ok", "normal", "active", "activo", "ativo", "correcto", "good"]


@dataclass(frozen=True)
class Ledger:
    """Bills sorted by customer, meter and date. Dates are days since 1970.

    `customer`, `status` and `remark` are positions in the indexes here, -1 for none.
    `version` orders the rows that correct one another: by delivery, then by `known_on`.
    """

    bills: pd.DataFrame
    customer_ids: pd.Index
    statuses: pd.Index
    remarks: pd.Index
    set_aside: dict[str, Array]


def ledger_of(readings: pd.DataFrame) -> Ledger:
    """Reconcile the readings into bills. The rows that lose are listed in `set_aside`."""
    rows, customer_ids, statuses, remarks = encoded_readings(readings)
    rows, of_part_days = with_days_joined(rows) if "first_minute" in rows else (rows, {})
    rows, set_aside = one_row_a_read(rows)
    set_aside |= of_part_days
    bills = follow_chain(rows)
    if "band" in bills:
        bills, beside_totals = with_bands_joined(bills)
        set_aside |= beside_totals
    bills = bills.reset_index(drop=True)
    is_odd = np.append(~statuses.isin(_NORMAL_STATUSES), False)
    bills["has_odd_status"] = is_odd[bills["status"]]
    bills["is_new_meter"] = _is_new_meter(bills)
    return Ledger(bills, customer_ids, statuses, remarks, set_aside)


def encoded_readings(readings: pd.DataFrame) -> tuple[pd.DataFrame, pd.Index, pd.Index, pd.Index]:
    """Readings as plain numbers, sorted by meter and date, with the words behind the numbers."""
    customer, customer_ids = pd.factorize(readings["customer_id"].astype("str"), sort=True)
    status, statuses = _codes(readings, "meter_status")
    remark, remarks = _codes(readings, "reader_remark")
    end = days_of(readings["period_end"])
    is_export = np.zeros(len(readings), bool)
    if "direction" in readings:
        is_export = (readings["direction"] == "export").to_numpy()
    meter_number = _meter_numbers(readings, customer, end) + 1
    meter_of_customer = customer * (meter_number.max(initial=0) + 1) + meter_number
    whole_meter = meter_of_customer * 2 + is_export
    # Each band has a register and corrections of its own, so at first it is a meter of its own.
    band, bands = _codes(readings, "band")
    meter = whole_meter * (len(bands) + 1) + (band + 1)
    has_starts = "period_start" in readings
    columns = {
        "slot": _slot(meter, end),
        "customer": customer,
        "meter": meter,
        "start": days_of(readings["period_start"]) if has_starts else np.full(len(end), NO_DAY),
        "end": end,
        "multiplier": numbers(readings, "multiplier", 1),
        "delivery": numbers(readings, "delivery", 0).astype(np.int32),
        "version": _versions(readings),
        "line": numbers(readings, "line", 0).astype(np.int64),
        "status": status,
        "remark": remark,
        "is_export": is_export,
    }
    columns |= {name: numbers(readings, name) for name in _NUMBERS if name in readings}
    columns |= {name: flags(readings, name) for name in _FLAGS if name in readings}
    for name in (*MINUTES, "bands_filled"):
        if name in readings and readings[name].notna().any():
            columns[name] = numbers(readings, name)
    if len(bands):
        columns["band"] = band + 1
        columns["whole_meter"], columns["whole_slot"] = whole_meter, _slot(whole_meter, end)
    order = np.argsort(columns["slot"], kind="stable")
    columns = {name: values.take(order) for name, values in columns.items()}
    # A column that is the same throughout needs no sorting.
    columns |= {name: np.full(len(end), np.nan) for name in _NUMBERS if name not in columns}
    columns |= {name: np.zeros(len(end), bool) for name in _FLAGS if name not in columns}
    return pd.DataFrame(columns, copy=False), customer_ids, statuses, remarks


def _slot(meter: Array, day: Array) -> Array:
    """A meter and a date as one number, which sorts by both."""
    return meter * _DAY_SLOTS + day + _DAY_SLOTS // 2


def _versions(readings: pd.DataFrame) -> Array:
    delivery = numbers(readings, "delivery", 0).astype(np.int64)
    if "known_on" not in readings:
        return delivery
    # Parts of one bill do not correct one another, whenever each was posted.
    known_on = np.where(flags(readings, "is_part"), NO_DAY, days_of(readings["known_on"]))
    return delivery * (4 * -NO_DAY) + known_on - NO_DAY


def _codes(readings: pd.DataFrame, column: str) -> tuple[Array, pd.Index]:
    if column not in readings:
        return np.full(len(readings), -1, np.int32), pd.Index([], dtype="str")
    spelling, spellings = pd.factorize(texts(readings, column))
    codes, words = pd.factorize(spellings.str.lower(), sort=True)
    return np.append(codes, -1).astype(np.int32)[spelling], words


def _meter_numbers(readings: pd.DataFrame, customer: Array, end: Array) -> Array:
    meter, names = _codes(readings, "meter_id")
    if names.empty or (meter >= 0).all():
        return meter
    # A row that names no meter continues the customer's last named one, not a second supply.
    order = np.lexsort((np.where(meter < 0, len(names), meter), end, customer))
    named = pd.Series(meter[order]).where(lambda number: number >= 0)
    meter[order] = named.groupby(customer[order]).ffill().fillna(-1).to_numpy(np.int32)
    return meter


def _is_new_meter(bills: pd.DataFrame) -> Array:
    """A meter's first read, where the customer was read on another meter before."""
    is_first = ~continues(bills["meter"].to_numpy()) & ~bills["is_export"]
    firsts = bills.loc[is_first, ["customer", "end"]]
    is_later = firsts["end"] > firsts.groupby("customer")["end"].transform("min")
    is_new = np.zeros(len(bills), bool)
    is_new[firsts.index[is_later]] = True
    return is_new

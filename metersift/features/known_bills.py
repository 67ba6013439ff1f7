"""The day on which each row of readings became known.

A row is known from its `known_on`, or else from its read. One that corrects, cancels or replaces
another and does not say when is known no earlier than its delivery.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from metersift.common.arrays import NO_DAY, Array, days_of, flags, numbers, texts

# The day that each delivery was stored, by its number.
DeliveryDays = Mapping[int, int]

# Days are added to a multiple of this, so that one number sorts by meter and then by day.
_DAYS_A_METER = 4 * -NO_DAY
_NEVER = -NO_DAY
_BEFORE_EVERY_DELIVERY = -1


def stated_days(rows: pd.DataFrame, column: str = "known_on") -> Array:
    return days_of(rows[column]) if column in rows else np.full(len(rows), NO_DAY)


def day_after_delivery(rows: pd.DataFrame, delivered_on: DeliveryDays) -> Array:
    """A cutoff is the start of a day, so what arrives during a day is known from the next."""
    delivery = pd.Series(numbers(rows, "delivery", 0))
    return delivery.map(dict(delivered_on)).fillna(_NEVER).to_numpy(np.int64) + 1


def known_days(readings: pd.DataFrame, delivered_on: DeliveryDays) -> Array:
    meter, read = meter_numbers(readings), days_of(readings["period_end"])
    stated, delivery = stated_days(readings), numbers(readings, "delivery", 0)
    slot = meter * _DAYS_A_METER + read
    known = np.maximum(stated, read)

    is_correction = _overlaps_an_earlier_delivery(readings, meter, read, delivery)
    is_correction |= _cancels_or_rebills(slot, numbers(readings, "kwh"), delivery)
    # A bill that was amended in place keeps its invoice date, which then says nothing.
    is_dated_anew = (stated > read) & (delivery == _lowest_by(delivery, slot, stated))
    is_undated = is_correction & ~is_dated_anew
    known = np.where(
        is_undated, np.maximum(known, day_after_delivery(readings, delivered_on)), known
    )
    is_reissue = is_dated_anew & (is_correction | (known > _lowest_by(known, slot)))
    return known + is_reissue


def with_cancelled_bills_restored(readings: pd.DataFrame) -> pd.DataFrame:
    """A bill that comes marked as cancelled once stood. Add it as it was, as the first delivery."""
    is_cancelled = flags(readings, "is_cancelled")
    if not is_cancelled.any():
        return readings
    meter, read = meter_numbers(readings), days_of(readings["period_end"])
    delivery = numbers(readings, "delivery", 0)
    is_new = ~_overlaps_an_earlier_delivery(readings, meter, read, delivery)
    once_stood = readings.assign(meter=meter)[is_cancelled & is_new]
    once_stood = once_stood.drop_duplicates(["meter", "period_end"]).drop(columns="meter")
    restored = once_stood.assign(is_cancelled=False, delivery=_BEFORE_EVERY_DELIVERY)
    return pd.concat([restored, readings], ignore_index=True)


def is_first_issue(readings: pd.DataFrame, known: Array) -> Array:
    """Rows that became known before any other row of their meter with the same or a later read."""
    meter, read = meter_numbers(readings), days_of(readings["period_end"])
    latest_read_first = np.lexsort((known, -read, meter))
    in_order = pd.Series(known[latest_read_first])
    is_first = np.empty(len(readings), bool)
    is_first[latest_read_first] = in_order == in_order.groupby(meter[latest_read_first]).cummin()
    return is_first


def meter_numbers(readings: pd.DataFrame) -> Array:
    """A number for each customer, meter, band and direction. An unnamed meter is the last named."""
    customer = pd.factorize(readings["customer_id"])[0]
    is_export = (texts(readings, "direction") == "export").to_numpy()
    name, names = pd.factorize(texts(readings, "meter_id").str.lower())
    if len(names) and (name < 0).any():
        in_time = np.lexsort(
            (numbers(readings, "delivery", 0), days_of(readings["period_end"]), customer)
        )
        named = pd.Series(name[in_time]).where(name[in_time] >= 0)
        name[in_time] = named.groupby(customer[in_time]).ffill().fillna(-1)
    meter = (customer * (len(names) + 1) + name + 1) * 2 + is_export
    band, bands = pd.factorize(texts(readings, "band"))
    return pd.factorize(meter * (len(bands) + 1) + band + 1)[0]


def _lowest_by(values: Array, *keys: Array) -> Array:
    return pd.Series(values).groupby(list(keys), sort=False).transform("min").to_numpy()


def _overlaps_an_earlier_delivery(
    readings: pd.DataFrame, meter: Array, read: Array, delivery: Array
) -> Array:
    stated_start = stated_days(readings, "period_start")
    start = np.where(stated_start == NO_DAY, read - 1, np.minimum(stated_start, read - 1))
    opens, closes = meter * _DAYS_A_METER + start, meter * _DAYS_A_METER + read
    order = np.argsort(opens, kind="stable")
    opens, closes, delivery = opens[order], closes[order], delivery[order]

    # Most bills touch no other, and need no closer look.
    touches_last = opens[1:] < np.maximum.accumulate(closes)[:-1]
    is_contested = np.zeros(len(order), bool)
    is_contested[1:] = touches_last
    is_contested[:-1] |= touches_last
    order, opens, closes, delivery = (a[is_contested] for a in (order, opens, closes, delivery))

    overlaps = np.zeros(len(readings), bool)
    for number in np.unique(delivery)[1:]:
        is_earlier, is_own = delivery < number, delivery == number
        reach = np.maximum.accumulate(closes[is_earlier])
        opened_before = np.searchsorted(opens[is_earlier], closes[is_own])
        overlaps[order[is_own]] = (opened_before > 0) & (reach[opened_before - 1] > opens[is_own])
    return overlaps


def _cancels_or_rebills(slot: Array, kwh: Array, delivery: Array) -> Array:
    """Where one delivery has a bill and its credit: that credit, and the bill that follows it."""
    is_late = np.zeros(len(slot), bool)
    rows = pd.DataFrame({"slot": slot, "delivery": delivery, "kwh": kwh})
    rows = rows[np.isin(slot, slot[kwh < 0])]
    bill = [rows["slot"], rows["delivery"]]
    same_amount = rows["kwh"].groupby([*bill, rows["kwh"].abs()], dropna=False)
    is_cancelled = (rows["kwh"] > 0) & (same_amount.transform("min") < 0)
    is_late[rows.index] = is_cancelled.groupby(bill).transform("any") & ~is_cancelled
    return is_late

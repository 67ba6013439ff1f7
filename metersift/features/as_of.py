"""The tables as they were known at the time, for training and backtests.

After a visit, a utility reissues a thief's bills and amends the record. An example that saw those
would teach the model to find thieves who have already been caught.

A row is known from its `known_on`, or else from its own date. One that corrects, cancels or
replaces another and does not say when is known no earlier than its delivery. So is a customer's
record with no date at all, except that the first day's deliveries stand in for the past.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from metersift.common.arrays import (
    NO_DAY,
    Array,
    dates_of,
    days_of,
    first_day_of,
    flags,
    numbers,
    ranges,
    texts,
)
from metersift.consumption.bills import Ledger, ledger_of
from metersift.consumption.part_days import MINUTES_A_DAY
from metersift.features.partition import Partition
from metersift.tables import BOOKKEEPING, LABELLED_OUTCOMES
from metersift.tables.records import FILE_COLUMNS, IS_OF_FIRST_DAY, whole_records

# The day that each delivery was stored, by its number.
DeliveryDays = Mapping[int, int]

# Days are added to a multiple of this, so that one number sorts by meter and then by day.
_DAYS_A_METER = 4 * -NO_DAY
_NEVER = -NO_DAY
_BEFORE_EVERY_DELIVERY = -1
_KNOWN = "known_day"


@dataclass(frozen=True)
class PastPartition(Partition):
    """A partition whose rows are dated by when they became known.

    Its `ledger`, from which peer use comes, holds the bills as first issued.
    """

    @cached_property
    def _has_late_bills(self) -> bool:
        return bool((self.readings[_KNOWN] > days_of(self.readings["period_end"])).any())

    @cached_property
    def ledger(self) -> Ledger:
        # A bill keeps its row's `line`, by which `bills_known_on` finds the row again.
        rows = self.readings.assign(line=np.arange(len(self.readings)))
        if self._has_late_bills:
            rows = rows[is_first_issue(rows, rows[_KNOWN].to_numpy())]
        return ledger_of(rows)

    @property
    def bills_known_on(self) -> Array:
        return self.readings[_KNOWN].to_numpy()[self.ledger.bills["line"]]

    def ledger_at(self, ids: pd.Series, cutoff: Array) -> tuple[Ledger, pd.Series]:
        """A ledger with one "customer" for each id and cutoff, since an id may come twice."""
        customer, customer_ids = pd.factorize(self.readings["customer_id"])
        by_customer = np.argsort(customer, kind="stable")
        wanted = customer_ids.get_indexer(ids)
        first = np.searchsorted(customer[by_customer], wanted, "left")
        last = np.searchsorted(customer[by_customer], wanted, "right")
        request, position = ranges(first, last - first)
        row = by_customer[position]
        is_known = self.readings[_KNOWN].to_numpy()[row] <= first_day_of(cutoff)[request]

        names = pd.Series(np.arange(len(ids)), ids.index).astype("str")
        known = self.readings.take(row[is_known]).reset_index(drop=True)
        return ledger_of(known.assign(customer_id=names.array.take(request[is_known]))), names


def as_known(versions: Partition, delivered_on: DeliveryDays | None = None) -> PastPartition:
    """Date the rows of every delivery, the replaced ones too, by when they became known."""
    delivered_on = delivered_on or {}
    readings = _with_cancelled_bills_restored(versions.readings)
    # Of two outcomes reported at once, the graver stands, as it does among the labels.
    visits = versions.inspections.sort_values("outcome", ascending=False)
    is_label = visits["outcome"].isin(LABELLED_OUTCOMES)
    return PastPartition(
        readings.assign(**{_KNOWN: known_days(readings, delivered_on)}),
        _records_as_known(versions.customers, delivered_on),
        _as_first_reported(visits, ["customer_id", "inspected_on"], is_label, delivered_on),
        _as_first_reported(
            versions.events, ["customer_id", "occurred_on", "kind"], True, delivered_on
        ),
    )


def as_first_issued(readings: pd.DataFrame) -> pd.DataFrame:
    """The readings without the corrections, credits and reissues that came later."""
    readings = _with_cancelled_bills_restored(readings)
    return readings[is_first_issue(readings, known_days(readings, {}))]


def _as_first_reported(
    rows: pd.DataFrame, key: list[str], counts: pd.Series | bool, delivered_on: DeliveryDays
) -> pd.DataFrame:
    """The first version of each visit or event that `counts`, dated when it became known.

    `key` is the customer, the date, and whatever else tells rows apart.
    """
    dated_by, stated = key[1], _stated_days(rows)
    rows = rows.assign(delivery=numbers(rows, "delivery", 0))
    is_replacement = rows["delivery"] > rows.groupby(key)["delivery"].transform("min")
    known = np.maximum(stated, days_of(rows[dated_by]))
    delivered = _day_after_delivery(rows, delivered_on) - 1
    known = np.where(is_replacement & (stated == NO_DAY), np.maximum(known, delivered), known)
    rows = rows.assign(**{_KNOWN: known, "counts": counts})
    rows = rows[rows.pop("counts")].sort_values([_KNOWN, "delivery"], kind="stable")
    rows = rows.drop_duplicates(key, ignore_index=True)
    return rows.assign(**{dated_by: dates_of(rows.pop(_KNOWN).to_numpy())})


def _records_as_known(rows: pd.DataFrame, delivered_on: DeliveryDays) -> pd.DataFrame:
    """Every version of each record, with `valid_from` moved to when it was known to hold."""
    rows = rows.reset_index(drop=True)
    is_first = flags(rows, IS_OF_FIRST_DAY, default=True)
    if rows["customer_id"].is_unique and "known_on" not in rows and is_first.all():
        return rows.drop(columns=[FILE_COLUMNS, IS_OF_FIRST_DAY], errors="ignore")
    content = [name for name in rows if name not in (*BOOKKEEPING, FILE_COLUMNS, IS_OF_FIRST_DAY)]
    versions = pd.DataFrame(
        {
            "customer": pd.factorize(rows["customer_id"])[0],
            "valid": _stated_days(rows, "valid_from"),
            "stated": _stated_days(rows),
            "delivery": numbers(rows, "delivery", 0),
            "is_first": is_first,
            "content": pd.util.hash_pandas_object(rows[content], index=False).to_numpy(),
        }
    )
    versions["since"] = _held_since(versions, _day_after_delivery(rows, delivered_on))
    rows = rows.assign(valid_from=dates_of(versions["since"].to_numpy()))
    versions = versions.sort_values(["customer", "since", "delivery", "valid", "content"])

    def not_backdated(some: pd.DataFrame) -> pd.DataFrame:
        """A version that is backdated to before one already known never comes into force."""
        own = versions[versions.index.isin(some.index)]
        since_undated = [own["customer"], (own["valid"] == NO_DAY).cumsum()]
        return own[own["valid"] == own["valid"].groupby(since_undated).cummax()]

    return whole_records(rows, "customer_id", not_backdated)


def _held_since(versions: pd.DataFrame, after_delivery: Array) -> Array:
    def lowest(column: str, *keys: str) -> pd.Series:
        return versions.groupby(["customer", *keys])[column].transform("min")

    # An undated record replaces every earlier one; a dated one, that of the same date.
    is_undated = versions["valid"] == NO_DAY
    first_delivery = lowest("delivery").where(is_undated, lowest("delivery", "valid"))
    is_late = (versions["delivery"] > first_delivery) | (is_undated & ~versions["is_first"])
    is_dated_anew = (versions["stated"] != NO_DAY) & (
        versions["delivery"] == lowest("delivery", "valid", "stated")
    )
    known = np.where(is_dated_anew, versions["stated"] + 1, NO_DAY)
    known = np.where(is_late & ~is_dated_anew, after_delivery, known)
    return np.maximum(known, np.maximum(versions["valid"], versions["stated"]))


def _stated_days(rows: pd.DataFrame, column: str = "known_on") -> Array:
    return days_of(rows[column]) if column in rows else np.full(len(rows), NO_DAY)


def start_days(readings: pd.DataFrame) -> Array:
    """The first day that each row is sure to cover: its start, or the day before its read."""
    start, last = _stated_days(readings, "period_start"), days_of(readings["period_end"]) - 1
    return np.where(start == NO_DAY, last, np.minimum(start, last))


def _day_after_delivery(rows: pd.DataFrame, delivered_on: DeliveryDays) -> Array:
    """The day after each row was stored: a cutoff is the start of a day."""
    delivery = pd.Series(numbers(rows, "delivery", 0))
    return delivery.map(dict(delivered_on)).fillna(_NEVER).to_numpy(np.int64) + 1


def known_days(readings: pd.DataFrame, delivered_on: DeliveryDays) -> Array:
    """The day from which each row of readings was known."""
    meter, read = meter_numbers(readings), days_of(readings["period_end"])
    stated, delivery = _stated_days(readings), numbers(readings, "delivery", 0)
    slot = meter * _DAYS_A_METER + read
    known = np.maximum(stated, read)

    is_correction = _overlaps_an_earlier_delivery(readings, meter, read, delivery)
    is_correction |= _cancels_or_rebills(slot, numbers(readings, "kwh"), delivery)
    # A bill that was amended in place keeps its invoice date, which then says nothing.
    is_dated_anew = (stated > read) & (delivery == _lowest_by(delivery, slot, stated))
    is_undated = is_correction & ~is_dated_anew
    known = np.where(
        is_undated, np.maximum(known, _day_after_delivery(readings, delivered_on)), known
    )
    is_reissue = is_dated_anew & (is_correction | (known > _lowest_by(known, slot)))
    return known + is_reissue


def _with_cancelled_bills_restored(readings: pd.DataFrame) -> pd.DataFrame:
    """The readings, plus each bill that came already cancelled as it first stood."""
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
    # In minutes, since the rest of a smart meter's day does not correct its start.
    opens = (meter * _DAYS_A_METER + start_days(readings)) * MINUTES_A_DAY
    opens += numbers(readings, "first_minute", 0).astype(np.int64)
    closes = (meter * _DAYS_A_METER + read - 1) * MINUTES_A_DAY
    closes += numbers(readings, "end_minute", MINUTES_A_DAY).astype(np.int64)
    order = np.argsort(opens, kind="stable")
    opens, closes, delivery = opens[order], closes[order], delivery[order]

    # Most bills touch no other, and need no closer look.
    touches_last = opens[1:] < np.maximum.accumulate(closes)[:-1]
    touches_any = np.zeros(len(order), bool)
    touches_any[1:] = touches_last
    touches_any[:-1] |= touches_last
    order, opens, closes, delivery = (a[touches_any] for a in (order, opens, closes, delivery))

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

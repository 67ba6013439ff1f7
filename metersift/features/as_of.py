"""The tables as they were known at the time, for training and backtests.

After a visit, a utility reissues a thief's bills and amends the record. An example that saw those
would teach the model to find thieves who have already been caught.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from metersift.common.arrays import NO_DAY, Array, dates_of, days_of, first_day_of, numbers, ranges
from metersift.consumption.bills import Ledger, ledger_of
from metersift.features.known_bills import (
    DeliveryDays,
    day_after_delivery,
    is_first_issue,
    known_days,
    stated_days,
    with_cancelled_bills_restored,
)
from metersift.features.partition import Partition
from metersift.tables import BOOKKEEPING, LABELLED_OUTCOMES

_KNOWN = "known_day"


@dataclass(frozen=True)
class PastPartition(Partition):
    """Each row is dated by when it became known. Peers go by their bills as first issued."""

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
        """One customer may be asked for at two cutoffs, so each request gets its own bills."""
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
    """`versions` holds every delivery's rows, the replaced ones too."""
    delivered_on = delivered_on or {}
    readings = with_cancelled_bills_restored(versions.readings)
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
    readings = with_cancelled_bills_restored(readings)
    return readings[is_first_issue(readings, known_days(readings, {}))]


def _as_first_reported(
    rows: pd.DataFrame, key: list[str], counts: pd.Series | bool, delivered_on: DeliveryDays
) -> pd.DataFrame:
    """The first version of each visit or event that `counts`, dated when it became known.

    `key` is the customer, the date, and whatever else tells rows apart.
    """
    dated_by, stated = key[1], stated_days(rows)
    rows = rows.assign(delivery=numbers(rows, "delivery", 0))
    is_replacement = rows["delivery"] > rows.groupby(key)["delivery"].transform("min")
    known = np.maximum(stated, days_of(rows[dated_by]))
    delivered = day_after_delivery(rows, delivered_on) - 1
    known = np.where(is_replacement & (stated == NO_DAY), np.maximum(known, delivered), known)
    rows = rows.assign(**{_KNOWN: known, "counts": counts})
    rows = rows[rows.pop("counts")].sort_values([_KNOWN, "delivery"], kind="stable")
    rows = rows.drop_duplicates(key, ignore_index=True)
    return rows.assign(**{dated_by: dates_of(rows.pop(_KNOWN).to_numpy())})


def _records_as_known(rows: pd.DataFrame, delivered_on: DeliveryDays) -> pd.DataFrame:
    """Every version of each record, with `valid_from` moved to when it was known to hold."""
    if rows["customer_id"].is_unique and "known_on" not in rows:
        return rows
    content = [name for name in rows.columns if name not in BOOKKEEPING]
    versions = pd.DataFrame(
        {
            "customer": pd.factorize(rows["customer_id"])[0],
            "valid": stated_days(rows, "valid_from"),
            "stated": stated_days(rows),
            "delivery": numbers(rows, "delivery", 0),
            "content": pd.util.hash_pandas_object(rows[content], index=False).to_numpy(),
        }
    )
    versions["since"] = _held_since(versions, day_after_delivery(rows, delivered_on))
    versions = versions.sort_values(["customer", "since", "delivery", "valid", "content"])

    # A version that is backdated to before one already known never comes into force.
    is_undated = versions["valid"] == NO_DAY
    since_undated = [versions["customer"], is_undated.cumsum()]
    versions = versions[versions["valid"] == versions["valid"].groupby(since_undated).cummax()]
    kept = rows.take(versions.index).reset_index(drop=True)
    return kept.assign(valid_from=dates_of(versions["since"].to_numpy()))


def _held_since(versions: pd.DataFrame, after_delivery: Array) -> Array:
    def lowest(column: str, *keys: str) -> pd.Series:
        return versions.groupby(["customer", *keys])[column].transform("min")

    # An undated record replaces every earlier one; a dated one, that of the same date.
    is_undated = versions["valid"] == NO_DAY
    first_delivery = lowest("delivery").where(is_undated, lowest("delivery", "valid"))
    is_replacement = versions["delivery"] > first_delivery
    is_dated_anew = (versions["stated"] != NO_DAY) & (
        versions["delivery"] == lowest("delivery", "valid", "stated")
    )
    known = np.where(is_dated_anew, versions["stated"] + 1, NO_DAY)
    known = np.where(is_replacement & ~is_dated_anew, after_delivery, known)
    return np.maximum(known, np.maximum(versions["valid"], versions["stated"]))

"""A delivery's bills by the month that they were read in, for later deliveries to be judged by."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from metersift.common.arrays import NO_DAY, Array, days_of, month_of
from metersift.common.months import DAYS_A_MONTH, Month
from metersift.consumption.bills import Ledger
from metersift.store.deliveries import MonthSummary


def month_summaries(
    ledger: Ledger, rows: pd.DataFrame, earlier: pd.DataFrame, zone_of: pd.Series
) -> dict[str, MonthSummary]:
    """Of the ledger's new bills, which came from `rows`. `zone_of` is indexed by id."""
    bills = ledger.bills
    is_new = ((bills["line"] > 0) & ~bills["is_export"]).to_numpy()
    start, end, kwh, customer = (
        bills[name].to_numpy()[is_new] for name in ("start", "end", "kwh", "customer")
    )
    month, months = pd.factorize(month_of(end - 1))
    is_measured = (start != NO_DAY) & (end > start) & (kwh >= 0)
    is_used = is_measured & (kwh > 0)
    log_use = np.log(kwh / np.maximum(end - start, 1), where=is_used, out=np.zeros(len(kwh)))
    measured, used, total = (np.bincount(month, each) for each in (is_measured, is_used, log_use))

    # A smart meter's days add up to one bill a month.
    weight = np.where(end - start == 1, 1 / DAYS_A_MONTH, 1)
    again: list[Counter[str]] = [Counter() for _ in months]
    for holders, positions in _delivered_before(_read_keys(customer, end), earlier, ledger):
        for at, count in enumerate(np.bincount(month[positions], weight[positions])):
            again[at][holders] = round(count)
        weight[positions] = 0

    zone, zones = pd.factorize(zone_of.reindex(ledger.customer_ids))
    # A row a month and a column a zone, after a first column for those with no zone.
    shape = (len(months), len(zones) + 1)
    cell = month * shape[1] + zone[customer] + 1
    by_zone = np.bincount(cell, weight, shape[0] * shape[1]).reshape(shape)

    summaries = {
        str(Month(index)): MonthSummary(
            bills=round(by_zone[at].sum()),
            measured=measured[at],
            zeros=measured[at] - used[at],
            log_use=total[at],
            zones=+Counter(dict(zip(zones, map(round, by_zone[at, 1:]), strict=True))),
            again=+again[at],
        )
        for at, index in enumerate(months)
    }
    # Months that hold only credits are listed too: the store finds deliveries by their months.
    every_month = np.unique(month_of(days_of(rows["period_end"].drop_duplicates()) - 1))
    return {str(Month(index)): MonthSummary() for index in every_month} | summaries


def _read_keys(customer: Array, day: Array) -> pd.Index:
    return pd.Index(customer * 2**20 + day)


def _delivered_before(
    keys: pd.Index, earlier: pd.DataFrame, ledger: Ledger
) -> Iterator[tuple[str, Array]]:
    """The positions of the reads that earlier deliveries have too, by those deliveries' numbers."""
    customer = ledger.customer_ids.get_indexer(earlier["customer_id"])
    earlier_keys = _read_keys(customer, days_of(earlier["period_end"]))
    positions = np.flatnonzero(keys.isin(earlier_keys))
    if not len(positions):
        return
    held_by = pd.DataFrame(
        {
            str(number): keys[positions].isin(earlier_keys[own])
            for number, own in earlier.groupby("delivery").indices.items()
        }
    )
    for alike in held_by.groupby(list(held_by.columns)).indices.values():
        holders = held_by.columns[held_by.iloc[alike[0]]]
        yield " ".join(holders), positions[alike]

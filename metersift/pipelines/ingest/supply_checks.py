"""New supply, set against the bills below each asset and against its nameplate."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd

from metersift.common.arrays import days_of, month_of, numbers, ratio, texts
from metersift.common.months import Month
from metersift.consumption.bills import ledger_of
from metersift.consumption.monthly import monthly_series
from metersift.findings import Finding
from metersift.quality.physics import supply_findings, use_below
from metersift.store.dataset import Dataset
from metersift.store.deliveries import Delivery, months_read, of_table, read_between
from metersift.store.parts import bucket_ranges
from metersift.tables import Table

# Enough for two reads of a register, on the longest usual cycle.
_MONTHS_COMPARED = 4


def implausible_supply(new: Delivery, dataset: Dataset, partition_rows: int) -> Iterator[Finding]:
    """Judges each asset by its latest month. `dataset` holds the `new` delivery too."""
    last = max(months_read([new], "supply"))
    known = [each for each in _recent(dataset, "supply", last) if each.number <= new.number]
    rows = Dataset(known).rows("supply").rename(columns={"asset_id": "customer_id"})
    own = rows[rows["delivery"] == new.number].sort_values("period_end")
    # An asset's earlier reads are needed, but what follows the new ones is not in question.
    rows = rows[
        rows["period_end"]
        <= rows["customer_id"].map(own.groupby("customer_id")["period_end"].max())
    ]
    supplied = _daily_use(monthly_series(ledger_of(rows)).groupby("customer_id").tail(1))
    share = ratio(numbers(own, "unmetered_kwh"), numbers(own, "kwh"))
    unmetered_share = pd.Series(share, own["customer_id"])
    lights = supplied * unmetered_share.groupby(level=0).last().reindex(supplied.index).fillna(0)

    assets = (
        dataset.in_force("network").drop_duplicates("asset_id", keep="last").set_index("asset_id")
    )
    billed = _billed_below(dataset, last, texts(assets, "parent_id"), partition_rows)
    rated_kva = pd.Series(numbers(assets, "rated_kva"), assets.index)
    return supply_findings(supplied, billed + lights, rated_kva)


def _billed_below(dataset: Dataset, last: Month, parents: pd.Series, rows_a_part: int) -> pd.Series:
    readings, sums = _recent(dataset, "readings", last), pd.Series(dtype=float)
    parts = math.ceil(sum(each.rows_stored for each in readings) / rows_a_part)
    for buckets in bucket_ranges(parts) if readings and dataset.has("customers") else ():
        bills = Dataset(readings).readings(buckets)
        is_recent = abs(month_of(days_of(bills["period_end"])) - last) <= _MONTHS_COMPARED
        use = _daily_use(monthly_series(ledger_of(bills[is_recent].reset_index(drop=True))))
        sums = sums.add(use_below(use, dataset.customers(buckets), parents), fill_value=0)
    return sums


def _recent(dataset: Dataset, table: Table, last: Month) -> Sequence[Delivery]:
    return read_between(of_table(dataset.deliveries, table), last.shifted(-_MONTHS_COMPARED), last)


def _daily_use(series: pd.DataFrame) -> pd.Series:
    sums = series.groupby("customer_id")[["kwh", "days_covered"]].sum()
    return sums["kwh"] / sums["days_covered"]

"""Finishing a staged delivery one part at a time, against the deliveries known before it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from metersift.common.months import Month
from metersift.consumption.periods import has_inclusive_ends
from metersift.quality.evidence import Evidence, bill_evidence, customer_evidence, id_evidence
from metersift.store.dataset import Dataset, records_in_force
from metersift.store.deliveries import CARRIED, Delivery, of_table
from metersift.store.parts import Spool, as_arrow, as_frame, write_part

# A new read may continue a register that was last read this long ago.
_CHAIN_MONTHS = 13
_MOST_PARTS = 512
_SAMPLE_ROWS = 10_000


def _id_source(known: Sequence[Delivery]) -> list[Delivery]:
    """What new ids are compared with: the customers, or failing those the latest readings."""
    return (of_table(known, "customers") or of_table(known, "readings"))[-1:]


def part_count(rows: int, known: Sequence[Delivery], partition_rows: int) -> int:
    """Enough parts that neither their rows nor the ids that they are compared with fill memory."""
    compared = sum(each.rows_stored + each.rows_carried for each in _id_source(known))
    return min(math.ceil(max(rows, compared) / partition_rows), _MOST_PARTS)


@dataclass(frozen=True)
class PartFinisher:
    delivery: Delivery
    spool: Spool
    known: Dataset
    partition_rows: int

    def __call__(self, part: int) -> Evidence:
        """Write one part in its final form, and gather its evidence while it is in memory."""
        table, buckets = self.spool.take(part), self.spool.ranges[part]
        if "period_start" in table.column_names:
            # Only the export as a whole can say this for a customer who has a single bill in it.
            is_inclusive = has_inclusive_ends(
                as_frame(table.slice(0, _SAMPLE_ROWS)).rename(columns={"asset_id": "customer_id"})
            )
            table = table.append_column("is_end_inclusive", pa.repeat(is_inclusive, len(table)))
        write_part(self.delivery.folder, part, table)
        rows = as_frame(table).assign(delivery=self.delivery.number)
        if "customer_id" not in rows:
            return Evidence()
        customers = self.known.customers(buckets)
        evidence = self._ids(rows, customers, buckets)
        if self.delivery.table == "customers":
            evidence.counts["carried"] = self._carry(rows, customers, part)
            evidence.add(customer_evidence(rows))
        if self.delivery.table == "readings" and len(rows):
            for own, earlier in self._with_earlier_rows(rows, buckets):
                evidence.add(bill_evidence(own, earlier, customers))
        return evidence

    def _ids(self, rows: pd.DataFrame, customers: pd.DataFrame, buckets: range) -> Evidence:
        is_customers = self.delivery.table == "customers"
        if self.known.has("customers"):
            return id_evidence(rows, customers["customer_id"], expects_new_ids=is_customers)
        if not self.known.has("readings"):
            return Evidence()
        billed = Dataset(_id_source(self.known.deliveries)).readings(buckets, ["customer_id"])
        # Without a customers table a new id is no fault: it may be on another reading cycle.
        evidence = id_evidence(rows, billed["customer_id"], expects_new_ids=True)
        evidence.counts["strangers"] *= is_customers
        return evidence

    def _carry(self, rows: pd.DataFrame, customers: pd.DataFrame, part: int) -> int:
        """Copy the earlier records still in force, so that readers need not go further back."""
        if not self.known.has("customers"):
            return 0
        in_force = records_in_force(pd.concat([customers, rows], ignore_index=True))
        carried = in_force.loc[in_force["delivery"] < self.delivery.number, customers.columns]
        write_part(self.delivery.folder / CARRIED, part, as_arrow(carried.sort_values("bucket")))
        return len(carried)

    def _with_earlier_rows(
        self, rows: pd.DataFrame, buckets: range
    ) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """The rows in lots, each with the stored rows that it may continue or correct."""
        read_on = rows["period_end"].agg(["min", "max"]) - pd.Timedelta(days=1)
        first, last = map(Month.of, read_on)
        is_chained = "register_end" in rows or "period_start" not in rows
        nearby = self.known.read_between(first.shifted(-_CHAIN_MONTHS * is_chained), last)
        for lot in nearby.bucket_ranges(self.partition_rows):
            shared = range(max(lot.start, buckets.start), min(lot.stop, buckets.stop))
            own = rows.iloc[slice(*rows["bucket"].searchsorted([shared.start, shared.stop]))]
            if len(own):
                yield own, nearby.readings(shared)

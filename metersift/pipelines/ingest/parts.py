"""Finishing a staged delivery one part at a time, against the deliveries known before it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from metersift.common.arrays import Array, texts
from metersift.common.months import Month
from metersift.consumption.periods import has_inclusive_ends
from metersift.quality.bills import bill_evidence
from metersift.quality.evidence import SHEET, Evidence
from metersift.quality.ids import conflicting_customers, id_evidence, identifier_columns
from metersift.quality.network import repeated_assets, unknown_subjects
from metersift.quality.physics import COORDINATES, date_findings, points_of, territory_findings
from metersift.store.dataset import Dataset
from metersift.store.deliveries import CARRIED, Delivery, months_read, of_table, read_between
from metersift.store.parts import Spool, as_arrow, as_frame, bucket_ranges, write_part
from metersift.tables import DECLARATIONS, Declaration, Table

# A new read may continue a register that was last read this long ago.
_CHAIN_MONTHS = 13
_MOST_PARTS = 512
_SAMPLE_ROWS = 10_000


def register_of(table: Table) -> Table:
    """The table that lists this one's ids, which is the first to be declared with them."""
    id_column = DECLARATIONS[table].id_column
    return next(name for name, each in DECLARATIONS.items() if each.id_column == id_column)


def _id_source(table: Table, known: Sequence[Delivery]) -> list[Delivery]:
    """What new ids are compared with: their register, or failing that the latest metered rows."""
    register = register_of(table)
    metered = [
        each
        for each in known
        if DECLARATIONS[each.table].is_metered and register_of(each.table) == register
    ]
    return (of_table(known, register) or metered)[-1:]


def part_count(rows: int, table: Table, known: Sequence[Delivery], partition_rows: int) -> int:
    """Enough parts that neither their rows nor the ids that they are compared with fill memory."""
    compared = sum(each.rows_stored + each.rows_carried for each in _id_source(table, known))
    return min(math.ceil(max(rows, compared) / partition_rows), _MOST_PARTS)


def zones_of(customers: pd.DataFrame) -> pd.Series:
    """By id, the zone in each customer's latest record."""
    zones = texts(customers, "zone").str.lower().set_axis(customers["customer_id"])
    return zones[~zones.index.duplicated(keep="last")]


@dataclass(frozen=True)
class PartFinisher:
    delivery: Delivery
    spool: Spool
    known: Dataset
    partition_rows: int

    @property
    def _table(self) -> Declaration:
        return DECLARATIONS[self.delivery.table]

    def __call__(self, part: int) -> Evidence:
        """Write one part in its final form, and gather its evidence while it is in memory."""
        staged, buckets = self._with_end_convention(self.spool.take(part)), self.spool.ranges[part]
        write_part(self.delivery.folder, part, staged.drop_columns(SHEET))
        rows = as_frame(staged).assign(delivery=self.delivery.number)
        listed = self._listed(buckets)
        evidence = self._ids(rows, listed, buckets)
        if self._table.name == "customers":
            evidence.counts["carried"] = self._carry(rows, part)
            evidence.findings += conflicting_customers(rows)
            if part == 0:  # A part is a random sample of the customers.
                evidence.findings += identifier_columns(rows)
        if self._table.name == "network":
            evidence.findings += repeated_assets(rows)
        may_name_assets = "asset_id" in self._table.subjects[1:] and "asset_id" in rows
        if may_name_assets and self.known.has("network") and rows["asset_id"].notna().any():
            evidence.findings += unknown_subjects(rows, self.known.rows("network")["asset_id"])
        if "latitude" in rows:
            evidence.findings += territory_findings(rows, self._territory())
        if self._table.is_of_happenings and (billed := list(months_read(self.known.deliveries))):
            evidence.findings += date_findings(rows, self._table.day_column, billed)
        if self._table.is_metered and len(rows):
            zones = zones_of(listed) if "zone" in listed else pd.Series(dtype="str")
            for own, earlier in self._with_earlier_rows(rows, buckets):
                evidence.add(bill_evidence(own, earlier, self._table.id_column, zones))
        return evidence

    def _with_end_convention(self, staged: pa.Table) -> pa.Table:
        """Only the export as a whole can tell it for a meter that has a single bill in it."""
        if "period_start" not in staged.column_names:
            return staged
        sample = as_frame(staged.slice(0, _SAMPLE_ROWS))
        is_inclusive = has_inclusive_ends(sample.assign(customer_id=sample[self._table.id_column]))
        return staged.append_column("is_end_inclusive", pa.repeat(is_inclusive, len(staged)))

    def _territory(self) -> Array:
        """A sample of the points in the largest delivery that has any: one of its parts."""
        placed = [each for each in self.known.deliveries if "latitude" in each.columns]
        if not placed:
            return np.empty((0, 2))
        largest = max(placed, key=lambda each: each.rows_stored)
        sample = bucket_ranges(largest.parts)[0]
        return points_of(Dataset([largest]).rows_as_stored(largest.table, sample, COORDINATES))

    def _listed(self, buckets: range) -> pd.DataFrame:
        register = register_of(self._table.name)
        if register == "customers":
            return self.known.customers(buckets)
        return self.known.in_force(register, buckets)

    def _ids(self, rows: pd.DataFrame, listed: pd.DataFrame, buckets: range) -> Evidence:
        table, id_column = self._table.name, self._table.id_column
        register = register_of(table)
        if self.known.has(register):
            # Unknown assets are named with the network's other checks.
            names_unknown = register == "customers" and table != register
            return id_evidence(rows, listed[id_column], names_unknown)
        if not (metered := _id_source(table, self.known.deliveries)):
            return Evidence()
        billed = Dataset(metered).rows(metered[0].table, buckets, [id_column])
        evidence = id_evidence(rows, billed[id_column], names_unknown=False)
        if table != register:
            # With no register a new id is no fault: it may be on another reading cycle.
            evidence.counts["unknown"] = 0
        return evidence

    def _carry(self, rows: pd.DataFrame, part: int) -> int:
        """Copy the earlier records still in force, so that readers need not go further back."""
        if not self.known.has("customers"):
            return 0
        carried = self.known.rows_to_carry(
            self.delivery, rows.drop(columns=SHEET), self.spool.ranges[part]
        )
        write_part(self.delivery.folder / CARRIED, part, as_arrow(carried.sort_values("bucket")))
        return len(carried)

    def _with_earlier_rows(
        self, rows: pd.DataFrame, buckets: range
    ) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """The rows in lots, each with the stored rows that it may continue or correct."""
        last_days = rows["period_end"] - pd.Timedelta(days=1)
        first, last = Month.of(last_days.min()), Month.of(last_days.max())
        if "register_end" in rows or "period_start" not in rows:
            first = first.shifted(-_CHAIN_MONTHS)
        nearby = read_between(of_table(self.known.deliveries, self._table.name), first, last)
        lots = math.ceil(sum(each.rows_stored for each in nearby) / self.partition_rows)
        for lot in bucket_ranges(lots):
            shared = range(max(lot.start, buckets.start), min(lot.stop, buckets.stop))
            start, stop = rows["bucket"].searchsorted([shared.start, shared.stop])
            if start < stop:
                own, stored = rows.iloc[start:stop], Dataset(nearby).rows(self._table.name, shared)
                yield own, _within_reach_of(own, stored, self._table.id_column)


def _within_reach_of(rows: pd.DataFrame, stored: pd.DataFrame, id_column: str) -> pd.DataFrame:
    """One delivery may hold ten years, and a late bill is no reason to reconcile them all again."""
    begins = rows.filter(["period_start", "period_end"]).min(axis="columns")
    oldest = begins.groupby(rows[id_column]).min() - pd.DateOffset(months=_CHAIN_MONTHS)
    recent = stored[stored["period_end"] >= oldest.min()]
    return recent[recent["period_end"] >= oldest.reindex(recent[id_column]).to_numpy()]

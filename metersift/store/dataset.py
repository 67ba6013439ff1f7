"""The tables as a fixed list of deliveries gives them, a range of buckets at a time."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd
import pyarrow as pa

from metersift.common.months import Month
from metersift.store.deliveries import CARRIED, Delivery, of_table
from metersift.store.files import digest_of
from metersift.store.parts import BUCKETS, as_frame, bucket_ranges, read_parts
from metersift.tables import COLUMNS, DECLARATIONS, Table
from metersift.tables.records import records_in_force

_TYPES = {
    "text": pa.string(),
    "word": pa.string(),
    "date": pa.date32(),
    "number": pa.float64(),
    "flag": pa.bool_(),
}
ALL_BUCKETS = range(BUCKETS)
# Of several outcomes for one customer and day, the last of these stands.
_OUTCOME_ORDER = {"pending": 0, "no_access": 1, "clean": 2, "fault": 3, "fraud": 4}


@dataclass(frozen=True)
class Dataset:
    """`only` narrows the tables that are partitioned by customer to these ids."""

    deliveries: Sequence[Delivery]
    only: pa.Array | None = None

    @property
    def digest(self) -> str:
        return digest_of(*(delivery.id for delivery in self.deliveries))

    def has(self, table: Table) -> bool:
        return bool(of_table(self.deliveries, table))

    def of_customers(self, ids: Iterable[str]) -> "Dataset":
        return replace(self, only=pa.array(list(ids), pa.string()))

    def read_between(self, first: Month, last: Month) -> "Dataset":
        """Without the deliveries whose reads all fall outside these months."""
        return replace(
            self,
            deliveries=[
                each
                for each in self.deliveries
                if each.table != "readings"
                or (min(each.months) <= str(last) and max(each.months) >= str(first))
            ],
        )

    def bucket_ranges(self, partition_rows: int) -> list[range]:
        rows = sum(each.rows_stored for each in of_table(self.deliveries, "readings"))
        return bucket_ranges(math.ceil(rows / partition_rows))

    def rows(
        self, table: Table, buckets: range = ALL_BUCKETS, columns: list[str] | None = None
    ) -> pd.DataFrame:
        """Every delivery's rows, the replaced ones too, but for those that have no id."""
        rows = self.rows_as_stored(table, buckets, columns)
        ids = rows[DECLARATIONS[table].id_column]
        return rows[ids.notna()].reset_index(drop=True) if ids.hasnans else rows

    def rows_as_stored(
        self, table: Table, buckets: range = ALL_BUCKETS, columns: list[str] | None = None
    ) -> pd.DataFrame:
        """With the visits and tips that name an asset or a place, and no customer."""
        return self._stacked(table, of_table(self.deliveries, table), buckets, columns)

    def in_force(self, table: Table, buckets: range = ALL_BUCKETS) -> pd.DataFrame:
        """For each key, the row delivered last. Bills need more than that: see `ledger_of`."""
        rows = self.rows(table, buckets).sort_values("delivery", kind="stable")
        key = [name for name in DECLARATIONS[table].key if name in rows]
        return rows.drop_duplicates(key, keep="last", ignore_index=True)

    def readings(self, buckets: range, columns: list[str] | None = None) -> pd.DataFrame:
        return self.rows("readings", buckets, columns)

    def inspections(self, buckets: range) -> pd.DataFrame:
        """A row a customer and day: the one delivered last, unless its outcome is blank.

        Where that is not what the ledger holds, the ledger has delivered a later one.
        """
        return latest_outcomes(self.rows("inspections", buckets))

    def inspections_in_parts(self, partition_rows: int) -> Iterator[pd.DataFrame]:
        count = sum(each.rows_stored for each in of_table(self.deliveries, "inspections"))
        return map(self.inspections, bucket_ranges(math.ceil(count / partition_rows)))

    def customers(self, buckets: range) -> pd.DataFrame:
        """Reads back only to the newest delivery that carries all those before it."""
        deliveries = of_table(self.deliveries, "customers")
        ids = [each.id for each in deliveries]
        base = max((at for at, d in enumerate(deliveries) if d.carries == ids[:at]), default=0)
        carried = [
            part
            for each in deliveries[base : base + 1]
            if each.rows_carried and each.carries == ids[:base]
            for part in read_parts(each.folder / CARRIED, each.parts, buckets, only=self.only)
        ]
        return records_in_force(
            self._stacked("customers", deliveries[base:], buckets, None, carried)
        )

    def _stacked(
        self,
        table: Table,
        deliveries: Sequence[Delivery],
        buckets: range,
        columns: list[str] | None = None,
        carried: Sequence[pa.Table] = (),
    ) -> pd.DataFrame:
        pieces = [_least_schema(table).empty_table(), *carried]
        only = self.only if DECLARATIONS[table].id_column == "customer_id" else None
        for delivery in deliveries:
            number = pa.scalar(delivery.number, pa.int32())
            for part in read_parts(delivery.folder, delivery.parts, buckets, columns, only):
                pieces.append(part.append_column("delivery", pa.repeat(number, len(part))))
        return as_frame(pa.concat_tables(pieces, promote_options="permissive"))


def latest_outcomes(rows: pd.DataFrame) -> pd.DataFrame:
    details = [name for name in ("is_confirmed", "recovered_kwh") if name in rows]
    posted = ["known_on"] if "known_on" in rows else []
    visit = ["customer_id", "inspected_on"]
    rows = rows.assign(order=rows["outcome"].map(_OUTCOME_ORDER))
    rows = rows.sort_values([*visit, "delivery", *posted, "order", *details], na_position="first")
    rows = rows.drop_duplicates(visit, keep="last").drop(columns="order")
    return rows.dropna(subset="outcome", ignore_index=True)


def _least_schema(table: Table) -> pa.Schema:
    """The columns that a table's rows have even when there are none."""
    names = [group[0] for group in DECLARATIONS[table].required]
    fields = [(name, _TYPES[COLUMNS[table][name]]) for name in names]
    return pa.schema([*fields, ("delivery", pa.int32())])

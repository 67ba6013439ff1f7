"""The tables as a fixed list of deliveries gives them, a range of buckets at a time."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa

from metersift.common.months import Month
from metersift.store.deliveries import CARRIED, UNCHANGED, Delivery, months_read, of_table
from metersift.store.files import digest_of
from metersift.store.parts import BUCKETS, as_frame, bucket_ranges, read_parts
from metersift.tables import COLUMNS, DECLARATIONS, Table
from metersift.tables.records import (
    FILE_COLUMNS,
    IS_OF_FIRST_DAY,
    column_histories,
    not_replaced,
    records_in_force,
    whole_records,
)

_TYPES = {
    "text": pa.string(),
    "word": pa.string(),
    "date": pa.date32(),
    "number": pa.float64(),
    "flag": pa.bool_(),
}
ALL_BUCKETS = range(BUCKETS)
_ONE_DAY = timedelta(days=1)
# Of several outcomes for one customer and day, the last of these stands.
_OUTCOME_ORDER = {"pending": 0, "no_access": 1, "clean": 2, "fault": 3, "fraud": 4}


@dataclass(frozen=True)
class Dataset:
    """`only` narrows the tables that are partitioned by customer to these ids.

    `in_hand` are the numbers of further deliveries, whose rows the reader has from elsewhere.
    """

    deliveries: Sequence[Delivery]
    only: pa.Array | None = None
    in_hand: frozenset[int] = frozenset()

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

    def of_the_last_year(self) -> "Dataset":
        """Without the deliveries whose reads all came over a year before the latest."""
        last = max(months_read(self.deliveries), default=None)
        return self.read_between(last.shifted(-12), last) if last else self

    def bucket_ranges(self, partition_rows: int) -> list[range]:
        return bucket_ranges(math.ceil(self.row_count("readings") / partition_rows))

    def row_count(self, table: Table) -> int:
        own = of_table(self.deliveries, table)
        needless = (d.repeats.rows for d in own if d.repeats and not self._needs_unchanged(d))
        return sum(each.rows_stored for each in own) - sum(needless)

    def _needs_unchanged(self, delivery: Delivery) -> bool:
        """Whether the delivery repeats rows of one that is not here."""
        if not (repeats := delivery.repeats):
            return False
        here = self.in_hand | {each.number for each in self.deliveries}
        return not here.issuperset(repeats.deliveries)

    def rows(
        self, table: Table, buckets: range = ALL_BUCKETS, columns: list[str] | None = None
    ) -> pd.DataFrame:
        """Every delivery's rows, the replaced ones too, but for those that have no id."""
        rows = self.rows_as_stored(table, buckets, columns)
        if table == "customers" and columns is None and len(of_table(self.deliveries, table)) > 1:
            rows = self._with_their_files(table, rows)
        ids = rows[DECLARATIONS[table].id_column]
        return rows[ids.notna()].reset_index(drop=True) if ids.hasnans else rows

    def rows_as_stored(
        self, table: Table, buckets: range = ALL_BUCKETS, columns: list[str] | None = None
    ) -> pd.DataFrame:
        """With the visits and tips that name an asset or a place, and no customer."""
        return self._stacked(table, of_table(self.deliveries, table), buckets, columns)

    def in_force(self, table: Table, buckets: range = ALL_BUCKETS) -> pd.DataFrame:
        """For each key, the row delivered last. Bills need more than that: see `ledger_of`."""
        if table == "customers":
            return self.customers(buckets)
        rows = self.rows(table, buckets).sort_values("delivery", kind="stable")
        key = [name for name in DECLARATIONS[table].key if name in rows]
        if table == "network":
            rows = self._with_their_files(table, rows.reset_index(drop=True))
            return whole_records(
                rows, "asset_id", lambda own: own.drop_duplicates(key, keep="last")
            )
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
        """Each customer's whole record from each date on."""
        return records_in_force(self._with_their_files("customers", self._customer_rows(buckets)))

    def rows_to_carry(self, delivery: Delivery, own: pd.DataFrame, buckets: range) -> pd.DataFrame:
        """The customers' rows that still give a value once `delivery` has added its `own`."""
        earlier = self._customer_rows(buckets)
        both = Dataset([*self.deliveries, delivery])._with_their_files(
            "customers", pd.concat([earlier, own], ignore_index=True)
        )
        histories = column_histories(both, "customer_id", not_replaced)
        return earlier[earlier.index.isin(np.concatenate([kept for _, kept in histories]))]

    def _with_their_files(self, table: Table, rows: pd.DataFrame) -> pd.DataFrame:
        own = of_table(self.deliveries, table)
        # An export of each zone may be stored as several deliveries.
        first = [each.number for each in own if each.stored_at - own[0].stored_at < _ONE_DAY]
        file, columns = pd.factorize(pd.Index(["\n".join(sorted(each.columns)) for each in own]))
        position = pd.Index([each.number for each in own]).get_indexer(rows["delivery"])
        rows[FILE_COLUMNS] = pd.Categorical.from_codes(file[position], columns)
        rows[IS_OF_FIRST_DAY] = rows["delivery"].isin(first)
        return rows

    def _customer_rows(self, buckets: range) -> pd.DataFrame:
        """Reads back only to the newest delivery that carries all those before it."""
        deliveries = of_table(self.deliveries, "customers")
        ids = [each.id for each in deliveries]
        whole = [at for at, d in enumerate(deliveries) if d.carries_every_column]
        base = max((at for at in whole if deliveries[at].carries == ids[:at]), default=0)
        carried = [
            part
            for each in deliveries[base : base + 1]
            if each.rows_carried and each.carries == ids[:base]
            for part in read_parts(each.folder / CARRIED, each.parts, buckets, only=self.only)
        ]
        return self._stacked("customers", deliveries[base:], buckets, None, carried)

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
            read = partial(read_parts, delivery.folder, delivery.parts, buckets, columns, only)
            for part in chain(read(), read(UNCHANGED) if self._needs_unchanged(delivery) else ()):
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

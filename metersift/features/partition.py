"""The tables for some of the customers, with all that is in hand about them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import pandas as pd

from metersift.common.arrays import Array
from metersift.consumption.bills import Ledger, ledger_of
from metersift.features.customers import CustomerRecords


def no_events() -> pd.DataFrame:
    kinds = {"customer_id": "str", "occurred_on": "datetime64[s]", "kind": "str"}
    return pd.DataFrame(columns=list(kinds)).astype(kinds)


@dataclass(frozen=True)
class Partition:
    """Every row of some customers, as in force now. Training uses a `PastPartition` instead."""

    readings: pd.DataFrame
    customers: pd.DataFrame
    inspections: pd.DataFrame
    events: pd.DataFrame = field(default_factory=no_events)
    # By customer id, the totals of old bills that `readings` leaves out: see `compaction`.
    old_totals: pd.DataFrame | None = None

    @cached_property
    def ledger(self) -> Ledger:
        return ledger_of(self.readings)

    @cached_property
    def records(self) -> CustomerRecords:
        return CustomerRecords(self.customers)

    @property
    def bills_known_on(self) -> Array:
        """The day from which each bill of the ledger may be seen."""
        return self.ledger.bills["end"].to_numpy()

    def ledger_at(self, ids: pd.Series, cutoff: Array) -> tuple[Ledger, pd.Series]:
        """A ledger with the bills that each cutoff may see, and what each id is called in it."""
        return self.ledger, ids

    def without(self, names: Sequence[str]) -> Self:
        if not names:
            return self
        return replace(
            self,
            readings=self.readings.drop(columns=[*names], errors="ignore"),
            customers=self.customers.drop(columns=[*names], errors="ignore"),
        )

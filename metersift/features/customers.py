"""Customer records as they stood at a date."""

import numpy as np
import pandas as pd

from metersift.common.arrays import NO_DAY, Array, days_of, texts
from metersift.tables import BOOKKEEPING

# Shown to people, or used for routing and neighbourhood rates, but never learned from directly.
NOT_ATTRIBUTES = frozenset(
    {"customer_id", "valid_from", "is_active", "name", "address", "transformer"}
    | {"known_on", "latitude", "longitude", *BOOKKEEPING}
)


class CustomerRecords:
    """Every version of each customer's record. One without `valid_from` has always held."""

    def __init__(self, customers: pd.DataFrame) -> None:
        customer, self.ids = pd.factorize(texts(customers, "customer_id"))
        since = days_of(customers["valid_from"]) if "valid_from" in customers else NO_DAY
        keys = self._keys(customer, since)
        order = np.argsort(keys, kind="stable")
        self.rows = customers.iloc[order].reset_index(drop=True)
        self._sorted_keys = keys[order]
        self._customer = np.append(customer[order], -2)

    def positions(self, customer: Array, day: Array) -> Array:
        """The row in force for each position in `ids` on its day, or -1."""
        found = np.searchsorted(self._sorted_keys, self._keys(customer, day), side="right") - 1
        return np.where(self._customer[found] == customer, found, -1)

    def at(self, customer_ids: pd.Series, day: Array) -> pd.DataFrame:
        found = self.positions(self.ids.get_indexer(customer_ids), day)
        return self.rows.reindex(found).drop(columns="customer_id").set_axis(customer_ids.index)

    @staticmethod
    def _keys(customer: Array, day: Array | int) -> Array:
        return customer * (4 * -NO_DAY) + day


def category(frame: pd.DataFrame, column: str) -> pd.Series:
    """A text column for grouping: letter case does not matter, and missing is ''."""
    return texts(frame, column).str.lower().fillna("")

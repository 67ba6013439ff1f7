"""What earlier inspections say about a customer and the neighbourhood, up to a cutoff."""

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, days_of, month_of, numbers, warm_up
from metersift.features.columns import INSPECTIONS, NEIGHBOURHOOD
from metersift.features.customers import category
from metersift.tables import LABELLED_OUTCOMES

CELL_DEGREES = 0.005  # about 500 m
PRIOR_INSPECTIONS = 20
HALF_LIFE_MONTHS = 18
_MONTH_SLOTS = 4096
_NO_KEY = -2


def labelled(inspections: pd.DataFrame) -> pd.DataFrame:
    """The inspections whose outcome is a label."""
    return inspections[inspections["outcome"].isin(LABELLED_OUTCOMES)]


def places(customers: pd.DataFrame) -> pd.DataFrame:
    """The neighbourhoods that each customer belongs to, '' where unknown."""
    north, east = (
        np.floor(numbers(customers, name) / CELL_DEGREES) for name in ("latitude", "longitude")
    )
    cell = pd.Series(north * 1e6 + east, customers.index).astype("Int64").astype("str")
    return pd.DataFrame(
        {
            "zone": category(customers, "zone"),
            "transformer": category(customers, "transformer"),
            "area": cell.fillna(""),
        }
    )


class _Tally:
    """Sums of values by key, over the months before any cutoff."""

    def __init__(self, keys: pd.Series, month: Array, values: Array) -> None:
        key, self._keys = pd.factorize(keys)
        warm_up(self._keys)
        totals = pd.DataFrame(values).groupby(_slot(key, month)).sum()
        self._slots = totals.index.to_numpy(np.int64)
        slot_key, shifted_month = np.divmod(self._slots, _MONTH_SLOTS)
        running = totals.groupby(slot_key).cumsum().to_numpy(float)
        # Each of these ends in an extra row, at position -1, which stands for "nothing found".
        self._key = np.append(slot_key, _NO_KEY)
        self._month = np.append(shifted_month - _MONTH_SLOTS // 2, np.nan)
        self._running = np.vstack([running, np.zeros(values.shape[1])])

    def before(self, keys: pd.Series, cutoff: Array) -> tuple[Array, Array]:
        """The sums, and the last month that added to them (NaN if none did)."""
        key = self._keys.get_indexer(keys)
        row_before = np.searchsorted(self._slots, _slot(key, cutoff)) - 1
        row = np.where(self._key[row_before] == key, row_before, -1)
        return self._running[row], self._month[row]


def _slot(key: Array, month: Array) -> Array:
    """One number that sorts by key and then by month."""
    return key * _MONTH_SLOTS + month + _MONTH_SLOTS // 2


def _labelled_by_month(inspections: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
    visits = labelled(inspections)
    return visits, month_of(days_of(visits["inspected_on"]))


def own_inspection_columns(
    inspections: pd.DataFrame, customer_ids: pd.Series, cutoff: Array
) -> dict[str, Array]:
    visits, month = _labelled_by_month(inspections)
    outcomes = np.equal.outer(visits["outcome"].to_numpy(object), LABELLED_OUTCOMES).astype(float)
    counts, last_month = _Tally(visits["customer_id"], month, outcomes).before(customer_ids, cutoff)
    columns = {INSPECTIONS + name: counts[:, at] for at, name in enumerate(LABELLED_OUTCOMES)}
    return columns | {INSPECTIONS + "recency": np.nan_to_num(1 / (cutoff - last_month))}


class NeighbourhoodRates:
    """Past fraud rates by zone, transformer and map cell, with older inspections fading."""

    def __init__(self, placed_inspections: pd.DataFrame) -> None:
        visits, month = _labelled_by_month(placed_inspections)
        weight = 2 ** (month / HALF_LIFE_MONTHS)
        values = np.column_stack([weight * (visits["outcome"] == "fraud"), weight])
        self._everywhere = _Tally(pd.Series("", visits.index), month, values)
        self._by_place = {
            name: _Tally(visits[name], month, values) for name in ("zone", "transformer", "area")
        }

    def columns(self, customers: pd.DataFrame, cutoff: Array) -> dict[str, Array]:
        """Each place's rate as a multiple of the utility's, shrunk towards 1 where data is thin."""
        fading = 2 ** (-cutoff / HALF_LIFE_MONTHS)
        frauds, visits = self._everywhere.before(pd.Series("", customers.index), cutoff)[0].T
        usual_rate = (frauds * fading + 1) / (visits * fading + PRIOR_INSPECTIONS)
        columns = {}
        for name, place in places(customers).items():
            frauds, visits = self._by_place[name].before(place, cutoff)[0].T * fading
            lift = (frauds / usual_rate + PRIOR_INSPECTIONS) / (visits + PRIOR_INSPECTIONS)
            columns[f"{NEIGHBOURHOOD}{name}_lift"] = np.where(place == "", 1.0, lift)
        return columns

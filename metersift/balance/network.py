"""The assets, and which feeds which in each month.

Throughout the balance, a matrix has a row for each asset and a column for each month.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from metersift.common.arrays import (
    NO_DAY,
    Array,
    continues,
    days_of,
    first_day_of,
    month_of,
    numbers,
    texts,
    warm_up,
)
from metersift.common.errors import MetersiftError
from metersift.common.months import Month

NOWHERE = -1
_KM_A_DEGREE = 111.2
# A version counts for a month if it holds on this day of it.
_DECIDING_DAY = 15


class Arrays:
    """A dataclass of arrays with the same rows, which are indexed and joined together."""

    def __getitem__(self, where: Any) -> Self:
        return type(self)(*(values[where] for values in vars(self).values()))

    @classmethod
    def joined(cls, *parts: Self) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(each).values() for each in parts), strict=True)))


@dataclass(frozen=True)
class Network:
    """Every version of each asset up to the last month. An asset's number is its place in `ids`.

    `daily_load` is the whole network's supply a day in each month, relative to the first.
    """

    ids: pd.Index
    versions: pd.DataFrame
    months: range
    daily_load: Array

    @classmethod
    def of(cls, rows: pd.DataFrame, last: Month, history_months: int) -> Self:
        months = range(last + 1 - history_months, last + 1)
        versions = versions_by(rows, months)
        asset, ids = pd.factorize(texts(versions, "asset_id"), sort=True)
        warm_up(ids)
        parent = ids.get_indexer(texts(versions, "parent_id"))
        return cls(ids, versions.assign(asset=asset, parent=parent), months, np.ones(len(months)))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ids), len(self.months)

    @property
    def month_days(self) -> Array:
        return np.diff(first_day_of(np.arange(self.months.start, self.months.stop + 1)))

    def mean_load(self, start: Array, end: Array) -> Array:
        """`daily_load` over each run of days. Earlier days have the first month's."""
        starts = first_day_of(np.arange(self.months.start, self.months.stop + 1))
        extra = np.append(0, np.cumsum((self.daily_load - 1) * self.month_days))
        return 1 + (np.interp(end, starts, extra) - np.interp(start, starts, extra)) / (end - start)

    def latest(self) -> pd.DataFrame:
        """The newest version of each asset, by asset number."""
        newest = self.versions.drop_duplicates("asset", keep="last")
        return newest.sort_values("asset", ignore_index=True)

    def by_month(self, column: str) -> Array:
        """A numeric column's value for each asset and month."""
        asset, since_month = (self.versions[name].to_numpy() for name in ("asset", "since_month"))
        return numbers(self.versions, column)[version_by_month(asset, since_month, self.months)]

    def asset_of(self, records: pd.DataFrame) -> Array:
        """Each customer's transformer or, where that is missing or unknown, their feeder."""
        transformer = self.ids.get_indexer(texts(records, "transformer"))
        feeder = self.ids.get_indexer(texts(records, "feeder"))
        return np.where(transformer == NOWHERE, feeder, transformer)


class Tree:
    """Sums up the network, as it was wired in each month."""

    def __init__(self, network: Network) -> None:
        self.parent = network.by_month("parent").astype(np.int32)
        depth = _depths(self.parent, network)
        deepest_first = range(depth.max(initial=0), 0, -1)
        self._levels = [np.flatnonzero(depth == level) for level in deepest_first]

    def total(self, own: Array, stated: Array | None = None) -> Array:
        """Each asset's own value and all below it. A `stated` total that is not NaN replaces it."""

        def settled(total: Array) -> Array:
            return total if stated is None else np.where(np.isnan(stated), total, stated)

        total = own.astype(float)
        for cells in self._levels:
            total += self._passed_up(settled(total), cells)
        return settled(total)

    def below(self, values: Array, is_metered: Array) -> Array:
        """The sum of the values at the nearest metered assets below each asset."""
        total = np.zeros(values.shape)
        for cells in self._levels:
            total += self._passed_up(np.where(is_metered, values, total), cells)
        return total

    def nearest_at_or_above(self, is_marked: Array) -> Array:
        """The asset itself if it is marked, or else the nearest marked one that feeds it."""
        nearest = np.where(is_marked, np.arange(len(is_marked))[:, None], NOWHERE)
        for cells in reversed(self._levels):
            unmarked = cells[nearest.flat[cells] == NOWHERE]
            nearest.flat[unmarked] = nearest.flat[self._parent_cells(unmarked)]
        return nearest

    def has_above(self, is_marked: Array) -> Array:
        above = self.nearest_at_or_above(is_marked)[self.parent, np.arange(is_marked.shape[1])]
        return (self.parent != NOWHERE) & (above != NOWHERE)

    def moved_to_parents(self, values: Array) -> Array:
        return self._passed_up(values, np.flatnonzero(self.parent != NOWHERE))

    def _parent_cells(self, cells: Array) -> Array:
        months = self.parent.shape[1]
        return self.parent.flat[cells].astype(np.int64) * months + cells % months

    def _passed_up(self, values: Array, cells: Array) -> Array:
        sums = np.bincount(self._parent_cells(cells), values.ravel()[cells], values.size)
        return sums.reshape(values.shape)


def _depths(parent: Array, network: Network) -> Array:
    depth, ancestor = np.zeros(parent.shape, np.int32), parent
    month = np.arange(parent.shape[1])
    while (has_ancestor := ancestor != NOWHERE).any():
        depth += has_ancestor
        ancestor = np.where(has_ancestor, parent[ancestor, month], NOWHERE)
        for asset, column in np.argwhere(ancestor == np.arange(len(parent))[:, None])[:1]:
            raise MetersiftError(
                f"In {Month(network.months[column])}, {network.ids[asset]} feeds itself.",
                "Correct its parent_id or valid_from, and ingest the network again.",
            )
    return depth


def points_of(rows: pd.DataFrame) -> Array:
    """Points in space, in kilometres from the centre of the Earth."""
    latitude, longitude = np.radians([numbers(rows, "latitude"), numbers(rows, "longitude")])
    north, east = np.sin(latitude), np.cos(latitude)
    on_sphere = np.column_stack([north, east * np.cos(longitude), east * np.sin(longitude)])
    return np.degrees(on_sphere) * _KM_A_DEGREE


def versions_by(rows: pd.DataFrame, months: range) -> pd.DataFrame:
    """The versions that hold from before the months' end, oldest first, with `since_month`."""
    order = [name for name in ("valid_from", "known_on", "delivery") if name in rows]
    rows = rows.sort_values(order, na_position="first", kind="stable") if order else rows
    since = days_of(rows["valid_from"]) if "valid_from" in rows else np.full(len(rows), NO_DAY)
    first_day, end = first_day_of(np.array([months.start - 1, months.stop]))
    since_month = month_of(since.clip(first_day, end) - _DECIDING_DAY) + 1
    return rows.assign(since_month=since_month)[since < end].reset_index(drop=True)


def version_by_month(owner: Array, since_month: Array, months: range) -> Array:
    """The row that holds for each owner (numbered from 0) and month, given rows oldest first.

    The first version also stands for the months before it: the energy was used somewhere.
    """
    by_owner = np.argsort(owner, kind="stable")
    firsts = by_owner[~continues(owner[by_owner])]
    held = np.repeat(firsts[:, None], len(months), axis=1)
    if len(firsts) == len(owner):
        return held
    column = np.maximum(since_month - months.start, 0)
    rows = np.flatnonzero(column < len(months))
    np.maximum.at(held, (owner[rows], column[rows]), rows)
    return np.maximum.accumulate(held, axis=1)

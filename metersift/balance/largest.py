"""The few largest customers under each asset, whose bills can be recognised in a loss."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, continues

KEPT_AN_ASSET = 6


@dataclass(frozen=True)
class Customers:
    """Some customers, with the asset that each is filed under, their place and their net kWh."""

    ids: Array
    asset: Array
    place: Array
    kwh: Array

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(each).values() for each in parts), strict=True)))

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(*(values[rows] for values in vars(self).values()))

    @property
    def size(self) -> Array:
        return np.abs(self.kwh).sum(axis=1)

    def largest(self) -> Self:
        """Each asset's largest, in order. The id breaks a tie, so that partitioning cannot."""
        tie_breaker = pd.util.hash_array(self.ids, categorize=False)
        order = np.lexsort((tie_breaker, -self.size, self.asset))
        position = np.arange(len(order))
        first = np.maximum.accumulate(np.where(continues(self.asset[order]), 0, position))
        return self[order[position - first < KEPT_AN_ASSET]]


class LargestCustomers:
    """Takes customers a partition at a time, and holds no more than a few times what it keeps."""

    def __init__(self, assets: int, months: int) -> None:
        ids, asset, kwh = np.zeros(0, object), np.zeros(0, int), np.zeros((0, months), np.float32)
        self._parts = [Customers(ids, asset, np.zeros((0, 3)), kwh)]
        self._most_held = 2 * KEPT_AN_ASSET * assets

    def add(self, customers: Customers) -> None:
        self._parts.append(customers)
        if sum(len(each.ids) for each in self._parts) > self._most_held:
            self._parts = [self.kept()]

    def kept(self) -> Customers:
        return Customers.joined(self._parts).largest()

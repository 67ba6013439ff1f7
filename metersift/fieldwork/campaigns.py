"""A campaign: a named queue for some of the customers, beside the monthly one."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.common.errors import UsageError, did_you_mean, private
from metersift.features.customers import category
from metersift.features.signals import kind_names

SWEEP = "sweep"
# The only reasons for which a sweep passes a customer by.
SPARED_IN_A_SWEEP = ["do_not_visit", "order_closed", "in_other_queue"]
_NAME = re.compile(r"[^\W_]([\w .-]{0,58}[^\W_])?")
_ASSET_COLUMNS = ("transformer", "feeder")


@dataclass(frozen=True)
class Campaign:
    """`where` holds conditions as typed: 'tariff=B1'. A column named twice takes either value.

    Attributes:
        capacity: None for the monthly queue's, or for all the customers of a sweep.
        is_sweep: It visits every customer of one transformer, even those visited lately.
    """

    name: str
    where: tuple[str, ...] = ()
    capacity: int | None = None
    is_sweep: bool = False

    @classmethod
    def of(cls, name: str, where: Sequence[str] = (), capacity: int | None = None) -> "Campaign":
        """One whose only condition is one transformer is a sweep."""
        values = cls(name, tuple(where)).values_by_column
        is_sweep = list(values) == ["transformer"] and len(values["transformer"]) == 1
        return cls(name, tuple(where), capacity, is_sweep)

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise UsageError(
                f"'{self.name}' cannot name a campaign.",
                "Use up to 60 letters and digits, with hyphens or spaces between them.",
            )
        if self.capacity is not None and self.capacity < 1:
            raise UsageError(
                "A campaign's capacity is at least 1.", "Leave it empty for the usual."
            )
        if wrong := [each for each in self.where if not each.partition("=")[2].strip()]:
            raise UsageError(f"{private(wrong[0])} selects nothing.", "Write it as column=value.")

    @property
    def values_by_column(self) -> dict[str, set[str]]:
        values = defaultdict(set)
        for column, value in (each.split("=", 1) for each in self.where):
            values[kind_names([column]).item()].add(value.strip().lower())
        return dict(values)


@dataclass(frozen=True)
class Membership:
    """For each column that a campaign names, its values. Assets take in all that they feed."""

    values: Mapping[str, Collection[str]]
    assets: Sequence[Collection[str]] = ()
    is_sweep: bool = False

    @classmethod
    def of(
        cls, campaign: Campaign, columns: Collection[str], network: pd.DataFrame
    ) -> "Membership":
        kinds = set(network["kind"])
        values, assets = {}, []
        for column, wanted in campaign.values_by_column.items():
            if column in kinds:
                assets.append(_fed_by(wanted, network))
            elif column in columns:
                values[column] = wanted
            else:
                raise UsageError(
                    f"The customers have no column '{column}'.",
                    did_you_mean(column, {*columns, *kinds}),
                )
        return cls(values, assets, campaign.is_sweep)

    def holds(self, customers: pd.DataFrame) -> pd.Series:
        conditions = [category(customers, name).isin(self.values[name]) for name in self.values]
        for fed in self.assets:
            on_each = [category(customers, name).isin(fed) for name in _ASSET_COLUMNS]
            conditions.append(np.any(on_each, axis=0))
        return pd.Series(np.all(conditions, axis=0), customers.index, bool)


def _fed_by(assets: set[str], network: pd.DataFrame) -> set[str]:
    asset, parent = category(network, "asset_id"), category(network, "parent_id")
    fed = set(assets)
    while below := set(asset[parent.isin(fed - {""})]) - fed:
        fed |= below
    return fed

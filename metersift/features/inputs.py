"""One row of model inputs for each customer and cutoff. Training and scoring both come here.

Customers are handled a partition at a time, in two passes. The first gathers what they share
(peer use, neighbourhood outcomes); the second builds the rows against that context.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, days_of, first_day_of, month_of
from metersift.consumption.monthly import daily_averages
from metersift.features import columns
from metersift.features.customers import NOT_ATTRIBUTES, category
from metersift.features.history import (
    bills_known,
    event_columns,
    history_columns,
    history_totals,
    real_periods,
)
from metersift.features.inspections import NeighbourhoodRates, own_inspection_columns, places
from metersift.features.own import own_columns
from metersift.features.partition import Partition
from metersift.features.peers import PeerUse, add_totals, peer_totals
from metersift.features.signals import commonest_kinds, kind_names, signal_columns


@dataclass(frozen=True)
class InputSpec:
    """How a model's inputs are built.

    Attributes:
        window_months: The length of the monthly series.
        history_months: How far back bills count.
        exclude: Columns of the tables that the inputs must not see.
        functions: An analyst's feature functions, each as `module:function`.
        functions_folder: Where their modules are looked for before the installed ones. It belongs
            to the workspace, so it is neither stored with a model nor compared.
    """

    window_months: int
    history_months: int
    exclude: tuple[str, ...] = ()
    functions: tuple[str, ...] = ()
    functions_folder: Path | None = field(default=None, compare=False)

    def months(self, first_cutoff: int, last_cutoff: int) -> range:
        return range(first_cutoff - self.window_months, last_cutoff)


@dataclass(frozen=True)
class ContextShare:
    """What one partition adds to the context."""

    peer_totals: pd.DataFrame
    placed_inspections: pd.DataFrame
    event_kinds: Counter[str]


@dataclass(frozen=True)
class Context:
    """What a customer's inputs need to know of all the other customers."""

    peers: PeerUse
    neighbourhoods: NeighbourhoodRates
    event_kinds: tuple[str, ...]


def context_share(partition: Partition, months: range) -> ContextShare:
    """The first pass over one partition, for peer use in these months."""
    visits = partition.inspections[["customer_id", "inspected_on", "outcome"]]
    month_start = first_day_of(month_of(days_of(visits["inspected_on"])))
    where = places(partition.records.at(visits["customer_id"], month_start))
    return ContextShare(
        peer_totals(partition, months),
        visits.drop(columns="customer_id").join(where),
        Counter(kind_names(partition.events["kind"]).value_counts().to_dict()),
    )


def context_of(shares: Iterable[ContextShare], months: range) -> Context:
    """The shares of all the partitions, added up."""
    totals, visits, kinds = pd.DataFrame(), [], Counter[str]()
    for each in shares:
        totals = add_totals(totals, each.peer_totals)
        visits.append(each.placed_inspections)
        kinds += each.event_kinds
    return Context(
        PeerUse(totals, months),
        NeighbourhoodRates(pd.concat(visits, ignore_index=True)),
        commonest_kinds(kinds),
    )


def build_inputs(
    partition: Partition, context: Context, ids: pd.Series, cutoff: Array, spec: InputSpec
) -> pd.DataFrame:
    """Inputs for each id, from what was known on the first day of its cutoff month."""
    return with_context_inputs(
        inputs_from_bills(partition, ids, cutoff, spec), partition, context, ids
    )


def inputs_from_bills(
    partition: Partition, ids: pd.Series, cutoff: Array, spec: InputSpec
) -> pd.DataFrame:
    """The inputs that need no context. Scoring makes them in its first pass, to read bills once."""
    ledger, names = partition.ledger_at(ids, cutoff)
    bills = bills_known(ledger, names, cutoff, spec.history_months)
    periods = real_periods(bills)
    totals = history_totals(partition, ids, bills, periods)
    use = daily_averages(periods, cutoff, spec.window_months)
    values = {
        "cutoff_month": cutoff.astype(float),
        **dict(zip(columns.lags(columns.USE, spec.window_months), use.T, strict=True)),
        **history_columns(totals, periods, cutoff),
        **event_columns(totals, ledger, bills, cutoff),
        **own_columns(spec.functions, spec.functions_folder, partition, bills, ids, cutoff),
    }
    return pd.DataFrame(values, index=ids.index)


def with_context_inputs(
    from_bills: pd.DataFrame, partition: Partition, context: Context, ids: pd.Series
) -> pd.DataFrame:
    """Add peers, inspections, events and attributes to what `inputs_from_bills` gave."""
    window, cutoff = columns.window_of(from_bills), from_bills["cutoff_month"].to_numpy(np.int64)
    customers = partition.records.at(ids, first_day_of(cutoff))
    peer_use = context.peers.daily_averages(customers, cutoff, window)
    attributes = sorted(set(customers.columns) - NOT_ATTRIBUTES)
    values = {
        **dict(zip(columns.lags(columns.PEER_USE, window), peer_use.T, strict=True)),
        **own_inspection_columns(partition.inspections, ids, cutoff),
        **context.neighbourhoods.columns(customers, cutoff),
        **signal_columns(partition.events, context.event_kinds, ids, cutoff),
        **{columns.ATTRIBUTE + name: category(customers, name) for name in attributes},
    }
    return pd.concat([from_bills, pd.DataFrame(values, index=ids.index)], axis="columns")


def why_unscorable(inputs: pd.DataFrame, fewest_months: int, stalest_months: int) -> pd.Series:
    """The reason that a row cannot be judged, or missing where it can."""
    is_known = ~np.isnan(columns.series(inputs))
    reason = pd.Series(index=inputs.index, dtype="str")
    reason[is_known.sum(axis=1) < min(fewest_months, is_known.shape[1])] = "too_little_history"
    reason[~is_known[:, -stalest_months:].any(axis=1)] = "no_recent_reading"
    reason[inputs[columns.HISTORY + "bills"] == 0] = "no_readings"
    return reason

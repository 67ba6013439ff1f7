"""One row of model inputs for each customer and cutoff. Training and scoring both come here.

Customers are handled a partition at a time, in two passes: the first surveys what they share
(peer use, neighbourhood outcomes), the second builds the rows against that context.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, days_of, first_day_of, month_of
from metersift.consumption.bills import Ledger, ledger_of
from metersift.consumption.monthly import daily_averages
from metersift.consumption.periods import periods_of
from metersift.features import columns
from metersift.features.customers import NOT_ATTRIBUTES, CustomerRecords, category
from metersift.features.history import bills_known, event_columns, history_columns
from metersift.features.inspections import NeighbourhoodRates, own_inspection_columns, places
from metersift.features.peers import PeerUse, add_totals, peer_totals


@dataclass(frozen=True)
class Partition:
    """The three tables, for some of the customers."""

    readings: pd.DataFrame
    customers: pd.DataFrame
    inspections: pd.DataFrame

    @cached_property
    def ledger(self) -> Ledger:
        return ledger_of(self.readings)

    @cached_property
    def records(self) -> CustomerRecords:
        return CustomerRecords(self.customers)

    def without(self, names: Sequence[str]) -> "Partition":
        readings = self.readings.drop(columns=[*names], errors="ignore")
        return Partition(
            readings, self.customers.drop(columns=[*names], errors="ignore"), self.inspections
        )


@dataclass(frozen=True)
class InputSpec:
    """How far back inputs reach, by month and in all, and the columns that they must not see."""

    window_months: int
    history_months: int
    exclude: tuple[str, ...] = ()

    def months(self, first_cutoff: int, last_cutoff: int) -> range:
        return range(first_cutoff - self.window_months, last_cutoff)


@dataclass(frozen=True)
class ContextShare:
    peer_totals: pd.DataFrame
    placed_inspections: pd.DataFrame


@dataclass(frozen=True)
class Context:
    peers: PeerUse
    neighbourhoods: NeighbourhoodRates


def context_share(partition: Partition, months: range) -> ContextShare:
    visits = partition.inspections[["customer_id", "inspected_on", "outcome"]]
    month_start = first_day_of(month_of(days_of(visits["inspected_on"])))
    where = places(partition.records.at(visits["customer_id"], month_start))
    return ContextShare(
        peer_totals(partition.ledger, partition.records, months),
        visits.drop(columns="customer_id").join(where),
    )


def context_of(shares: Iterable[ContextShare], months: range) -> Context:
    totals, visits = pd.DataFrame(), []
    for each in shares:
        totals = add_totals(totals, each.peer_totals)
        visits.append(each.placed_inspections)
    return Context(
        PeerUse(totals, months), NeighbourhoodRates(pd.concat(visits, ignore_index=True))
    )


def build_inputs(
    partition: Partition, context: Context, ids: pd.Series, cutoff: Array, spec: InputSpec
) -> pd.DataFrame:
    """Inputs for each id, from what was known on the first day of its cutoff month."""
    window = spec.window_months
    bills = bills_known(partition.ledger, ids, cutoff, spec.history_months)
    periods = periods_of(bills).rows
    # An estimate that no read has confirmed is a guess, and a low one looks just like theft.
    periods = periods[~periods["is_estimated"]]
    customers = partition.records.at(ids, first_day_of(cutoff))
    use = daily_averages(periods, cutoff, window)
    peer_use = context.peers.daily_averages(customers, cutoff, window)
    attributes = sorted(set(customers.columns) - NOT_ATTRIBUTES)
    values = {
        "cutoff_month": cutoff.astype(float),
        **dict(zip(columns.lags(columns.USE, window), use.T, strict=True)),
        **dict(zip(columns.lags(columns.PEER_USE, window), peer_use.T, strict=True)),
        **history_columns(periods, cutoff),
        **event_columns(partition.ledger, bills, cutoff),
        **own_inspection_columns(partition.inspections, ids, cutoff),
        **context.neighbourhoods.columns(customers, cutoff),
        **{columns.ATTRIBUTE + name: category(customers, name) for name in attributes},
    }
    inputs = pd.DataFrame(values, index=ids.index)
    return inputs.astype(dict.fromkeys(columns.starting_with(inputs, columns.METER_CODE), "str"))


def why_unscorable(inputs: pd.DataFrame, fewest_months: int, stalest_months: int) -> pd.Series:
    """The reason that a row cannot be judged, or missing where it can."""
    is_known = ~np.isnan(columns.series(inputs))
    reason = pd.Series(index=inputs.index, dtype="str")
    reason[is_known.sum(axis=1) < min(fewest_months, is_known.shape[1])] = "too_little_history"
    reason[~is_known[:, -stalest_months:].any(axis=1)] = "no_recent_reading"
    reason[inputs[columns.HISTORY + "bills"] == 0] = "no_readings"
    return reason

"""Scoring's first pass: every bill is read once, for all that scoring needs of it."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from metersift.balance.areas import Balance
from metersift.balance.billed import Billed
from metersift.balance.network import Network
from metersift.common.arrays import month_of
from metersift.common.months import Month
from metersift.common.parallel import Mapper
from metersift.features.inputs import (
    Context,
    ContextShare,
    InputSpec,
    context_of,
    context_share,
    with_context_inputs,
)
from metersift.features.partition import Partition
from metersift.fieldwork.eligibility import is_located
from metersift.pipelines.losses import open_balance, under_assets
from metersift.pipelines.partitions import unbilled_partition_of
from metersift.pipelines.queue.bills import BillSource
from metersift.ranking.scoring import billed_inputs
from metersift.settings import Settings
from metersift.store.parts import BUCKETS, buckets_of

_LOCATED_SHARE = 0.2


@dataclass(frozen=True)
class Population:
    """All the customers at a month's end. `scratch` holds each partition's `billed_inputs`."""

    bills: BillSource
    spec: InputSpec
    partitions: list[range]
    context: Context
    census: Counter[str]
    scratch: Path

    @property
    def needs_location(self) -> bool:
        """Whether the utility records locations at all; a stray few do not count."""
        return self.census["located"] > _LOCATED_SHARE * self.census["records"]

    def tables(self, buckets: range) -> Partition:
        """A partition's tables other than its readings."""
        return unbilled_partition_of(self.bills.dataset, buckets)

    def billed(self, buckets: range) -> pd.DataFrame:
        """The inputs that a partition's readings gave."""
        return pd.read_feather(_billed_file(self.scratch, buckets), use_threads=False)

    def sample(self, customers: int) -> pd.DataFrame:
        """Inputs and `customer_id` for about this many customers, chosen by their hash."""
        share = customers / max(self.census["billed"], 1)
        buckets = range(min(math.ceil(BUCKETS * share), BUCKETS))
        billed = pd.concat(self.billed(each) for each in self.partitions if each.start in buckets)
        billed = billed[buckets_of(pd.Index(billed["customer_id"])) < buckets.stop]
        billed = billed.sort_values("customer_id", ignore_index=True)
        ids = billed.pop("customer_id")
        partition = self.tables(buckets).without(self.spec.exclude)
        return with_context_inputs(billed, partition, self.context, ids).assign(customer_id=ids)


@dataclass(frozen=True)
class _Found:
    share: ContextShare
    census: Counter[str]
    under_assets: Billed | None


def read_population(
    bills: BillSource,
    spec: InputSpec,
    month: Month,
    settings: Settings,
    run: Mapper,
    scratch: Path,
    patrols: pd.DataFrame,
) -> tuple[Population, Balance | None]:
    """The customers, and the balance of their network if its energy is metered."""
    partitions = bills.bucket_ranges(settings.compute.partition_rows)
    census, balance = Counter[str](), open_balance(bills.dataset, month, settings)
    network = balance.network if balance else None

    def counted(found: _Found) -> ContextShare:
        census.update(found.census)
        if balance and found.under_assets:
            balance.add(found.under_assets)
        return found.share

    found = run(
        "read bills", partial(_read_partition, bills, spec, month, network, scratch), partitions
    )
    context = context_of(map(counted, found), spec.months(month + 1, month + 1))
    population = Population(bills, spec, partitions, context, census, scratch)
    return population, balance.finish(run, patrols) if balance else None


def _read_partition(
    source: BillSource,
    spec: InputSpec,
    month: Month,
    network: Network | None,
    scratch: Path,
    buckets: range,
) -> _Found:
    partition = source.partition(buckets)
    visible = partition.without(spec.exclude)
    billed_inputs(visible, month, spec).to_feather(_billed_file(scratch, buckets))
    bills = visible.ledger.bills
    census = Counter(
        records=len(partition.customers),
        located=int(is_located(partition.customers).sum()),
        billed=bills.loc[month_of(bills["end"].to_numpy() - 1) <= month, "customer"].nunique(),
    )
    billed = under_assets(network, source.dataset, partition) if network else None
    return _Found(context_share(visible, spec.months(month + 1, month + 1)), census, billed)


def _billed_file(scratch: Path, buckets: range) -> Path:
    return scratch / f"billed-{buckets.start:04d}.arrow"

"""Model inputs from stored deliveries: the two passes over the partitions, for any mapper."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from metersift.common.arrays import month_of
from metersift.common.errors import UsageError, did_you_mean
from metersift.common.months import Month
from metersift.common.parallel import Mapper
from metersift.consumption.periods import LONGEST_PERIOD_DAYS
from metersift.dispatch.eligibility import is_located
from metersift.features.gaps import MISSING_MONTHS
from metersift.features.inputs import (
    Context,
    ContextShare,
    InputSpec,
    Partition,
    build_inputs,
    context_of,
    context_share,
)
from metersift.settings import Settings
from metersift.sources.words import plain
from metersift.store.dataset import Dataset
from metersift.store.parts import BUCKETS

# The first bill in reach may start at a read this much older.
_MARGIN_MONTHS = LONGEST_PERIOD_DAYS // 30
_EXCLUDABLE_READINGS = ("meter_status", "reader_remark", "payment_rating", MISSING_MONTHS)
_LOCATED_SHARE = 0.2


def partition_of(dataset: Dataset, buckets: range) -> Partition:
    return Partition(
        dataset.readings(buckets), dataset.customers(buckets), dataset.inspections(buckets)
    )


def input_spec(dataset: Dataset, settings: Settings) -> InputSpec:
    features = settings.features
    stored = {name for d in dataset.deliveries if d.table == "customers" for name in d.columns}
    known = (stored - {"customer_id", "valid_from"}) | set(_EXCLUDABLE_READINGS)
    exclude = sorted({plain(name).replace(" ", "_") for name in features.exclude})
    for name in set(exclude) - known:
        raise UsageError(f"features.exclude names no column: '{name}'.", did_you_mean(name, known))
    history_months = max(features.history_months, features.window_months)
    return InputSpec(features.window_months, history_months, tuple(exclude))


@dataclass(frozen=True)
class Population:
    """The deliveries that some cutoffs can see, in partitions, and what the first pass found."""

    dataset: Dataset
    spec: InputSpec
    partitions: list[range]
    context: Context
    census: Counter[str]

    @classmethod
    def surveyed(
        cls, dataset: Dataset, spec: InputSpec, cutoffs: range, settings: Settings, run: Mapper
    ) -> "Population":
        oldest = Month(cutoffs[0] - spec.history_months - _MARGIN_MONTHS)
        dataset = dataset.read_between(oldest, Month(cutoffs[-1] - 1))
        partitions = dataset.bucket_ranges(settings.compute.partition_rows)
        months, census = spec.months(cutoffs[0], cutoffs[-1]), Counter[str]()

        def counted(found: tuple[ContextShare, Counter[str]]) -> ContextShare:
            census.update(found[1])
            return found[0]

        shares = run("survey peers", partial(_share_and_census, dataset, spec, months), partitions)
        return cls(dataset, spec, partitions, context_of(map(counted, shares), months), census)

    @property
    def needs_location(self) -> bool:
        """Whether the utility records locations at all; a stray few do not count."""
        return self.census["located"] > _LOCATED_SHARE * self.census["records"]

    def sample(self, month: Month, customers: int) -> pd.DataFrame:
        """Inputs for about this many customers, chosen by their hash."""
        buckets = range(min(-(-BUCKETS * customers // max(self.census["billed"], 1)), BUCKETS))
        partition = partition_of(self.dataset, buckets).without(self.spec.exclude)
        ids = pd.Series(partition.ledger.customer_ids)
        return build_inputs(partition, self.context, ids, np.full(len(ids), month + 1), self.spec)


def _share_and_census(
    dataset: Dataset, spec: InputSpec, months: range, buckets: range
) -> tuple[ContextShare, Counter[str]]:
    partition = partition_of(dataset, buckets)
    visible = partition.without(spec.exclude)
    bills = visible.ledger.bills
    census = Counter(
        records=len(partition.customers),
        located=int(is_located(partition.customers).sum()),
        billed=bills.loc[month_of(bills["end"].to_numpy() - 1) < months.stop, "customer"].nunique(),
    )
    return context_share(visible, months), census

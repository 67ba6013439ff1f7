"""Where scoring gets its bills.

With a long history, that is a cache of the recent bills and the old ones' totals, and then the
deliveries since it was made.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from metersift.common.months import Month
from metersift.features.compaction import CompactionLimits, compacted, customers_corrected_by
from metersift.features.history import RATING_MONTHS
from metersift.features.inputs import InputSpec
from metersift.features.partition import Partition
from metersift.pipelines.job import Job
from metersift.pipelines.partitions import partition_of, unbilled_partition_of, within_reach
from metersift.settings import Settings
from metersift.store.dataset import Dataset
from metersift.store.deliveries import of_table
from metersift.store.files import code_version, digest_of
from metersift.store.history_cache import (
    CachedHistory,
    keep_history,
    stored_history,
    write_history_part,
)
from metersift.store.parts import bucket_ranges

# The cache is made afresh this often, once there are enough old months to repay the work.
_EVERY_MONTHS = 6
_FEWEST_OLD_MONTHS = 12


@dataclass(frozen=True)
class BillSource:
    """The bills of `dataset`, a partition at a time, through the cache if there is one."""

    dataset: Dataset
    cache: CachedHistory | None = None

    def of_customers(self, ids: Iterable[str]) -> "BillSource":
        return replace(self, dataset=self.dataset.of_customers(ids))

    def bucket_ranges(self, partition_rows: int) -> list[range]:
        rows = self._since.row_count("readings") + (self.cache.rows if self.cache else 0)
        return bucket_ranges(math.ceil(rows / partition_rows))

    def partition(self, buckets: range) -> Partition:
        if self.cache is None:
            return partition_of(self.dataset, buckets)
        recent = self.cache.read("readings", buckets, self.dataset.only)
        totals = self.cache.read("totals", buckets, self.dataset.only).set_index("customer_id")
        new = self._since.readings(buckets)
        readings = pd.concat([recent, new], ignore_index=True)
        if len(corrected := customers_corrected_by(new, totals)):
            others = readings[~readings["customer_id"].isin(corrected)]
            whole = self.dataset.of_customers(corrected).readings(buckets)
            readings, totals = pd.concat([others, whole], ignore_index=True), totals.drop(corrected)
        tables = unbilled_partition_of(self.dataset, buckets)
        return replace(tables, readings=readings, old_totals=totals)

    @property
    def _since(self) -> Dataset:
        taken_in = set(self.cache.deliveries if self.cache else ())
        later = [each for each in self.dataset.deliveries if each.id not in taken_in]
        in_hand = frozenset(each.number for each in self.dataset.deliveries)
        return replace(self.dataset, deliveries=later, in_hand=in_hand)


def bill_source(job: Job, dataset: Dataset, spec: InputSpec, month: Month) -> BillSource:
    """The bills for scoring `month`, with the cache made afresh if it no longer fits.

    An analyst's own functions get every bill, so nothing is cached for them.
    """
    cutoff = month.shifted(1)
    dataset = within_reach(dataset, spec, range(cutoff, cutoff + 1))
    limits = _limits(spec, cutoff, job.settings)
    deliveries = of_table(dataset.deliveries, "readings")
    first_month = min((Month.parse(min(each.months)) for each in deliveries), default=month)
    if spec.functions or limits.compact_before - first_month < _FEWEST_OLD_MONTHS:
        return BillSource(dataset)

    cache = stored_history(job.workspace)
    if cache and cache.cutoff <= cutoff:
        taken_in = deliveries[: len(cache.deliveries)]
        if cache.key == _key(Dataset(taken_in), spec, limits):
            return BillSource(dataset, cache)
    # Scoring an earlier month again is no reason to throw away what the next month needs.
    if not job.may_write or (cache and cache.cutoff > cutoff):
        return BillSource(dataset)
    return BillSource(dataset, _cached_afresh(job, Dataset(deliveries), spec, cutoff, limits))


def _limits(spec: InputSpec, cutoff: Month, settings: Settings) -> CompactionLimits:
    first_cutoff = Month(cutoff - cutoff % _EVERY_MONTHS)
    needed_months = max(spec.window_months, RATING_MONTHS, settings.balance.history_months)
    last_cutoff = first_cutoff.shifted(_EVERY_MONTHS - 1)
    return CompactionLimits(first_cutoff.shifted(-needed_months), last_cutoff, spec.history_months)


def _key(readings: Dataset, spec: InputSpec, limits: CompactionLimits) -> str:
    # Erasing a customer keeps a delivery's id, and changes its rows.
    contents = [(each.id, each.rows_stored) for each in readings.deliveries]
    return digest_of(code_version(), contents, spec.exclude, limits)


def _cached_afresh(
    job: Job, readings: Dataset, spec: InputSpec, cutoff: Month, limits: CompactionLimits
) -> CachedHistory:
    partitions = readings.bucket_ranges(job.settings.compute.partition_rows)
    with job.workspace.staging() as scratch:
        (folder := scratch / "cache").mkdir()
        work = partial(_cache_partition, readings, spec, cutoff, limits, folder)
        cache = CachedHistory(
            key=_key(readings, spec, limits),
            deliveries=[each.id for each in readings.deliveries],
            cutoff=cutoff,
            parts=len(partitions),
            rows=sum(job.run("sum up old bills", work, list(enumerate(partitions)))),
        )
        return keep_history(job.workspace, cache, folder)


def _cache_partition(
    readings: Dataset,
    spec: InputSpec,
    cutoff: Month,
    limits: CompactionLimits,
    folder: Path,
    numbered_buckets: tuple[int, range],
) -> int:
    part, buckets = numbered_buckets
    shorter = compacted(partition_of(readings, buckets).without(spec.exclude), cutoff, limits)
    assert shorter.old_totals is not None
    write_history_part(folder, "readings", part, shorter.readings)
    write_history_part(folder, "totals", part, shorter.old_totals.reset_index(names="customer_id"))
    return len(shorter.readings)

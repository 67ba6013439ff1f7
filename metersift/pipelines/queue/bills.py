"""Where scoring gets its bills: from the settled history and the deliveries since, if it can."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from metersift.common.months import Month
from metersift.features.history import RATING_MONTHS
from metersift.features.inputs import InputSpec
from metersift.features.partition import Partition
from metersift.features.settling import Horizon, settle, unsettled_by
from metersift.pipelines.job import Job
from metersift.pipelines.partitions import partition_of, unbilled_partition_of, within_reach
from metersift.settings import Settings
from metersift.store.dataset import Dataset
from metersift.store.deliveries import of_table
from metersift.store.files import code_version, digest_of
from metersift.store.parts import bucket_ranges
from metersift.store.settled import (
    SettledHistory,
    keep_history,
    stored_history,
    write_settled_part,
)

# The history is settled afresh this often, once there are enough old months to repay the work.
_EVERY_MONTHS = 6
_FEWEST_OLD_MONTHS = 12


@dataclass(frozen=True)
class BillSource:
    dataset: Dataset
    history: SettledHistory | None = None

    def of_customers(self, ids: Iterable[str]) -> "BillSource":
        return replace(self, dataset=self.dataset.of_customers(ids))

    def bucket_ranges(self, partition_rows: int) -> list[range]:
        rows = sum(each.rows_stored for each in of_table(self._since.deliveries, "readings"))
        rows += self.history.rows if self.history else 0
        return bucket_ranges(math.ceil(rows / partition_rows))

    def partition(self, buckets: range) -> Partition:
        if self.history is None:
            return partition_of(self.dataset, buckets)
        recent = self.history.read("readings", buckets, self.dataset.only)
        totals = self.history.read("totals", buckets, self.dataset.only).set_index("customer_id")
        new = self._since.readings(buckets)
        readings = pd.concat([recent, new], ignore_index=True)
        if len(corrected := unsettled_by(new, totals)):
            others = readings[~readings["customer_id"].isin(corrected)]
            whole = self.dataset.of_customers(corrected).readings(buckets)
            readings, totals = pd.concat([others, whole], ignore_index=True), totals.drop(corrected)
        tables = unbilled_partition_of(self.dataset, buckets)
        return replace(tables, readings=readings, settled=totals)

    @property
    def _since(self) -> Dataset:
        taken_in = set(self.history.deliveries if self.history else ())
        later = [each for each in self.dataset.deliveries if each.id not in taken_in]
        return replace(self.dataset, deliveries=later)


def bill_source(job: Job, dataset: Dataset, spec: InputSpec, month: Month) -> BillSource:
    """An analyst's own functions get every bill, so nothing is settled for them."""
    cutoff = month.shifted(1)
    dataset, horizon = (
        within_reach(dataset, spec, range(cutoff, cutoff + 1)),
        _horizon(spec, cutoff, job.settings),
    )
    deliveries = of_table(dataset.deliveries, "readings")
    first_month = min((Month.parse(min(each.months)) for each in deliveries), default=month)
    if spec.functions or horizon.settled_before - first_month < _FEWEST_OLD_MONTHS:
        return BillSource(dataset)

    history = stored_history(job.workspace)
    if history and history.cutoff <= cutoff:
        taken_in = deliveries[: len(history.deliveries)]
        if history.key == _key(Dataset(taken_in), spec, horizon):
            return BillSource(dataset, history)
    # Scoring an earlier month again is no reason to throw away what the next month needs.
    if not job.may_write or (history and history.cutoff > cutoff):
        return BillSource(dataset)
    return BillSource(dataset, _settled_afresh(job, Dataset(deliveries), spec, cutoff, horizon))


def _horizon(spec: InputSpec, cutoff: Month, settings: Settings) -> Horizon:
    first_cutoff = Month(cutoff - cutoff % _EVERY_MONTHS)
    needed_months = max(spec.window_months, RATING_MONTHS, settings.balance.history_months)
    last_cutoff = first_cutoff.shifted(_EVERY_MONTHS - 1)
    return Horizon(first_cutoff.shifted(-needed_months), last_cutoff, spec.history_months)


def _key(readings: Dataset, spec: InputSpec, horizon: Horizon) -> str:
    # Erasing a customer keeps a delivery's id, and changes its rows.
    contents = [(each.id, each.rows_stored) for each in readings.deliveries]
    return digest_of(code_version(), contents, spec.exclude, horizon)


def _settled_afresh(
    job: Job, readings: Dataset, spec: InputSpec, cutoff: Month, horizon: Horizon
) -> SettledHistory:
    partitions = readings.bucket_ranges(job.settings.compute.partition_rows)
    with job.workspace.staging() as scratch:
        (folder := scratch / "settled").mkdir()
        work = partial(_settle_partition, readings, spec, cutoff, horizon, folder)
        history = SettledHistory(
            key=_key(readings, spec, horizon),
            deliveries=[each.id for each in readings.deliveries],
            cutoff=cutoff,
            parts=len(partitions),
            rows=sum(job.run("settle old bills", work, list(enumerate(partitions)))),
        )
        return keep_history(job.workspace, history, folder)


def _settle_partition(
    readings: Dataset,
    spec: InputSpec,
    cutoff: Month,
    horizon: Horizon,
    folder: Path,
    numbered_buckets: tuple[int, range],
) -> int:
    part, buckets = numbered_buckets
    shorter = settle(partition_of(readings, buckets).without(spec.exclude), cutoff, horizon)
    assert shorter.settled is not None
    write_settled_part(folder, "readings", part, shorter.readings)
    write_settled_part(folder, "totals", part, shorter.settled.reset_index(names="customer_id"))
    return len(shorter.readings)

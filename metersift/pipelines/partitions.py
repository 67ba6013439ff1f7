"""The stored deliveries as the partitions that the method works on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from metersift.common.arrays import day_number
from metersift.common.errors import UsageError, did_you_mean
from metersift.common.months import Month
from metersift.consumption.periods import LONGEST_PERIOD_DAYS
from metersift.features.as_of import PastPartition, as_known
from metersift.features.inputs import InputSpec
from metersift.features.partition import Partition
from metersift.features.series import MISSING_MONTHS
from metersift.settings import Settings
from metersift.sources.words import plain
from metersift.store.dataset import Dataset

# The first bill in reach may start at a read this much older.
_MARGIN_MONTHS = LONGEST_PERIOD_DAYS // 30
_VISIT = ["customer_id", "inspected_on"]
_EXCLUDABLE_READINGS = ("meter_status", "reader_remark", "payment_rating", MISSING_MONTHS)


def partition_of(dataset: Dataset, buckets: range) -> Partition:
    """All that is in hand, for scoring."""
    return Partition(
        dataset.readings(buckets),
        dataset.customers(buckets),
        dataset.inspections(buckets),
        dataset.in_force("events", buckets),
    )


def unbilled_partition_of(dataset: Dataset, buckets: range) -> Partition:
    """The same without the readings, which are most of the cost."""
    others = [each for each in dataset.deliveries if each.table != "readings"]
    return partition_of(replace(dataset, deliveries=others), buckets)


def past_partition_of(dataset: Dataset, buckets: range) -> PastPartition:
    """What was known when, for training."""
    versions = Partition(
        dataset.readings(buckets),
        dataset.rows("customers", buckets),
        # A report that the ledger has since found to be no visit at all is left out.
        dataset.rows("inspections", buckets).merge(dataset.inspections(buckets)[_VISIT]),
        dataset.rows("events", buckets),
    )
    delivered_on = {each.number: day_number(each.stored_at) for each in dataset.deliveries}
    return as_known(versions, delivered_on)


def within_reach(dataset: Dataset, spec: InputSpec, cutoffs: range) -> Dataset:
    """Without the deliveries of bills that none of the cutoffs can see."""
    oldest = Month(cutoffs[0] - spec.history_months - _MARGIN_MONTHS)
    return dataset.read_between(oldest, Month(cutoffs[-1] - 1))


def input_spec(
    dataset: Dataset, settings: Settings, functions: Sequence[str] = (), folder: Path | None = None
) -> InputSpec:
    """The inputs that the settings ask for, and those of `functions`, which lie in `folder`."""
    features = settings.features
    stored = {name for d in dataset.deliveries if d.table == "customers" for name in d.columns}
    known = (stored - {"customer_id", "valid_from"}) | set(_EXCLUDABLE_READINGS)
    exclude = sorted({plain(name).replace(" ", "_") for name in features.exclude})
    for name in set(exclude) - known:
        raise UsageError(f"features.exclude names no column: '{name}'.", did_you_mean(name, known))
    history_months = max(features.history_months, features.window_months)
    return InputSpec(
        features.window_months,
        history_months,
        tuple(exclude),
        tuple(functions),
        functions_folder=folder,
    )

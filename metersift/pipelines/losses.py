"""The network's balance from stored deliveries, a partition at a time, for any mapper."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from metersift.balance import tables
from metersift.balance.areas import Balance, balanced
from metersift.balance.billed import Billed, BilledTotals, billed_in
from metersift.balance.metering import supply_of, whole_supply, with_daily_load
from metersift.balance.network import Network
from metersift.balance.sharing import share_out, suspects_from_bills
from metersift.common.arrays import day_number
from metersift.common.errors import MetersiftError
from metersift.common.months import Month
from metersift.common.parallel import Mapper
from metersift.consumption.periods import LONGEST_PERIOD_DAYS
from metersift.features.partition import Partition
from metersift.language import Language
from metersift.pipelines.erase.use import erased_use
from metersift.pipelines.job import Job, log
from metersift.pipelines.partitions import partition_of
from metersift.reports.losses import losses_page
from metersift.settings import Settings
from metersift.store.dataset import ALL_BUCKETS, Dataset
from metersift.store.deliveries import of_table
from metersift.store.parts import bucket_ranges
from metersift.store.spreadsheet_text import write_csv, write_large_csv

Part = TypeVar("Part")
Work = Callable[[Partition], Part]


class OpenBalance:
    """A balance in the making: `add` each partition's `under_assets`, then `finish`.

    It reads no bills itself, so scoring can feed it from the pass that it makes anyway.
    """

    def __init__(self, dataset: Dataset, network: Network, settings: Settings) -> None:
        rows = sum(each.rows_stored for each in of_table(dataset.deliveries, "supply"))
        partitions = bucket_ranges(math.ceil(rows / settings.compute.partition_rows))
        parts = (supply_of(dataset.rows("supply", buckets), network) for buckets in partitions)
        self._supply = whole_supply(parts, network)
        self.network = with_daily_load(network, self._supply)
        self._dataset, self._settings = dataset, settings
        self._billed = BilledTotals(network)

    def add(self, billed: Billed) -> None:
        self._billed.add(billed)

    def finish(self, run: Mapper) -> Balance:
        """Sets the supply against the bills that were added and the erased ones."""
        if (erased := erased_use(self._dataset.deliveries)).deliveries:
            self.add(_billed_by_nobody(self.network, erased))
        return balanced(self.network, self._billed, self._supply, self._settings.balance)


def under_assets(network: Network, dataset: Dataset, partition: Partition) -> Billed:
    """What `OpenBalance.add` takes, for a partition of the dataset."""
    delivered_on = {each.number: day_number(each.stored_at) for each in dataset.deliveries}
    return billed_in(network, partition, delivered_on)


def _billed_by_nobody(network: Network, erased: Dataset) -> Billed:
    """Their bills may still be found to be filed under the wrong asset, but under no id."""
    billed = under_assets(network, erased, partition_of(erased, ALL_BUCKETS))
    no_ids = np.full(len(billed.largest.ids), None)
    return replace(billed, largest=replace(billed.largest, ids=no_ids))


def open_balance(dataset: Dataset, month: Month, settings: Settings) -> OpenBalance | None:
    """For the network up to the month's end, or None for a utility that has nothing to balance."""
    if not (dataset.has("network") and dataset.has("supply")):
        return None
    network = Network.of(dataset.in_force("network"), month, settings.balance.history_months)
    return OpenBalance(dataset, network, settings) if len(network.ids) else None


def write_losses(
    balance: Balance,
    shares: Sequence[pd.DataFrame],
    settings: Settings,
    folder: Path,
    dataset: Dataset | None = None,
) -> pd.DataFrame:
    """Writes the CSV files and report.html, and gives the ranked areas."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    log.debug("Writing the balance")
    write_large_csv(tables.by_month(balance), folder / "balance.csv")
    areas = tables.by_area(balance, shares, settings.queue.price_per_kwh)
    write_csv(tables.as_written(areas), folder / "areas.csv")
    write_csv(tables.misfiled_customers(balance), folder / "misfiled.csv")
    page = losses_page(balance, areas, shares, Language(settings.language))
    (folder / "report.html").write_text(page, encoding="utf-8")
    return areas


def report_losses(job: Job, month: Month, folder: Path) -> pd.DataFrame:
    """The balance with no model: the bills alone say who could account for each loss."""
    balance = balance_to(job, month)
    if balance is None:
        absent = [table for table in ("network", "supply") if not job.dataset.has(table)]
        raise MetersiftError(
            f"There is no {' and no '.join(absent or ['network'])} table by {month} to balance.",
            "Ingest the assets with --network, and their meters' readings with --supply.",
        )
    _require_months_in_common(balance, month)
    work = partial(suspects_from_bills, balance.area_map)
    suspects = list(_from_bills(job, balance.network, "weigh customers", work))
    log.debug("Sharing out the losses")
    shares = share_out(balance, suspects, job.run)
    return job.io_step(write_losses, balance, shares, job.settings, folder, job.dataset)


def loss_trend(job: Job, last: Month) -> pd.DataFrame | None:
    """The utility's losses by month, or None where it has nothing to balance."""
    balance = balance_to(job, last)
    return None if balance is None else tables.trend(balance)


def balance_to(job: Job, month: Month) -> Balance | None:
    opened = open_balance(job.dataset, month, job.settings)
    if opened is None:
        return None
    work = partial(under_assets, opened.network, job.dataset)
    for billed in _from_bills(job, opened.network, "add up bills", work):
        opened.add(billed)
    return opened.finish(job.run)


def _require_months_in_common(balance: Balance, month: Month) -> None:
    accounts, first = balance.accounts, Month(balance.network.months.start)
    if np.isnan(accounts.supplied_kwh).all():
        raise MetersiftError(
            f"No asset of the network has a supply reading from {first} to {month}.",
            "Check --month, and that supply and network use the same asset ids.",
        )
    if not accounts.billed_kwh.any():
        raise MetersiftError(
            f"No customer under the network's assets has a bill from {first} to {month}.",
            "Check --month, and that the customers' transformer or feeder holds an asset id.",
        )


def _from_bills(job: Job, network: Network, step: str, work: Work[Part]) -> Iterator[Part]:
    """What `work` makes of each partition's bills and records, in the network's months."""
    # The first bill of those months may start at a much older read.
    oldest = Month(network.months.start - LONGEST_PERIOD_DAYS // 30)
    dataset = job.dataset.read_between(oldest, Month(network.months[-1]))
    partitions = dataset.bucket_ranges(job.settings.compute.partition_rows)
    for number, part in enumerate(job.run(step, partial(_on_bills, work, dataset), partitions), 1):
        log.debug("Reading bills: %d of %d", number, len(partitions))
        yield part


def _on_bills(work: Work[Part], dataset: Dataset, buckets: range) -> Part:
    return work(partition_of(dataset, buckets))

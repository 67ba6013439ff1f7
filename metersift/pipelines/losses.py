"""The network's balance from stored deliveries, a partition at a time, for any mapper."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from metersift.balance import tables
from metersift.balance.areas import Balance, balanced
from metersift.balance.billed import Billed, BilledTotals, billed_in, patrols_in
from metersift.balance.metering import supply_of, whole_supply, with_daily_load
from metersift.balance.network import Network
from metersift.balance.sharing import share_out, suspects_from_bills
from metersift.balance.tracing import traced
from metersift.common.arrays import day_number, first_day_of
from metersift.common.errors import MetersiftError
from metersift.common.months import Month
from metersift.common.parallel import Mapper
from metersift.consumption.periods import LONGEST_PERIOD_DAYS
from metersift.features.customers import CustomerRecords
from metersift.features.partition import Partition
from metersift.ledger import frames
from metersift.pipelines.erase.use import erased_use
from metersift.pipelines.job import Job, log
from metersift.pipelines.partitions import partition_of
from metersift.reports.losses import losses_page
from metersift.settings import Settings
from metersift.store.dataset import ALL_BUCKETS, Dataset
from metersift.store.deliveries import of_table
from metersift.store.parts import bucket_ranges
from metersift.store.spreadsheet_text import write_csv, write_large_csv

_OF_A_PATROL = {"asset_id": "str", "inspected_on": "datetime64[ms]", "outcome": "str"}
_OF_A_PATROL |= {"connections_removed": "float64"}


def no_patrols() -> pd.DataFrame:
    return pd.DataFrame(columns=list(_OF_A_PATROL)).astype(_OF_A_PATROL)


def patrols_until(job: Job, month: Month) -> pd.DataFrame:
    """The visits to assets that this month's balance weighs. Some are in the ledger alone."""
    if not job.dataset.has("supply"):
        return no_patrols()
    first = month.shifted(-job.settings.balance.history_months)
    patrols = frames.visits_to_assets(job.ledger, first.first_day, month.shifted(1).first_day)
    return patrols[list(_OF_A_PATROL)].astype(_OF_A_PATROL)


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
        self.billed = BilledTotals(network)

    def add(self, billed: Billed) -> None:
        self.billed.add(billed)

    def untraced(self) -> Balance:
        """Sets the supply against the bills that were added and the erased ones."""
        if (erased := erased_use(self._dataset.deliveries)).deliveries:
            self.add(_billed_by_nobody(self.network, erased))
        return balanced(self.network, self.billed, self._supply, self._settings.balance)

    def finish(self, run: Mapper, patrols: pd.DataFrame) -> Balance:
        """Traces each loss to its cause. `patrols` come from `patrols_until`."""
        self.billed.visits.append(patrols_in(patrols, self.network))
        return traced(self.untraced(), self.billed.customers, run)


def under_assets(network: Network, dataset: Dataset, partition: Partition) -> Billed:
    """What `OpenBalance.add` takes, for a partition of the dataset."""
    delivered_on = {each.number: day_number(each.stored_at) for each in dataset.deliveries}
    return billed_in(network, partition, delivered_on)


def _billed_by_nobody(network: Network, erased: Dataset) -> Billed:
    """Their bills may still be found to be filed under the wrong asset, but under no id."""
    billed = _billed_in_buckets(network, erased, ALL_BUCKETS)
    no_ids = np.full(len(billed.largest.ids), None)
    customers = billed.customers.assign(customer_id=pd.array([None] * len(billed.customers), "str"))
    return replace(billed, largest=replace(billed.largest, ids=no_ids), customers=customers)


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
    dataset: Dataset,
) -> pd.DataFrame:
    """Writes the CSV files and report.html, and gives the ranked areas."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    log.debug("Writing the balance")
    write_large_csv(tables.by_month(balance), folder / "balance.csv")
    areas = tables.by_area(balance, shares, settings.queue.price_per_kwh)
    write_csv(tables.as_written(areas), folder / "areas.csv")
    write_csv(tables.misfiled_customers(balance), folder / "misfiled.csv")
    records = partial(_records_of, dataset, balance.network.months.stop)
    page = losses_page(balance, areas, shares, records, settings)
    (folder / "report.html").write_text(page, encoding="utf-8")
    return areas


def _records_of(dataset: Dataset, month: int, ids: pd.Series) -> pd.DataFrame:
    """These customers' records as the month begins."""
    records = CustomerRecords(dataset.of_customers(ids).customers(ALL_BUCKETS))
    return records.at(ids, first_day_of(np.full(len(ids), month)))


def report_losses(job: Job, month: Month, folder: Path) -> pd.DataFrame:
    """The balance with no model: the bills alone say who could account for each loss."""
    opened = _with_bills(job, month)
    if opened is None:
        absent = [table for table in ("network", "supply") if not job.dataset.has(table)]
        raise MetersiftError(
            f"There is no {' and no '.join(absent or ['network'])} table by {month} to balance.",
            "Ingest the assets with --network, and their meters' readings with --supply.",
        )
    balance = opened.finish(job.run, patrols_until(job, Month(opened.network.months[-1])))
    _require_months_in_common(balance, month)
    suspects = [suspects_from_bills(balance.area_map, *part) for part in opened.billed.customers]
    log.debug("Sharing out the losses")
    shares = share_out(balance, suspects, job.run)
    return job.io_step(write_losses, balance, shares, job.settings, folder, job.dataset)


def loss_trend(job: Job, last: Month) -> pd.DataFrame | None:
    """The utility's losses by month, or None where it has nothing to balance."""
    balance = balance_to(job, last)
    return None if balance is None else tables.trend(balance)


def balance_to(job: Job, month: Month) -> Balance | None:
    """The accounts up to the month's end, with no loss traced to its cause."""
    opened = _with_bills(job, month)
    return opened.untraced() if opened else None


def _with_bills(job: Job, month: Month) -> OpenBalance | None:
    opened = open_balance(job.dataset, month, job.settings)
    if opened is None:
        return None
    # The first bill of the network's months may start at a much older read.
    oldest = Month(opened.network.months.start - LONGEST_PERIOD_DAYS // 30)
    dataset = job.dataset.read_between(oldest, month)
    partitions = dataset.bucket_ranges(job.settings.compute.partition_rows)
    work = partial(_billed_in_buckets, opened.network, dataset)
    for number, billed in enumerate(job.run("add up bills", work, partitions), 1):
        log.debug("Reading bills: %d of %d", number, len(partitions))
        opened.add(billed)
    return opened


def _billed_in_buckets(network: Network, dataset: Dataset, buckets: range) -> Billed:
    return under_assets(network, dataset, partition_of(dataset, buckets))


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

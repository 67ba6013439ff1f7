"""The network's balance from stored deliveries, a partition at a time, for any mapper."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from metersift.balance import tables
from metersift.balance.areas import Balance, Catchment, balanced
from metersift.balance.billed import Billed, BilledTotals, billed_under
from metersift.balance.claims import claims_from_bills
from metersift.balance.network import Network
from metersift.balance.sharing import share_out
from metersift.balance.supply import Supply, joined, supply_of
from metersift.common.errors import MetersiftError
from metersift.common.months import Month
from metersift.common.parallel import Mapper
from metersift.consumption.periods import LONGEST_PERIOD_DAYS
from metersift.language import Language
from metersift.pipelines.job import Job, log
from metersift.pipelines.months import arrived_months
from metersift.pipelines.partitions import partition_of
from metersift.reports.losses_report import losses_page
from metersift.settings import Settings
from metersift.store.dataset import Dataset
from metersift.store.deliveries import months_read, of_table
from metersift.store.parts import bucket_ranges
from metersift.store.spreadsheet_text import write_csv, write_large_csv

Part = TypeVar("Part")


def network_of(dataset: Dataset, month: Month, settings: Settings) -> Network | None:
    """The network up to the month's end, or None for a utility that has nothing to balance."""
    if not (dataset.has("network") and dataset.has("supply")):
        return None
    network = Network.of(dataset.in_force("network"), month, settings.balance.history_months)
    return network if len(network.ids) else None


def balance_of(
    dataset: Dataset, network: Network, billed: BilledTotals, settings: Settings, run: Mapper
) -> Balance:
    rows = sum(each.rows_stored for each in of_table(dataset.deliveries, "supply"))
    partitions = bucket_ranges(math.ceil(rows / settings.compute.partition_rows))
    parts = run("read supply", partial(_supply_in, dataset, network), partitions)
    return balanced(network, billed, joined(parts, network), settings.balance)


def _supply_in(dataset: Dataset, network: Network, buckets: range) -> Supply:
    return supply_of(dataset.rows("supply", buckets), network)


def write_losses(
    balance: Balance, shares: Sequence[pd.DataFrame], settings: Settings, folder: Path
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


def month_to_balance(job: Job, asked: Month | None) -> Month:
    """By default the latest month of readings. A later one would be all estimates."""
    read = months_read(job.dataset.deliveries)
    if not read:
        raise MetersiftError("There are no readings to balance.", "Ingest the bills first.")
    if asked and asked > max(read):
        raise MetersiftError(
            f"The readings for {asked} have not come. The latest are of {max(read)}.",
            "Ingest them, or name an earlier month.",
        )
    return asked or max(arrived_months(job.dataset.deliveries) or read)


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
    dataset = _in_reach(job.dataset, balance.network)
    partitions = dataset.bucket_ranges(job.settings.compute.partition_rows)
    work = partial(_claims_in, dataset, balance.catchment)
    claims = list(_reported("Weighing customers", job.run("weigh customers", work, partitions)))
    log.debug("Sharing out the losses")
    return write_losses(balance, share_out(balance, claims, job.run), job.settings, folder)


def loss_trend(job: Job, last: Month) -> pd.DataFrame | None:
    """The utility's losses by month, or None where it has nothing to balance."""
    balance = balance_to(job, last)
    return None if balance is None else tables.trend(balance)


def balance_to(job: Job, month: Month) -> Balance | None:
    network = network_of(job.dataset, month, job.settings)
    if network is None:
        return None
    dataset, totals = _in_reach(job.dataset, network), BilledTotals(network)
    partitions = dataset.bucket_ranges(job.settings.compute.partition_rows)
    parts = job.run("add up bills", partial(_billed_in, dataset, network), partitions)
    for billed in _reported("Adding up bills", parts):
        totals.add(billed)
    return balance_of(dataset, network, totals, job.settings, job.run)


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


def _in_reach(dataset: Dataset, network: Network) -> Dataset:
    """The first bill of the months may start at a much older read."""
    oldest = Month(network.months.start - LONGEST_PERIOD_DAYS // 30)
    return dataset.read_between(oldest, Month(network.months[-1]))


def _billed_in(dataset: Dataset, network: Network, buckets: range) -> Billed:
    partition = partition_of(dataset, buckets)
    return billed_under(network, partition.ledger, partition.records)


def _claims_in(dataset: Dataset, catchment: Catchment, buckets: range) -> pd.DataFrame:
    partition = partition_of(dataset, buckets)
    return claims_from_bills(catchment, partition.ledger, partition.records)


def _reported(doing: str, parts: Iterator[Part]) -> Iterator[Part]:
    for number, part in enumerate(parts, 1):
        log.debug("%s: part %d", doing, number)
        yield part

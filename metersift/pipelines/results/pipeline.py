"""What the visits of some months brought in, and who bore them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial, reduce
from pathlib import Path

import numpy as np
import pandas as pd

from metersift.cases.money import price_on, with_money
from metersift.common.arrays import Array, days_of, month_of, texts
from metersift.common.errors import UsageError, did_you_mean
from metersift.common.months import Month
from metersift.features import columns
from metersift.features.as_of import as_first_issued
from metersift.features.inputs import InputSpec, inputs_from_bills
from metersift.features.partition import Partition
from metersift.features.peers import PeerUse, add_totals, peer_totals
from metersift.ledger import frames
from metersift.pipelines.field.visits import visits_made
from metersift.pipelines.job import Job, log
from metersift.pipelines.losses import loss_trend
from metersift.pipelines.months import arrived_months
from metersift.pipelines.partitions import past_partition_of, within_reach
from metersift.pipelines.results.pilot import pilot_months, pilot_verdict
from metersift.pipelines.results.prospects import prospects_by
from metersift.reports.results import write_results_files
from metersift.results.budget import Budget, budgets, rates_of
from metersift.results.fairness import fairness, group_counts
from metersift.results.period import WITHDRAWN, Results, crews_doubted_in, tallies, use_after
from metersift.results.regained import Regained, regained_by, repairs_among
from metersift.sources.words import plain
from metersift.store.dataset import Dataset
from metersift.store.deliveries import of_table
from metersift.store.parts import buckets_of

_USUAL_MONTHS = 12
_MONTHS_BEFORE_VISITS = 12
_RECORDED = ["zone", "tariff", "property_type"]


def gather_results(
    job: Job, first: Month | None, last: Month | None, fairness_by: Sequence[str] = ()
) -> Results:
    """By default, of the last twelve months with visits."""
    dataset, orders = job.dataset, frames.orders(job.ledger)
    by = _fairness_columns(dataset, job.settings.results.fairness_by, fairness_by)
    every_visit = pd.concat([visits_made(job), _withdrawn_with_money(job)], ignore_index=True)
    # Payments follow visits, so a period with no end given takes them in up to today.
    paid_until = last or Month.of(date.today())
    first, last = _period(every_visit, first, last)
    reached = every_visit[every_visit["is_reached"]]
    is_latest = every_visit.index.isin(reached.drop_duplicates("customer_id", keep="last").index)
    visits = every_visit.assign(is_latest=is_latest)[every_visit["month"].between(first, last)]
    is_of_customer = visits["customer_id"].notna() & (visits["outcome"] != WITHDRAWN)

    # Use is followed up to the latest bills, however long ago the period ended.
    latest = max([last, *arrived_months(dataset.deliveries)])
    months = range(first - _MONTHS_BEFORE_VISITS, latest + 1)
    spec = InputSpec(len(months), len(months))
    dataset = within_reach(dataset, spec, range(months.stop, months.stop + 1))
    work = partial(_follow_use, dataset, visits[is_of_customer], months, by)
    partitions = dataset.bucket_ranges(job.settings.compute.partition_rows)
    parts = []
    for number, each in enumerate(job.run("follow use", work, partitions), 1):
        log.debug("Reading bills: %d of %d", number, len(partitions))
        parts.append(each)
    followed_visits = pd.concat(each.visits for each in parts)
    visits = with_money(visits.join(followed_visits[["zone", "tariff"]]), date.today())
    use = _use_after(followed_visits, parts, months)
    priced = use.join(visits["recovered_kwh"]).assign(price=_prices(job, visits))
    visits = visits.join(repairs_among(priced)[["regained_kwh", "regained_amount"]])
    regained = regained_by(priced)
    # A queue is worked in the month after its own.
    worked = orders.assign(month=orders["month"] + 1)
    worked = worked[worked["month"].between(first, last)]
    unplaced = frames.payments(job.ledger).query("case_id.isna()")
    is_in_period = pd.Series(month_of(days_of(unplaced["paid_on"]))).between(first, paid_until)

    pilot = pilot_months(orders[orders["month"] < last])
    has_pilot = bool(visits["queue"].isin(pilot).any())
    until_last = every_visit[every_visit["month"] <= last]
    return Results(
        first=first,
        last=last,
        tallies=tallies(visits, worked, job.settings.queue.visit_cost),
        use_after=use,
        fairness=fairness(pd.concat((each.groups for each in parts), ignore_index=True)),
        visit_cost=job.settings.queue.visit_cost,
        paid_without_case=unplaced.loc[is_in_period.to_numpy(), "amount"].sum(),
        pilot=pilot_verdict(job, orders, until_last, pilot) if has_pilot else None,
        loss_trend=loss_trend(job, last),
        regained=regained,
        budget=_budget(job, last, visits.loc[followed_visits.index], regained),
        doubted_crews=crews_doubted_in(every_visit, first.through(last)),
    )


def write_results(job: Job, results: Results, out: Path | None = None) -> Path:
    folder = out or job.workspace / "reports" / f"results-{results.first}-to-{results.last}"
    language = job.language
    write_results_files(results, folder, language, job.settings.case.currency)
    return folder


def _budget(job: Job, last: Month, visits: pd.DataFrame, regained: Regained) -> Budget | None:
    prospects, queue = prospects_by(job, last), job.settings.queue
    if prospects is None or visits.empty:
        return None
    rates = rates_of(visits, queue.visit_cost, regained.for_each_kwh)
    return Budget(prospects, rates, budgets(prospects, rates, queue.price_per_kwh))


def _prices(job: Job, visits: pd.DataFrame) -> pd.Series:
    """Today's price of a kWh on each visit's tariff, or the queue's where it has none."""
    tariffs, listed = visits["tariff"].fillna(""), job.settings.case.prices
    prices = {each: price_on(date.today(), each, listed) for each in tariffs.unique()}
    return tariffs.map(prices).astype(float).fillna(job.settings.queue.price_per_kwh)


def _withdrawn_with_money(job: Job) -> pd.DataFrame:
    """Withdrawing a visit's report undoes no notice, so such a case still counts, as no visit."""
    rows = frames.visits(job.ledger, is_withdrawn=True).dropna(subset="notified_amount")
    nothing = dict.fromkeys(
        ["cost", "recovered_kwh", "connections_removed", "accounts_opened"], 0.0
    )
    month = month_of(days_of(rows["inspected_on"]))
    return rows.assign(outcome=WITHDRAWN, is_reached=False, month=month, **nothing)


def _period(visits: pd.DataFrame, first: Month | None, last: Month | None) -> tuple[Month, Month]:
    if visits.empty:
        raise UsageError("No visit has an outcome yet.", "Ingest the crews' outcomes first.")
    earliest, latest = (Month(month) for month in visits["month"].agg(["min", "max"]))
    last = last or max(latest, first or latest)
    first = first or min(max(last.shifted(1 - _USUAL_MONTHS), earliest), last)
    if not visits["month"].between(first, last).any():
        raise UsageError(
            f"No visit was made from {first} to {last}.",
            f"The visits on record run from {earliest} to {latest}; "
            "a queue's visits are made in the month after it.",
        )
    return first, last


def _fairness_columns(dataset: Dataset, usual: Sequence[str], asked: Sequence[str]) -> list[str]:
    """A usual column that the customers lack is passed over. One that is asked for is refused."""

    def stored_names(names: Sequence[str]) -> list[str]:
        return [plain(name).replace(" ", "_") for name in names]

    known = {name for each in of_table(dataset.deliveries, "customers") for name in each.columns}
    for name in set(stored_names(asked)) - known:
        raise UsageError(f"The customers have no column '{name}'.", did_you_mean(name, known))
    return [name for name in dict.fromkeys(stored_names([*usual, *asked])) if name in known]


@dataclass(frozen=True)
class _PartitionUse:
    """One partition's visits with their customers' records, and the use of each by month."""

    visits: pd.DataFrame
    use: Array
    peer_totals: pd.DataFrame
    groups: pd.DataFrame


def _follow_use(
    dataset: Dataset, visits: pd.DataFrame, months: range, by: list[str], buckets: range
) -> _PartitionUse:
    """Bills count as first issued, and records as they were known: a found fraud changes both."""
    past = past_partition_of(dataset, buckets)
    bucket = buckets_of(pd.Index(visits["customer_id"]))
    visits = visits[(bucket >= buckets.start) & (bucket < buckets.stop)]
    ids = visits["customer_id"]
    records = past.records.at(ids, days_of(visits["inspected_on"]))
    visits = visits.assign(**{name: texts(records, name) for name in _RECORDED})

    bills = as_first_issued(past.readings[past.readings["customer_id"].isin(ids)])
    visited = Partition(bills, past.customers, past.inspections)
    cutoff = np.full(len(ids), months.stop)
    inputs = inputs_from_bills(visited, ids, cutoff, InputSpec(len(months), len(months)))

    # A visited customer counts in the group that the first visit found them in.
    everyone = pd.Series(past.records.ids, dtype="str")
    first_visit = visits.drop_duplicates("customer_id").set_index("customer_id")["inspected_on"]
    today = pd.Timestamp(Month(months.stop).first_day)
    day = days_of(first_visit.reindex(everyone).fillna(today))
    customers = past.records.at(everyone, day).assign(customer_id=everyone)
    groups = group_counts(customers, visits, by)
    return _PartitionUse(visits, columns.series(inputs), peer_totals(past, months), groups)


def _use_after(visits: pd.DataFrame, parts: list[_PartitionUse], months: range) -> pd.DataFrame:
    peers = PeerUse(reduce(add_totals, (each.peer_totals for each in parts)), months)
    peer_use = peers.daily_averages(visits, np.full(len(visits), months.stop), len(months))
    use = np.concatenate([each.use for each in parts])
    followed = use_after(visits, use, peer_use, Month(months.start))
    return followed[visits["is_reached"]].sort_values(["inspected_on", "customer_id"])

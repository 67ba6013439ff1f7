"""The results page against the simulator's truth: `python -m benchmarks.results [PART ...]`.

The `PARTS` are named at the end. The methods were chosen on seeds 1 to 6, which none of them uses.
"""

import copy
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import SPEC, print_heading, print_row
from metersift.common.arrays import days_of, month_of
from metersift.common.months import Month
from metersift.features import columns
from metersift.features.inputs import (
    InputSpec,
    build_inputs,
    context_of,
    context_share,
    inputs_from_bills,
)
from metersift.features.partition import Partition
from metersift.fieldwork.relapses import relapses
from metersift.pipelines.ingest.pipeline import ingest_files
from metersift.pipelines.job import reading, writing
from metersift.pipelines.queue.pipeline import publish_queue
from metersift.pipelines.results.pipeline import gather_results
from metersift.pipelines.results.prospects import prospects_by
from metersift.pipelines.simulate import write_tables
from metersift.pipelines.train.pipeline import train_and_register
from metersift.ranking.pilot import pilot_visits
from metersift.results.budget import BUDGET_MONTHS
from metersift.results.period import use_after
from metersift.results.pilot import verdict_from_counts, visits_needed
from metersift.results.regained import regained_by, repairs_among, year_after
from metersift.settings.sources import Upload
from metersift.simulation.office import PRICE_PER_KWH
from metersift.simulation.playthrough import Playthrough
from metersift.simulation.utility import Utility
from metersift.store.queues import VISITS, entries_in, folder_of
from metersift.store.workspace import Workspace
from metersift.tables import TABLES

CUSTOMERS, SEED, SEEDS = 20_000, 7, range(101, 111)
MONTHS = Month.parse("2022-01").through(Month.parse("2025-06"))
PILOTS, LOOKS, VISITS_AN_ARM, LIFT = 1000, 24, 100, 1.5
PLAYED_CUSTOMERS, CAPACITY = 5000, 80


def pilot_errors() -> None:
    """Someone looks every month for two years, and stops at the first verdict."""
    rng = np.random.default_rng(SEED)
    print_heading("Hit rate of both", "A false winner", "The same, by a monthly z-test")
    visits = np.tile([VISITS_AN_ARM, VISITS_AN_ARM, 0], (LOOKS, 1))
    for rate in (0.03, 0.15, 0.4):
        frauds = rng.binomial(visits, rate, (PILOTS, *visits.shape))
        winners = pd.Series(_first_verdict(visits, each) for each in frauds)
        model, own_list, _ = frauds.cumsum(axis=1).T
        pooled = (model + own_list) / (2 * visits[:, :1].cumsum(axis=0))
        noise = np.sqrt((model + own_list) * (1 - pooled))
        by_z_test = (abs(model - own_list) > 1.96 * noise).any(axis=0).mean()
        print_row(
            f"{rate:.0%}", f"{winners.isin(['model', 'list']).mean():.1%}", f"{by_z_test:.1%}"
        )

    print_heading("The list's hit rate", "Lift", "Visits stated", "The model wins by then")
    for rate, lift in ((0.05, 2), (0.1, 1.5), (0.1, 2), (0.2, 1.5)):
        needed = visits_needed(rate, lift)
        months, rest = divmod(needed // 2, VISITS_AN_ARM)
        visits = np.outer([VISITS_AN_ARM] * months + [rest], [1, 1, 0])
        frauds = rng.binomial(visits, [rate * lift, rate, 0], (PILOTS, *visits.shape))
        winners = pd.Series(_first_verdict(visits, each, lift) for each in frauds)
        print_row(f"{rate:.0%}", lift, f"{needed:,}", f"{(winners == 'model').mean():.0%}")


def _first_verdict(visits: np.ndarray, frauds: np.ndarray, lift: float = LIFT) -> str:
    for months in range(1, len(visits) + 1):
        winner = verdict_from_counts(visits[:months], frauds[:months], lift).winner
        if winner != "undecided":
            break
    return winner


def pilot_errors_with_shared_picks(pilots: int = 200, months: int = 6) -> None:
    """Through the real split, between two equally good rankings that often pick the same people."""
    rng = np.random.default_rng(SEED)
    candidates = pd.DataFrame({"customer_id": np.arange(1, 1001).astype(str)})
    winners, shared = [], []
    for _ in range(pilots):
        counts = []
        for month in MONTHS[:months]:
            risk = rng.normal(size=len(candidates))
            by_model, by_list = risk + rng.normal(0, 0.7, (2, len(risk)))
            rows = candidates.assign(is_fraud=risk + rng.normal(size=len(risk)) > 2)
            own_list = candidates.assign(rank=-by_list)
            chosen = pilot_visits(rows.iloc[np.argsort(-by_model)], own_list, 200, month, SEED)
            arms = chosen.groupby("pilot_arm")["is_fraud"].agg(["size", "sum"])
            counts.append(arms.loc[["model", "list", "both"]].to_numpy().T)
        visits, frauds = np.stack(counts, axis=1)
        winners.append(_first_verdict(visits, frauds))
        shared.append(visits[:, 2].sum() / visits.sum())
    print_heading("Visits that both picked", "A false winner")
    print_row(f"{np.mean(shared):.0%}", f"{pd.Series(winners).isin(['model', 'list']).mean():.1%}")


def _inputs(partition: Partition, ids: pd.Series, spec: InputSpec) -> pd.DataFrame:
    cutoff = np.full(len(ids), MONTHS[-1] + 1)
    months = spec.months(cutoff[0], cutoff[0])
    context = context_of([context_share(partition, months)], months)
    return build_inputs(partition, context, ids, cutoff, spec)


def relapse_hits() -> None:
    """Of the frauds found 6 to 24 months ago, as simulated and as if no repair had held a day."""
    rows = []
    for seed in SEEDS[:5]:
        utility = Utility(CUSTOMERS, MONTHS, seed)
        unrepaired = utility.readings()
        visits = utility.past_inspections(MONTHS)
        reached = visits.query("outcome != 'no_access'").sort_values("inspected_on")
        latest = reached.drop_duplicates("customer_id", keep="last")
        is_old_enough = latest["inspected_on"].map(Month.of).between(MONTHS[-24], MONTHS[-6])
        ids = latest.loc[is_old_enough & (latest["outcome"] == "fraud"), "customer_id"]
        steals = utility.truth().set_index("customer_id").loc[ids, "is_stealing"].to_numpy()
        every_issue = utility.tables(visits, back_billing=True)["readings"]
        reissues = every_issue[every_issue["known_on"].notna()]
        all_steal = np.full(len(ids), True)
        for bills, readings, is_real in (
            ("As first issued", utility.readings(), steals),
            ("Reissued", every_issue, steals),
            ("Never repaired", unrepaired, all_steal),
            ("Never repaired, and reissued", pd.concat([unrepaired, reissues]), all_steal),
        ):
            inputs = _inputs(Partition(readings, utility.customers, visits), ids, SPEC)
            is_named = ids.index.isin(relapses(visits, ids, inputs).index)
            rows.append([bills, len(ids), sum(is_real), sum(is_named), sum(is_real & is_named)])
    print_heading("Bills", "Past frauds", "Stealing again", "Named", "Of those, stealing")
    for row in pd.DataFrame(rows).groupby(0, sort=False).sum().itertuples():
        print_row(*row)


def _truly_regained(followed: pd.DataFrame, uncaught: Utility) -> float:
    """Money a year from the measured repairs, against the same utility with no visit ever made."""
    repairs = repairs_among(followed.assign(price=PRICE_PER_KWH)).dropna(subset="regained_kwh")
    ids, months = repairs["customer_id"], uncaught.months
    bills = uncaught.readings()
    partition = Partition(bills[bills["customer_id"].isin(ids)], uncaught.customers, repairs)
    cutoff, spec = np.full(len(ids), months[-1] + 1), InputSpec(len(months), len(months))
    use = columns.series(inputs_from_bills(partition, ids, cutoff, spec))
    visit = month_of(days_of(repairs["inspected_on"])) - months[0]
    unrepaired = year_after(repairs, use, use, visit)["year_after_kwh"]
    return PRICE_PER_KWH * (repairs["year_after_kwh"] - unrepaired).sum()


def _years_of_repairs(customers: int, seed: int) -> Iterator[dict[str, float]]:
    """Each of two years as its page shows it at its end, with the truth that later bills give."""
    uncaught = Utility(customers, MONTHS, seed)
    utility = copy.deepcopy(uncaught)
    visits = utility.past_inspections(MONTHS).query("outcome != 'no_access'")
    visits = visits.assign(month=month_of(days_of(visits["inspected_on"])), is_latest=True)
    partition = Partition(utility.readings(), utility.customers, visits)
    inputs = _inputs(partition, visits["customer_id"], InputSpec(len(MONTHS), len(MONTHS)))
    use, peer_use = columns.series(inputs), columns.series(inputs, columns.PEER_USE)
    in_the_end = use_after(visits, use, peer_use, MONTHS[0])
    for end in (len(MONTHS) - 24, len(MONTHS) - 12):
        then = use_after(visits, use[:, :end], peer_use[:, :end], MONTHS[0])
        then = then.assign(price=PRICE_PER_KWH, recovered_kwh=visits["recovered_kwh"])
        then = then[visits["month"].between(MONTHS[end - 12], MONTHS[end - 1])]
        is_measured = repairs_among(then)["regained_kwh"].notna()
        measured, others = (is_measured.index[each] for each in (is_measured, ~is_measured))
        yield vars(regained_by(then)) | {
            "truth": _truly_regained(in_the_end.loc[measured], uncaught),
            "truly_awaited": _truly_regained(in_the_end.loc[others], uncaught),
        }


def regained_errors() -> None:
    """Of the utility's own visits, against each repair's first whole year."""

    def spread(ratio: pd.Series) -> str:
        return f"{ratio.median():.2f} ({ratio.min():.2f} to {ratio.max():.2f})"

    headings = ["Repairs", "Over the truth", "Interval", "It covers", "Projected over the truth"]
    print_heading("Customers", *headings)
    for customers in (CUSTOMERS // 5, CUSTOMERS):
        rows = pd.DataFrame(year for seed in SEEDS for year in _years_of_repairs(customers, seed))
        print_row(
            *(f"{customers:,}", round(rows["measured"].mean())),
            spread(rows["amount"] / rows["truth"]),
            f"±{(rows['high'] / rows['amount'] - 1).median():.0%}",
            f"{rows['truth'].between(rows['low'], rows['high']).sum()} of {len(rows)}",
            spread(rows["awaited"] / rows["truly_awaited"]),
        )


class Played:
    """A simulated utility whose crews work metersift's queues, in a workspace of its own."""

    def __init__(self, root: Path, customers: int, seed: int, to_play: int) -> None:
        self.root = Workspace.open_or_create(root).root
        self.world = Playthrough(customers, 30, MONTHS[-1], seed, to_play)
        self._ingest(self.world.history())
        with writing(self.root) as job:
            train_and_register(job, job.recipe())

    def _ingest(self, export: dict[str, pd.DataFrame]) -> None:
        with writing(self.root) as job, job.workspace.staging() as folder:
            written = write_tables([export], folder)
            ingest_files(job, [Upload(folder / f"{t}.parquet", t) for t in TABLES if t in written])

    def queue(self, capacity: int) -> pd.Series:
        with writing(self.root, [f"queue.capacity={capacity}"]) as job:
            entries = entries_in(folder_of(job.workspace, publish_queue(job, self.world.month)))
        return entries.loc[entries["selected_as"].isin(VISITS), "customer_id"]

    def month(self, capacity: int) -> pd.DataFrame:
        export = self.world.next_month(self.queue(capacity))
        self._ingest(export)
        return export["inspections"]

    def forked(self, name: str) -> "Played":
        fork = copy.deepcopy(self)
        fork.root = shutil.copytree(self.root, self.root.with_name(name))
        return fork


def budget_errors() -> None:
    """After two queues, the page's budget is set against half a year played at each capacity."""
    headings = ["Frauds: stated", "Found", "kWh: stated", "Recovered", "Regained: stated", "True"]
    print_heading("Seed", "Visits", *headings)
    for seed in SEEDS[:3]:
        with tempfile.TemporaryDirectory() as folder:
            played = Played(Path(folder, "start"), PLAYED_CUSTOMERS, seed, 2 + BUDGET_MONTHS)
            first_month = played.world.month.shifted(1)
            for _ in range(2):
                played.month(CAPACITY)
            shown = played.forked("shown")
            shown.queue(CAPACITY)
            stated = gather_results(reading(shown.root), None, None).budget.rows.set_index("visits")
            for capacity in (CAPACITY // 2, CAPACITY, 2 * CAPACITY):
                fork = played.forked(str(capacity))
                visits = pd.concat(fork.month(capacity) for _ in range(BUDGET_MONTHS))
                frauds, kwh = (visits["outcome"] == "fraud").sum(), visits["recovered_kwh"].sum()
                results = gather_results(reading(fork.root), first_month, None)
                uncaught = Utility(PLAYED_CUSTOMERS, fork.world.utility.months, seed)
                print_row(
                    *(seed, capacity, f"{stated['frauds'][capacity]:.1f}"),
                    *(f"{frauds / BUDGET_MONTHS:.1f}", f"{stated['recovered_kwh'][capacity]:,.0f}"),
                    f"{kwh / BUDGET_MONTHS:,.0f}",
                    f"{results.regained.low:,.0f} to {results.regained.high:,.0f}",
                    f"{_truly_regained(results.use_after, uncaught):,.0f}",
                )


def meter_choices() -> None:
    """The share of the unvisited theft under unmetered transformers that a fifth of them hold."""
    print_heading("Seed", "Unmetered", "The page's fifth", "The most billed", "The best")
    for seed in SEEDS[:3]:
        with tempfile.TemporaryDirectory() as folder:
            played = Played(Path(folder, "start"), CUSTOMERS, seed, 1)
            queued, month = played.queue(300), played.world.month
            listed = prospects_by(reading(played.root), month).unmetered["transformer"]
        utility = played.world.utility
        stolen = utility.stolen()
        stolen = stolen[(stolen["month"] == str(month)) & ~stolen["customer_id"].isin(queued)]
        transformer = utility.customers.set_index("customer_id")["transformer"]
        stolen, billed = (
            rows[kwh].groupby(rows["customer_id"].map(transformer)).sum().reindex(listed).fillna(0)
            for rows, kwh in ((stolen, "stolen_kwh"), (utility.readings(), "kwh"))
        )
        fifth = len(listed) // 5
        choices = (listed[:fifth], billed.nlargest(fifth).index, stolen.nlargest(fifth).index)
        print_row(seed, len(listed), *(f"{stolen[c].sum() / stolen.sum():.0%}" for c in choices))


PARTS = {
    "pilots": [pilot_errors, pilot_errors_with_shared_picks],
    "relapses": [relapse_hits],
    "regained": [regained_errors],
    "budget": [budget_errors],
    "meters": [meter_choices],
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        for measure in PARTS[part]:
            measure()

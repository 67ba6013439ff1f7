"""The network's balance against known answers: `python -m benchmarks.balance DATA [PART ...]`.

The parts are `feeders`, `theft`, `draws`, `simulator` and `trend`. The method was tuned on seeds
under 300. The balance's cost is in benchmarks.speed.
"""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import metersift
from benchmarks.draws import THEFTS, Draw, seeded_draw, shared_draw
from benchmarks.harness import SETTINGS, print_heading, print_row
from metersift.balance import tables as views
from metersift.balance.areas import FAULTS, LOSSES, Balance, balanced
from metersift.balance.billed import BilledTotals, billed_in
from metersift.balance.metering import supply_of, whole_supply, with_daily_load
from metersift.balance.network import Network
from metersift.balance.sharing import share_out, suspects_from_bills
from metersift.balance.tracing import traced
from metersift.common.months import Month
from metersift.features.partition import Partition
from metersift.pipelines.ingest.pipeline import ingest_files
from metersift.pipelines.job import Job, writing
from metersift.pipelines.losses import report_losses
from metersift.pipelines.train.pipeline import train_and_register
from metersift.settings.recipes import load_recipe
from metersift.settings.sources import Upload
from metersift.simulation.utility import Utility
from metersift.store.workspace import Workspace
from metersift.tables import Table

MONTH = Month.parse("2024-12")
# Supply and export, less use and street lights, summed straight from the regulator's files.
FEEDER_LOSS_KWH = {"1_TAP2_1": 2_876_366, "2_TAP2_1": 2_880_455}
BILLS: list[Table] = ["customers", "readings"]
GRID: list[Table] = ["network", "supply"]
WORST, VISITS, SIMULATED_CUSTOMERS = 20, 200, 40_000
SEEDS = range(300, 303)
FOUND_BY_CREWS, UNPLACED_SHARE = 0.9, 0.03
NO_VISITS = pd.DataFrame({"customer_id": [""], "inspected_on": pd.Timestamp(0), "outcome": ""})[:0]

Tables = dict[str, pd.DataFrame]
# For each question, whether each case of it came out right.
Outcomes = dict[str, pd.Series]


@contextmanager
def new_job() -> Iterator[Job]:
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace.open_or_create(Path(folder) / "workspace")
        with writing(workspace.root) as job:
            yield job


def ingest(job: Job, folder: Path, tables: Sequence[Table]) -> None:
    ingest_files(job, [Upload(folder / f"{table}.parquet", table) for table in tables], None)


def ranked_areas(job: Job) -> pd.DataFrame:
    return report_losses(job, MONTH, job.workspace / "losses").set_index("asset_id")


def share_of_the_worst(areas: pd.DataFrame, true_kwh: pd.Series) -> str:
    """What the worst-ranked metered transformers hold, as a share of what the true worst do."""
    ranked = true_kwh[areas.index[areas["kind"] == "transformer"]]
    return f"{ranked.head(WORST).sum() / ranked.nlargest(WORST).sum():.1%}"


def feeders(data: Path) -> None:
    with new_job() as job:
        ingest(job, data / "aneel", BILLS + GRID)
        areas = ranked_areas(job)
    print_heading("Feeder", "loss_kwh in 2024", "From the files", "Difference", "technical_kwh")
    for feeder, expected in FEEDER_LOSS_KWH.items():
        loss, technical = areas.loc[feeder, ["loss_kwh", "technical_kwh"]]
        difference = f"{loss / expected - 1:.5%}"
        print_row(feeder, f"{loss:,.0f}", f"{expected:,}", difference, f"{technical:,.0f}")


def theft(data: Path) -> None:
    """One model serves both trained rankings, so the balance is all that differs."""
    folder, scores = data / "aneel-simulated-theft", {}
    with new_job() as job:
        ingest(job, folder, BILLS + GRID)
        areas = ranked_areas(job)
        scores["No inspections, with the balance"] = scored(job)
    with new_job() as job:
        ingest(job, folder, BILLS)
        scores["No inspections, bills alone"] = scored(job)
        ingest(job, folder, ["inspections"])
        train_and_register(job, load_recipe("default"))
        scores["Trained, bills alone"] = scored(job)
        ingest(job, folder, GRID)
        scores["Trained, with the balance"] = scored(job)

    lost = pd.read_parquet(folder / "area_truth.parquet").set_index("asset_id")
    print_heading(f"The {WORST} worst-ranked metered transformers", "Share of the true worst")
    print_row("All stolen kWh", share_of_the_worst(areas, lost["stolen_kwh"] + lost["hooked_kwh"]))
    print_row("Without connections on no account", share_of_the_worst(areas, lost["stolen_kwh"]))

    truth = pd.read_parquet(folder / "truth.parquet").set_index("customer_id")
    print_heading(f"The top {VISITS} that may be visited", "By", "Thieves", "Stolen kWh")
    for name, rows in sorted(scores.items()):
        rows = rows[rows["excluded_because"].isna()].join(truth, on="customer_id")
        for column in rows[["score", "expected_kwh"]].dropna(axis=1):
            top = rows.nlargest(VISITS, column)
            print_row(name, column, top["is_thief"].sum(), f"{top['stolen_kwh'].sum():,.0f}")


def scored(job: Job) -> pd.DataFrame:
    return metersift.open(job.workspace.root).scores(str(MONTH))


@dataclass(frozen=True)
class Found:
    """The balance of some tables, made in memory. `areas` and `shares` are indexed by their ids."""

    balance: Balance
    areas: pd.DataFrame
    shares: pd.DataFrame


def found_in(tables: Tables) -> Found:
    balance, billed = untraced(tables, MONTH)
    balance = traced(balance, billed.customers)
    (shares,) = share_out(balance, [suspects_from_bills(balance.area_map, *billed.customers[0])])
    areas = views.by_area(balance, [shares], 1).set_index("asset_id")
    return Found(balance, areas, shares.set_index("customer_id"))


def untraced(tables: Tables, last: Month) -> tuple[Balance, BilledTotals]:
    network = Network.of(tables["network"], last, SETTINGS.balance.history_months)
    supply = whole_supply([supply_of(tables["supply"], network)], network)
    network = with_daily_load(network, supply)
    partition = Partition(tables["readings"], tables["customers"], tables["inspections"])
    billed = BilledTotals(network)
    billed.add(billed_in(network, partition, {}))
    return balanced(network, billed, supply, SETTINGS.balance), billed


def judged(tables: Tables, found: Found, customers: pd.DataFrame, lost: pd.DataFrame) -> Outcomes:
    """Against each customer's true `transformer`, `stolen` kWh and whether they `steal` now, and
    each transformer's kWh that were `hooked` on no account, and `unbilled` to its customers.
    """
    areas, lost = found.areas, lost.reindex(found.areas.index, fill_value=0)
    is_hooked = lost["hooked"] > lost["unbilled"]
    is_losing = lost["hooked"] + lost["unbilled"] > areas["uncertainty_kwh"]
    moves = views.misfiled_customers(found.balance)
    named, pairs = moves.dropna(), moves[moves["customer_id"].isna()]
    filed = tables["customers"].drop_duplicates("customer_id").set_index("customer_id")
    true_pairs = pd.MultiIndex.from_arrays(
        [filed["transformer"], customers["transformer"][filed.index]]
    )
    fed_by = named["customer_id"].map(customers["transformer"])
    claimed = areas["accountable_kwh"] + areas["caught_kwh"]
    return {
        "Patrols where most of the loss is on no account": is_hooked[areas["needs_patrol"]],
        "Such losses that get a patrol": areas["needs_patrol"][is_hooked & areas["cause"].notna()],
        "Put down to customers, rightly": ~is_hooked[areas["cause"].isin(["customers", "caught"])],
        "Losses whose cause cannot be told": areas["cause"].dropna() == "cannot_tell",
        **_after_sweeps(tables, areas, customers, lost),
        "Shares within the loss": claimed <= areas["own_unexplained_kwh"].clip(0).fillna(0) + 1,
        "Customers named as misfiled who are": fed_by != named["filed_under"],
        "And whose transformer is named rightly": fed_by == named["fed_by"],
        "Pairs named with a misfiled customer": pd.Series(
            pd.MultiIndex.from_frame(pairs[["filed_under", "fed_by"]]).isin(true_pairs)
        ),
        "Areas called misfiled that hide a true loss": is_losing[areas["finding"] == "misfiled"],
        **_with_unplaced(tables, areas),
    }


def _after_sweeps(
    tables: Tables, areas: pd.DataFrame, customers: pd.DataFrame, lost: pd.DataFrame
) -> Outcomes:
    """Crews make every sweep that is asked for, in the last month."""
    swept, records = areas.index[areas["next_step"] == "sweep"], tables["customers"]
    rows = records.loc[records["transformer"].isin(swept), ["customer_id", "transformer"]]
    rows = rows.drop_duplicates().assign(inspected_on=pd.Timestamp(MONTH.first_day))
    is_found = rows["customer_id"].map(customers["steals"])
    is_found &= np.random.default_rng(0).random(len(rows)) < FOUND_BY_CREWS
    rows["outcome"] = np.where(is_found, "fraud", "clean")
    visits = pd.concat([tables["inspections"], rows], ignore_index=True)
    is_patrolled = found_in(tables | {"inspections": visits}).areas["needs_patrol"][swept]
    caught = customers.loc[rows["customer_id"][is_found]].groupby("transformer")["stolen"].sum()
    is_hooked = (lost["hooked"] > lost["unbilled"].sub(caught, fill_value=0)[lost.index])[swept]
    is_in_vain = ~swept.isin(rows["transformer"][is_found])
    return {
        "Patrols after a sweep, where most of what is left is on no account": is_hooked[
            is_patrolled
        ],
        "Sweeps that find nothing and lead to a patrol": is_patrolled[is_in_vain],
    }


def _with_unplaced(tables: Tables, areas: pd.DataFrame) -> Outcomes:
    """Some customers lose their transformer and feeder, and then their coordinates too."""
    records, outcomes = tables["customers"].copy(), {}
    ids = records["customer_id"].drop_duplicates().sample(frac=UNPLACED_SHARE, random_state=0)
    sound = areas.index[(areas["finding"] == "balanced") & (areas["kind"] == "transformer")]
    for name, columns in {"": ["transformer", "feeder"], " or place": ["latitude"]}.items():
        records.loc[records["customer_id"].isin(ids), columns] = None
        findings = untraced(tables | {"customers": records}, MONTH)[0].areas.set_index("asset_id")
        is_loss = findings["finding"][sound].isin(LOSSES)
        outcomes[f"Balanced areas that show a loss once 3 % have no asset{name}"] = is_loss
    return outcomes


def largest_thieves(found: Found, kwh_now: pd.Series) -> float:
    """What the top of the shares steal, of the most that as many customers do."""
    top = found.shares["accountable_kwh"].nlargest(VISITS).index
    return kwh_now.reindex(top).sum() / kwh_now.nlargest(VISITS).sum()


def print_outcomes(heading: str, runs: list[Outcomes], **shares: list[float]) -> None:
    print_heading(heading, "Result")
    for name in runs[0]:
        outcome = pd.concat(run[name] for run in runs)
        print_row(name, f"{outcome.sum():,} of {len(outcome):,}")
    for name, values in shares.items():
        print_row(name.replace("_", " ").capitalize(), f"{np.mean(values):.1%}")


def draws(data: Path) -> None:
    """Simulated theft on the real network: the shared draw, and then new ones of each kind."""
    folder = data / "aneel-simulated-theft"
    truth = pd.read_parquet(folder / "area_truth.parquet").set_index("asset_id")
    runs = {"The shared draw": [(shared_draw(data), truth["hooked_kwh"])], "New draws": []}
    for number, kind in enumerate(THEFTS.values()):
        made = [seeded_draw(data, kind, seed + len(SEEDS) * number) for seed in SEEDS]
        runs["New draws"] += [(draw, hooked_in(draw, data)) for draw in made]
    real = pd.read_parquet(data / "aneel" / "customers.parquet").set_index("customer_id")
    for heading, made in runs.items():
        outcomes, largest = [], []
        for draw, hooked in made:
            dated = {name: _dated(draw.tables[name]) for name in ("readings", "supply")}
            tables = draw.tables | dated | {"inspections": NO_VISITS}
            kwh_now = draw.stolen.iloc[:, -3:].mean(axis=1)
            customers = real[["transformer"]].assign(stolen=draw.stolen.sum(axis=1))
            customers["steals"] = kwh_now.reindex(real.index) > 0
            unbilled = customers.groupby("transformer")["stolen"].sum()
            lost = pd.DataFrame({"hooked": hooked, "unbilled": unbilled}).fillna(0)
            found = found_in(tables)
            outcomes.append(judged(tables, found, customers, lost))
            largest.append(largest_thieves(found, kwh_now))
        print_outcomes(heading, outcomes, theft_in_the_top_200=largest)


def hooked_in(draw: Draw, data: Path) -> pd.Series:
    """Each transformer's supply beyond its real use, its lights and the usual wires' 2.5 %."""

    def net(rows: pd.DataFrame) -> pd.Series:
        return rows["kwh"].mask(rows["direction"] == "export", -rows["kwh"])

    bills, real = (pd.read_parquet(data / "aneel" / f"{name}.parquet") for name in BILLS[::-1])
    fed_by = bills["customer_id"].map(real.set_index("customer_id")["transformer"])
    supply = draw.tables["supply"].set_index(["asset_id", "month"])
    use = net(bills).groupby([fed_by, bills["month"]]).sum().reindex(supply.index)
    extra = net(supply) - 0.025 * supply["kwh"] - supply["unmetered_kwh"] - use
    extra, use = (12 * each.groupby("asset_id").mean() for each in (extra, use.abs()))
    # Wires differ by up to 1.5 %, and such connections take at least 5 %.
    return extra.where(extra > 0.028 * use, 0)


def _dated(rows: pd.DataFrame) -> pd.DataFrame:
    start = pd.to_datetime(rows["month"])
    return rows.assign(period_start=start, period_end=start + pd.offsets.MonthEnd(0))


def simulated(customers: int, seed: int, months: int = 30) -> tuple[Utility, Tables]:
    span = MONTH.shifted(-months).through(MONTH)
    utility = Utility(customers, span, seed)
    return utility, utility.tables(utility.past_inspections(span), back_billing=True)


def simulator(data: Path) -> None:
    """Bills that straddle months, visits, back-bills, and faults that the other data lack."""
    outcomes, worst, largest = [], [], []
    for seed in SEEDS:
        utility, tables = simulated(SIMULATED_CUSTOMERS, seed)
        found = found_in(tables)
        areas = found.areas.query("kind == 'transformer'")
        truth = utility.area_truth().set_index("asset_id")
        whole, hooked = (
            truth.filter(like="last_year").sum(axis=1),
            truth["unregistered_kwh_last_year"],
        )
        lost = pd.DataFrame({"hooked": hooked, "unbilled": whole - hooked})
        names = {
            "true_transformer": "transformer",
            "stolen_kwh_last_year": "stolen",
            "is_stealing": "steals",
        }
        customers = utility.truth().set_index("customer_id").rename(columns=names)
        # A sweep finds a stuck meter too.
        stuck = customers.loc[customers["innocent_change"] == "fault", "transformer"]
        missed = stuck.map(truth["faulty_meters_kwh_last_year"] / stuck.value_counts())
        customers.loc[stuck.index, "stolen"] += missed
        customers.loc[missed.index[missed > 0], "steals"] = True
        least, _, most = views.whole_loss_kwh(found.balance)
        in_range = {"Whole losses within their range": pd.Series([least <= whole.sum() <= most])}
        outcomes.append(
            judged(tables, found, customers, lost)
            | _of_meters(areas, truth.loc[areas.index])
            | in_range
        )
        now = truth["lost_kwh_last_month"][areas.index]
        worst.append(now.head(WORST).sum() / now.nlargest(WORST).sum())
        stolen = utility.stolen().query(f"month == '{MONTH}'").set_index("customer_id")
        largest.append(largest_thieves(found, stolen["stolen_kwh"]))
    heading = f"{len(SEEDS)} × {SIMULATED_CUSTOMERS:,} simulated customers"
    print_outcomes(heading, outcomes, theft_in_the_top_200=largest, last_loss_in_the_worst_20=worst)


def _of_meters(areas: pd.DataFrame, truth: pd.DataFrame) -> Outcomes:
    meter, lost = truth["supply_meter"], truth.filter(like="last_year").sum(axis=1)
    is_within = (areas["own_unexplained_kwh"] - lost).abs() <= areas["uncertainty_kwh"]
    is_called_faulty, has_ended = areas["finding"].isin(FAULTS), areas["finding"] == "ended_loss"
    now, months_since = truth["lost_kwh_last_month"], int(MONTH) - areas["until"]
    is_over = now < lost / 12 / 2
    while_it_ran = (lost - now * months_since) / (12 - months_since)
    return {
        "True loss within the uncertainty": is_within[(meter == "sound") & (areas["months"] == 12)],
        "Dead meters found": (areas["finding"] == "dead_meter")[meter == "dead"],
        "Miswired meters found": is_called_faulty[meter == "miswired"],
        "Sound meters called faulty": is_called_faulty[meter == "sound"],
        "Losses called ended that are under half their year's mean": is_over[has_ended],
        "Or under half of their loss while it ran": (now < while_it_ran / 2)[has_ended],
        "Ended losses that a visit explains": areas["ended_by_visit_on"].notna()[has_ended],
        "Patrols at losses that are over": areas["needs_patrol"][
            is_over & (areas["beyond_doubt_kwh"] > 0)
        ],
    }


def trend(data: Path) -> None:
    """How the last month's unexplained share is revised, in utilities of the demo's size."""
    months, revisions = MONTH.shifted(-14).through(MONTH), {1: [], 3: []}
    for seed in SEEDS:
        _, tables = simulated(6000, seed, months=38)
        trends = {month: views.trend(untraced(tables, month)[0]) for month in months}
        share = {
            month: rows.set_index("month")["unexplained_share"] for month, rows in trends.items()
        }
        for later, points in revisions.items():
            points += [100 * (share[m + later][m] - share[m][m]) for m in months[:12]]
    print_heading("Months later", "Revised up", "Mean, points", "Mean size", "Largest")
    for later, points in revisions.items():
        sizes = (np.mean(points), np.abs(points).mean(), np.abs(points).max())
        up = f"{np.greater(points, 0).sum()} of {len(points)}"
        print_row(later, up, *(f"{each:.2f}" for each in sizes))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (feeders, theft, draws, simulator, trend)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))

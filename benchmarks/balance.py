"""The network's balance against known answers: `python -m benchmarks.balance DATA [PART ...]`.

The parts are `feeders`, `theft` and `simulator`. The balance's cost is in benchmarks.speed.
"""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

import metersift
from benchmarks.harness import print_heading, print_row
from metersift.balance.areas import FAULTS, LOSSES
from metersift.common.months import Month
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


def simulator(data: Path) -> None:
    """Bills that straddle months, and the faults that the other data lack."""
    months = MONTH.shifted(-30).through(MONTH)
    utility = Utility(SIMULATED_CUSTOMERS, months, seed=0)
    tables = utility.tables(utility.past_inspections(months))
    with new_job() as job, tempfile.TemporaryDirectory() as folder:
        for table in BILLS + GRID:
            tables[table].to_parquet(Path(folder) / f"{table}.parquet")
        ingest(job, Path(folder), BILLS + GRID)
        areas = ranked_areas(job).query("kind == 'transformer'")
        moves = pd.read_csv(job.workspace / "losses" / "misfiled.csv", dtype="str").dropna()

    truth = utility.area_truth().set_index("asset_id").loc[areas.index]
    lost = truth.filter(like="kwh").sum(axis=1)
    is_sound, is_loss = truth["supply_meter"] == "sound", areas["finding"].isin(LOSSES)
    is_whole_year = is_sound & (areas["months"] == 12)
    is_hooked = truth["unregistered_kwh_last_year"] > lost / 2
    is_called_faulty = areas["finding"].isin(FAULTS)
    fed_by = moves["customer_id"].map(utility.truth().set_index("customer_id")["true_transformer"])
    error = (areas["own_unexplained_kwh"] - lost).abs()
    outcomes = {
        "True loss within the uncertainty": (error <= areas["uncertainty_kwh"])[is_whole_year],
        "Dead meters found": (areas["finding"] == "dead_meter")[truth["supply_meter"] == "dead"],
        "Miswired meters found": is_called_faulty[truth["supply_meter"] == "miswired"],
        "Sound meters called faulty": is_called_faulty[is_sound],
        "Customers called misfiled who are": fed_by != moves["filed_under"],
        "Patrols, where most of a loss is on no account": areas["needs_patrol"][
            is_loss & is_hooked
        ],
        "Patrols, at other losses": areas["needs_patrol"][is_loss & ~is_hooked],
    }
    print_heading(f"{SIMULATED_CUSTOMERS:,} simulated customers", "Result")
    print_row(f"The {WORST} worst-ranked, of the true worst", share_of_the_worst(areas, lost))
    for name, outcome in outcomes.items():
        print_row(name, f"{outcome.sum():,} of {len(outcome):,}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (feeders, theft, simulator)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))

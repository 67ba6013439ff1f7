"""A new utility's first six queues: `python -m benchmarks.replay DATA [DRAW ...]`.

The customers and their use are real, and the theft, supply meters and visits simulated. A draw is
`shared`, or a kind of theft and a seed, as in `mixed:1`. Each is played with supply meters and
without, by the monthly run and by one that never trains.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.balance import new_job
from benchmarks.draws import THEFTS, Draw, seeded_draw, shared_draw, with_kwh_added
from benchmarks.harness import print_heading, print_row
from metersift.common.months import Month
from metersift.pipelines.job import Job
from metersift.pipelines.monthly import run_monthly
from metersift.pipelines.simulate import write_tables
from metersift.store.queues import VISITS, entries_in, folder_of

QUEUED = Month.parse("2024-06").through(Month.parse("2024-11"))
CAPACITY, FOUND_SHARE, FIRST = 150, 0.9, 20
DRAWS = ("shared", "mixed:101", "unrehearsed:102")
SETTINGS = {"queue": {"capacity": CAPACITY}, "ingest": {"settle_seconds": 0}}
NEVER_TRAINED = {"train": {"fewest_frauds": 10**9}}
HEADINGS = (
    *("Theft stopped", "Frauds found", f"Hit rate of the first {FIRST}"),
    *("Frauds promised over found", "kWh promised over recovered"),
)


class Field:
    """A draw as it is played. A thief who is caught pays in full from the next month."""

    def __init__(self, draw: Draw, has_meters: bool) -> None:
        self._draw, self._has_meters = draw, has_meters
        self._stolen = draw.stolen.copy()
        # By customer and month, so that every policy meets the same luck.
        luck = np.random.default_rng(0).random(draw.stolen.shape)
        self._is_seen = pd.DataFrame(luck < FOUND_SHARE, draw.stolen.index, draw.stolen.columns)
        self._monthly_kwh = draw.stolen.where(draw.stolen.cumsum(axis=1) > 0).mean(axis=1)

    def export(self, months: list[Month]) -> dict[str, pd.DataFrame]:
        """The bills and supply of these months. The first export brings the records too."""
        tables = dict(self._draw.tables)
        tables["readings"] = with_kwh_added(tables["readings"], self._draw.stolen - self._stolen)
        for name in ("readings", "supply"):
            tables[name] = tables[name][tables[name]["month"].isin(map(str, months))]
        left_out = set() if self._has_meters else {"network", "supply"}
        if months[0] > QUEUED[0]:
            left_out |= {"customers", "network"}
        return {name: rows for name, rows in tables.items() if name not in left_out}

    def visit(self, queue: pd.DataFrame, month: Month) -> pd.DataFrame:
        """The queue with its outcomes. Crews see theft of this month or the last."""
        ids, now = queue["customer_id"], str(month)
        so_far = self._stolen.loc[:, :now].reindex(ids, fill_value=0)
        is_stealing = (so_far.iloc[:, -2:] > 0).any(axis=1).to_numpy()
        is_fraud = is_stealing & self._is_seen[now].reindex(ids, fill_value=False).to_numpy()
        self._stolen.loc[ids[is_fraud], self._stolen.columns > now] = 0
        return queue.assign(
            inspected_on=pd.Timestamp(month.first_day) + pd.Timedelta(days=14),
            outcome=np.where(is_fraud, "fraud", "clean"),
            recovered_kwh=np.where(is_fraud, so_far.sum(axis=1).round(), np.nan),
        )

    def figures(self, visits: pd.DataFrame) -> list[float]:
        """As in `HEADINGS`. Promises are judged on the visits that had one."""
        visits = visits.assign(is_fraud=visits["outcome"] == "fraud")
        caught = visits.loc[visits["is_fraud"], "customer_id"].unique()
        promised = visits.dropna(subset="probability")
        totals = promised[["probability", "is_fraud", "expected_kwh", "recovered_kwh"]].sum()
        totals = totals.replace(0, np.nan)
        return [
            self._monthly_kwh[caught].sum() / self._monthly_kwh.nlargest(len(visits)).sum(),
            len(caught),
            visits.loc[visits["rank"] <= FIRST, "is_fraud"].mean(),
            totals["probability"] / totals["is_fraud"],
            totals["expected_kwh"] / totals["recovered_kwh"],
        ]


def replay(field: Field, is_trained: bool) -> pd.DataFrame:
    """Every visit, with what its queue promised, its outcome and its `model_version`."""
    visits, export = [], field.export(Month.parse("2024-01").through(QUEUED[0]))
    with new_job() as new:
        settings = new.settings.changed(SETTINGS if is_trained else SETTINGS | NEVER_TRAINED)
        job = Job(new.workspace, settings)
        for month in QUEUED:
            write_tables([export], job.workspace / "inbox")
            (manifest,) = run_monthly(job, month)
            entries = entries_in(folder_of(job.workspace, manifest))
            made = field.visit(entries[entries["selected_as"].isin(VISITS)], month.shifted(1))
            visits.append(made.assign(model_version=manifest.model_version))
            outcomes = made[["customer_id", "inspected_on", "outcome", "recovered_kwh"]]
            export = field.export([month.shifted(1)]) | {"inspections": outcomes}
    return pd.concat(visits, ignore_index=True)


def draw_named(data: Path, name: str) -> Draw:
    kind, _, seed = name.partition(":")
    return seeded_draw(data, THEFTS[kind], int(seed)) if seed else shared_draw(data)


def show(name: str, draw: Draw, has_meters: bool, is_trained: bool) -> None:
    field = Field(draw, has_meters)
    visits = replay(field, is_trained)
    stopped, frauds, *shares = field.figures(visits)
    print_row(
        *(name, "yes" if has_meters else "no", "run" if is_trained else "never trained"),
        *(f"{stopped:.3f}", frauds, *(f"{share:.2f}" for share in shares)),
        visits["model_version"].count() // CAPACITY,
    )


def main(data: Path, names: list[str]) -> None:
    print_heading("Draw", "Meters", "Policy", *HEADINGS, "Queues by a trained model")
    for name in names or DRAWS:
        draw = draw_named(data, name)
        for has_meters in (True, False):
            for is_trained in (True, False):
                show(name, draw, has_meters, is_trained)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])

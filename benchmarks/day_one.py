"""How well a first queue ranks, from bills alone. DATA holds idb/ and aneel-simulated-theft/."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import metersift
from benchmarks.harness import SPEC, examples_in, print_heading, print_row, read_partition
from metersift.common.arrays import Array
from metersift.common.months import Month
from metersift.evaluation.metrics import Ranking
from metersift.features.series import has_gaps
from metersift.modelling.day_one import SAMPLE_CUSTOMERS, day_one_model
from metersift.pipelines.ingest.pipeline import ingest_files
from metersift.pipelines.job import writing
from metersift.settings.sources import Upload
from metersift.store.workspace import Workspace

TEST_FROM = Month.parse("2017-01")
VISITS = 200


def show(name: str, is_theft: Array, score: Array) -> None:
    figures = Ranking(is_theft, score).metrics(tops={"top": VISITS / len(score)})
    rate, found = is_theft.mean(), figures["top"]
    print_row(
        name, f"{figures['roc_auc']:.3f}", f"{rate:.3f}", f"{found:.3f}", f"{found / rate:.1f}"
    )


def idb(folder: Path) -> None:
    examples = examples_in(read_partition(folder))
    examples = examples.with_window(examples.supported_window())
    model = day_one_model(examples.inputs[examples.month < TEST_FROM][-SAMPLE_CUSTOMERS:], SPEC)
    is_located = examples.visits["zone"].notna().to_numpy()
    test = examples[(examples.month >= TEST_FROM) & is_located & ~has_gaps(examples.inputs)]
    show("IDB 2017, located, whole years", test.is_fraud, model.decision_function(test.inputs))


def aneel(folder: Path) -> None:
    """As a new user would: ingest the bills and the customers, and score the last month."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Workspace.open_or_create(Path(scratch) / "workspace").root
        with writing(root) as job:
            tables = ("customers", "readings")
            ingest_files(job, [Upload(folder / f"{name}.parquet", name) for name in tables], None)
        scores = metersift.open(root).scores("2024-12").dropna(subset="score")
    truth = pd.read_parquet(folder / "truth.parquet").set_index("customer_id")
    is_theft = np.asarray(truth.loc[scores["customer_id"], "is_thief"])
    show("Real use, simulated theft", is_theft, scores["score"].to_numpy())


if __name__ == "__main__":
    print_heading("Day one", "AUC", "Base rate", f"Top {VISITS}", "Times the base rate")
    idb(Path(sys.argv[1]) / "idb")
    aneel(Path(sys.argv[1]) / "aneel-simulated-theft")

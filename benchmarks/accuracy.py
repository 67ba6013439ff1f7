"""How well each recipe ranks real inspections.

Arguments: a folder that holds idb/ and steg/ as the three tables, then any of the PARTS.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier

from benchmarks.harness import (
    SETTINGS,
    SPEC,
    examples_in,
    on_two_threads,
    print_heading,
    print_row,
    read_partition,
)
from metersift.common.arrays import Array
from metersift.common.months import Month
from metersift.evaluation.baselines import TITLES
from metersift.evaluation.examples import Examples
from metersift.evaluation.metrics import calibration_metrics, fold_metrics, ranking_metrics
from metersift.features import columns
from metersift.features.series import MISSING_MONTHS
from metersift.modelling.backtest import predictions
from metersift.modelling.training import train
from metersift.pipelines.ingest.pipeline import ingest_files
from metersift.pipelines.job import writing
from metersift.pipelines.train.examples import build_examples
from metersift.settings.recipes import load_recipe
from metersift.settings.sources import Upload
from metersift.store.workspace import Workspace

SHOWN = ("roc_auc", "average_precision", "hit_rate_top_1pct")
HEADINGS = ("Located: AUC", "AP", "top 1 %", "All: AUC", "AP", "top 1 %")
TABLES = ("customers", "readings", "inspections")
TEST_FROM = Month.parse("2017-01")


def show(name: str, test: Examples, score: Array, *more: object) -> None:
    populations = (test.visits["zone"].notna().to_numpy(), np.ones(len(test), bool))
    figures = [
        ranking_metrics(test.is_fraud[rows], np.asarray(score)[rows]) for rows in populations
    ]
    print_row(name, *(f"{each[metric]:.3f}" for each in figures for metric in SHOWN), *more)


def lightgbm_scores(past: Examples, test: Examples) -> Array:
    """Its defaults, on the raw readings and attributes."""
    names = columns.starting_with(past.inputs, columns.USE, columns.ATTRIBUTE)
    rows = pd.concat([past.inputs[names], test.inputs[names]])
    rows = rows.astype(dict.fromkeys(columns.starting_with(rows, columns.ATTRIBUTE), "category"))
    model = LGBMClassifier(verbose=-1).fit(rows[: len(past)], past.is_fraud)
    return np.asarray(model.predict_proba(rows[len(past) :]))[:, 1]


def by_year(examples: Examples) -> tuple[Examples, Examples]:
    return examples[examples.month < TEST_FROM], examples[examples.month >= TEST_FROM]


def scores_of(recipe: str, past: Examples, test: Examples) -> Array:
    training = train(load_recipe(recipe), past, SETTINGS, on_two_threads, with_cv_figures=False)
    return training.model.decision_function(test.inputs)


def idb(data: Path) -> None:
    past, test = by_year(examples_in(read_partition(data / "idb")))
    print_heading("Trained on 2016, tested on 2017", *HEADINGS)
    blind = replace(past, spec=replace(SPEC, exclude=(MISSING_MONTHS,)))
    hidden = predictions(load_recipe("default"), blind, test, SETTINGS, on_two_threads)
    show("`default`, missing months hidden", test, hidden["score"])
    show("`boosting`, missing months hidden", test, hidden["score_boosting"])
    default = predictions(load_recipe("default"), past, test, SETTINGS, on_two_threads)
    show("`default`", test, default["score"])
    show("`boosting`", test, default["score_boosting"])
    for name in ("attributes_only", "drop_rule", "random"):
        show(TITLES[name].capitalize(), test, default[f"score_{name}"])
    for rows in (hidden, default):
        print(calibration_metrics(test.is_fraud, rows["probability"].to_numpy()))


def rivals(data: Path) -> None:
    past, test = by_year(examples_in(read_partition(data / "idb")))
    print_heading("Trained on 2016, tested on 2017", *HEADINGS)
    for name in ("svm", "rbf"):
        show(f"`{name}`", test, scores_of(name, past, test))
    show("LightGBM, raw readings and attributes", test, lightgbm_scores(past, test))


def papers(data: Path) -> None:
    past, test = by_year(examples_in(read_partition(data / "idb")))
    print_heading("Recipe", *HEADINGS, "Accuracy", "Hit rate")
    for name in ("nagi2008", "nagi2009", "cordoba"):
        training = train(load_recipe(name), past, SETTINGS, on_two_threads)
        score = training.model.decision_function(test.inputs)
        flagged = fold_metrics(test.is_fraud, score)
        show(f"`{name}`", test, score, *(f"{flagged[m]:.3f}" for m in ("accuracy", "hit_rate")))
        print(*(note for note in training.notes if "GA-SVM" in note), end="", file=sys.stderr)


def reissued(data: Path) -> None:
    """Through a real workspace, where a second delivery raises the frauds' last six bills."""
    folder = data / "idb"
    readings, visits = (pd.read_parquet(folder / f"{name}.parquet") for name in TABLES[1:])
    frauds = visits.loc[visits["outcome"] == "fraud", "customer_id"]
    bills = readings[readings["customer_id"].isin(frauds)].sort_values("period_end")
    bills = bills.groupby("customer_id").tail(6)
    with tempfile.TemporaryDirectory() as scratch:
        second = Path(scratch) / "reissued.parquet"
        bills.assign(kwh=2 * bills["kwh"] + 100).to_parquet(second, index=False)
        with writing(Workspace.open_or_create(Path(scratch) / "workspace").root) as job:
            ingest_files(job, [Upload(folder / f"{name}.parquet", name) for name in TABLES])
            ingest_files(job, [Upload(second, "readings")])
            past, test = by_year(build_examples(job, None))
    print_heading("With the frauds' bills reissued", *HEADINGS)
    show("`default`", test, scores_of("default", past, test))


def steg(data: Path) -> None:
    """A fifth of the customers are the test; their outcomes reach no feature."""
    whole = read_partition(data / "steg")
    is_test = np.random.default_rng(0).random(len(whole.inspections)) < 0.2
    known = replace(whole, inspections=whole.inspections[~is_test])
    past, test = examples_in(known), examples_in(known, whole.inspections[is_test])
    rows = predictions(load_recipe("default"), past, test, SETTINGS, on_two_threads)
    print_heading("STEG, split by customer", "AUC", "AP", "top 1 %")
    for name, column in (("`default`", "score"), ("`boosting`", "score_boosting")):
        figures = ranking_metrics(test.is_fraud, rows[column].to_numpy())
        print_row(name, *(f"{figures[metric]:.3f}" for metric in SHOWN))


PARTS = {part.__name__: part for part in (idb, rivals, papers, reissued, steg)}

if __name__ == "__main__":
    for name in sys.argv[2:] or PARTS:
        PARTS[name](Path(sys.argv[1]))

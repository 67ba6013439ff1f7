"""How well each recipe ranks real inspections. DATA holds idb/ and steg/ as the three tables."""

import sys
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
from metersift.features.gaps import MISSING_MONTHS
from metersift.modelling.backtest import predictions
from metersift.modelling.day_one import SAMPLE_CUSTOMERS, day_one_model
from metersift.modelling.training import train
from metersift.settings.recipes import load_recipe

SHOWN = ("roc_auc", "average_precision", "hit_rate_top_1pct")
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


def idb(folder: Path) -> None:
    examples = examples_in(read_partition(folder))
    past, test = examples[examples.month < TEST_FROM], examples[examples.month >= TEST_FROM]
    headings = ["Located: AUC", "AP", "top 1 %", "All: AUC", "AP", "top 1 %"]
    print_heading("Trained on 2016, tested on 2017", *headings)
    default = predictions(load_recipe("default"), past, test, SETTINGS, on_two_threads)
    show("`default`", test, default["score"])
    for name in ("svm", "rbf"):
        model = train(load_recipe(name), past, SETTINGS, on_two_threads).model
        show(f"`{name}`", test, model.decision_function(test.inputs))
    show("`boosting`", test, default["score_boosting"])
    show("LightGBM, raw readings and attributes", test, lightgbm_scores(past, test))
    for name in ("attributes_only", "drop_rule", "random"):
        show(TITLES[name].capitalize(), test, default[f"score_{name}"])
    sample = past.with_window(past.supported_window()).inputs[-SAMPLE_CUSTOMERS:]
    show("Day one, no outcomes", test, day_one_model(sample, SPEC).decision_function(test.inputs))
    blind = replace(past, spec=replace(SPEC, exclude=(MISSING_MONTHS,)))
    rows = predictions(load_recipe("default"), blind, test, SETTINGS, on_two_threads)
    show("`default`, missing months hidden", test, rows["score"])
    show("`boosting`, missing months hidden", test, rows["score_boosting"])
    print(calibration_metrics(test.is_fraud, default["probability"].to_numpy()))

    print_heading("Recipe", *headings, "Accuracy", "Hit rate")
    for name in ("nagi2008", "nagi2009", "cordoba"):
        training = train(load_recipe(name), past, SETTINGS, on_two_threads)
        score = training.model.decision_function(test.inputs)
        flagged = fold_metrics(test.is_fraud, score)
        show(f"`{name}`", test, score, *(f"{flagged[m]:.3f}" for m in ("accuracy", "hit_rate")))
        print(*(note for note in training.notes if "GA-SVM" in note), end="", file=sys.stderr)


def steg(folder: Path) -> None:
    """A fifth of the customers are the test; their outcomes reach no feature."""
    whole = read_partition(folder)
    is_test = np.random.default_rng(0).random(len(whole.inspections)) < 0.2
    known = replace(whole, inspections=whole.inspections[~is_test])
    past, test = examples_in(known), examples_in(known, whole.inspections[is_test])
    rows = predictions(load_recipe("default"), past, test, SETTINGS, on_two_threads)
    print_heading("STEG, split by customer", "AUC", "AP", "top 1 %")
    for name, column in (("`default`", "score"), ("`boosting`", "score_boosting")):
        figures = ranking_metrics(test.is_fraud, rows[column].to_numpy())
        print_row(name, *(f"{figures[metric]:.3f}" for metric in SHOWN))


if __name__ == "__main__":
    idb(Path(sys.argv[1]) / "idb")
    steg(Path(sys.argv[1]) / "steg")

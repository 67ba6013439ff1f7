import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from metersift.common.errors import UsageError
from metersift.evaluation.metrics import Ranking
from metersift.evaluation.scorecard import scorecard
from metersift.language import Language
from metersift.modelling.backtest import Backtest, default_period, replay
from metersift.modelling.study import Cell, CellResult, study_results
from metersift.pipelines.train.backtest import with_own_list
from metersift.reports.backtest import backtest_report, metrics_json, verdicts
from metersift.settings.recipes import load_recipe
from tests import helpers
from tests.helpers import MONTH

QUICK = load_recipe("svm").changed(search={"C": [1.0], "gamma": [0.25], "folds": 2})
IS_FRAUD = np.arange(400) % 5 == 0


def predictions_of(model, **rivals):
    """Two months of 200 inspections. Each ranking is given as its signal against unit noise."""
    rng = np.random.default_rng(0)
    signals = {"score": model} | {f"score_{name}": each for name, each in rivals.items()}
    return pd.DataFrame(
        {
            "customer_id": np.arange(400).astype(str),
            "inspected_on": pd.to_datetime(["2025-04-10", "2025-05-10"]).repeat(200),
            "outcome": np.where(IS_FRAUD, "fraud", "clean"),
            "probability": 0.2,
            "zone": None,
            "tariff": None,
            "recovered_kwh": np.where(IS_FRAUD, 100, np.nan),
            "score_random": 0.0,
        }
        | {name: each * IS_FRAUD + rng.normal(size=400) for name, each in signals.items()}
    )


@pytest.mark.parametrize(
    ("model", "boosting", "words"),
    [
        (0.5, 2, ["gradient boosting, ahead of the model", "beyond noise"]),
        (2, 0.5, ["the model, ahead of gradient boosting", "beyond noise"]),
        (1, 1, ["within noise"]),
    ],
)
def test_the_verdict_names_who_won(model, boosting, words):
    card = scorecard(predictions_of(model, boosting=boosting), 20, 0)
    (verdict,) = verdicts(card, Language())
    assert all(each in verdict for each in words)
    assert card.populations["all"].best_at("roc_auc") == [card.contests["all"].first]


def test_a_short_list_is_compared_at_its_own_length():
    rows = predictions_of(100)
    # Four frauds and four clean visits a month, where the capacity is 20.
    own_list = rows.groupby(["inspected_on", "outcome"]).head(4)[["customer_id"]]
    card = scorecard(with_own_list(rows, own_list), 20, 0)
    written = json.loads(metrics_json(Backtest("r", MONTH, MONTH, "never", "ours.csv", card)))
    against = written["against"]
    assert (against["visits"], against["listed_inspections"]) == (16, 16)
    assert against["own_list"]["hit_rate"]["value"] == 0.5
    assert against["difference"]["recovered_kwh"]["value"] == 800
    assert against["difference"]["hit_rate"]["low"] > 0
    assert against["hit_rate_top_1pct"]["value"] == 0.5
    assert against["hit_rate_top_5pct"] is against["hit_rate_at_capacity"] is None
    assert written["all"]["random"]["hit_rate_at_capacity"]["value"] == pytest.approx(0.2)


@pytest.mark.parametrize(("capacity", "is_shown"), [(100, True), (150, False)])
def test_a_capacity_that_takes_most_inspections_gets_no_column(capacity, is_shown):
    rows = predictions_of(1, boosting=1, drop_rule=1)
    backtest = Backtest("r", MONTH, MONTH, "never", None, scorecard(rows, capacity, 0))
    assert (f"top {capacity} a month" in backtest_report(backtest, rows, Language())) == is_shown


def test_a_list_that_ranks_as_the_model_does_differs_by_nothing():
    rows = predictions_of(1).assign(recovered_kwh=np.nan)
    own_list = rows[["customer_id"]].assign(rank=rows["score"].rank(ascending=False))
    duel = scorecard(with_own_list(rows, own_list), 500, 0).duel
    assert duel.visits == 200
    assert vars(duel.difference["hit_rate"]) == {"value": 0, "low": 0, "high": 0}
    assert duel.model["recovered_kwh"] is None


def test_a_list_of_customers_who_were_never_inspected_is_refused():
    with pytest.raises(UsageError, match="Nobody on your list was inspected"):
        with_own_list(predictions_of(1), pd.DataFrame({"customer_id": ["stranger"]}))


def test_the_study_chooses_by_cross_validation_and_judges_on_the_held_out(examples):
    truth, noise = examples.is_fraud * 1.0, np.random.default_rng(0).random(len(examples))
    cells = [Cell("first", "row", column, QUICK) for column in ("lucky", "chosen", "same")]
    outcomes = {
        cell.name: CellResult({"cv_roc_auc": auc}, [], scores)
        for cell, auc, scores in zip(cells, [0.6, 0.7, 0.7], [truth, noise, noise], strict=True)
    }
    contest = study_results(cells, outcomes, examples, 0).overall
    assert (contest.first, contest.second) == (cells[1].name, cells[0].name)
    assert contest.lead.high < -0.4


def test_with_shuffled_outcomes_the_backtest_falls_to_chance(tables, examples, settings):
    def auc(rows):
        first, last = default_period(rows)
        found = replay(QUICK, rows, first.through(last), "never", settings)
        is_fraud = (found["outcome"] == "fraud").to_numpy()
        return Ranking(is_fraud, found["score"].to_numpy()).metrics()["roc_auc"]

    def shuffled(seed):
        visits = tables["inspections"]
        outcomes = visits["outcome"].sample(frac=1, random_state=seed).array
        return helpers.examples_from(tables | {"inspections": visits.assign(outcome=outcomes)})

    # One backtest's AUC has a standard error of about 0.04 here, so four are averaged.
    assert np.mean([auc(shuffled(seed)) for seed in range(4)]) == pytest.approx(0.5, abs=0.05)
    assert auc(examples) > 0.7


def test_a_backtests_month_does_not_learn_from_its_own_outcomes(examples, settings):
    last = default_period(examples)[1]
    flipped = examples.visits["outcome"].mask(examples.month == last, "fraud")
    honest, tampered = (
        replay(QUICK, rows, last.shifted(-1).through(last), "monthly", settings)
        for rows in (examples, replace(examples, visits=examples.visits.assign(outcome=flipped)))
    )
    np.testing.assert_array_equal(honest["probability"], tampered["probability"])

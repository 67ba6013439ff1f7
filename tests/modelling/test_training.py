from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import skops.io

from metersift.common.errors import TooFewLabelsError, UsageError
from metersift.evaluation.metrics import ranking_metrics
from metersift.evaluation.scorecard import scorecard
from metersift.features.gaps import MISSING_MONTHS
from metersift.modelling.assessment import assess, contest
from metersift.modelling.backtest import BASELINES, default_period, replay
from metersift.modelling.day_one import day_one_model
from metersift.modelling.energy import shortfall_kwh
from metersift.modelling.post_filter import PostFilter
from metersift.modelling.training import train, usable
from metersift.settings.recipes import KernelChoice, load_recipe, recipe_files
from tests import helpers

SMALL_SEARCH = {"C": [0.5, 8], "gamma": [0.1, 1], "folds": 2, "generations": 3, "population": 4}
QUICK = load_recipe("svm").changed(search={"C": [1], "gamma": [0.25], "folds": 2})


def with_visits(examples, **columns):
    return replace(examples, visits=examples.visits.assign(**columns))


def test_the_default_recipe_beats_the_baselines_and_is_calibrated(training):
    assessment = assess(training, seed=0)
    figures = assessment.figures["model"]
    assert assessment.decision.is_promoted
    assert not assessment.leaks
    assert 0.65 < figures["roc_auc"] < 0.95, "the simulator must be learnable, and not trivially"
    assert figures["brier"] < figures["brier_of_constant"]


@pytest.mark.parametrize("name", sorted(set(recipe_files(None)) - {"default"}))
def test_each_packaged_recipe_trains_and_survives_storage(name, examples, settings):
    recipe = load_recipe(name)
    recipe = recipe.changed(search=SMALL_SEARCH, solver={"max_rows": recipe.solver.row_cap and 150})
    model = train(recipe, examples, settings).model
    stored = skops.io.dumps(model)
    loaded = skops.io.loads(stored, trusted=skops.io.get_untrusted_types(data=stored))
    probability = model.predict_proba(examples.inputs[-200:])[:, 1]
    assert probability.std() > 0
    np.testing.assert_array_equal(loaded.predict_proba(examples.inputs[-200:])[:, 1], probability)


KERNELS = get_args(KernelChoice.model_fields["name"].annotation)
CHOICES = [
    *({"kernel": name} for name in KERNELS),
    *({"solver": name} for name in ("active_set", "interior_point", "low_rank")),
    *({"search": name} for name in ("training_set_grid", "fisher", "genetic")),
    {"solver": "least_squares", "search": {"folds": "leave_one_out"}, "indices": ["changes_1"]},
    {
        "classes": 4,
        "multiclass": "ova",
        "normalisation": "none",
        "representation": "daily_differences",
    },
]


@pytest.mark.parametrize("choice", CHOICES, ids=str)
def test_each_choice_in_a_recipe_trains(choice, examples, settings):
    recipe = load_recipe("cordoba").changed(search=SMALL_SEARCH, solver={"max_rows": 80})
    training = train(recipe.changed(**choice), examples[np.arange(900, 2200)], settings)
    assert np.isfinite(training.held_out_score).all()
    assert training.held_out_score.std() > 0


def test_the_run_says_what_it_did_where_the_data_falls_short(examples, settings):
    bare = replace(examples, inputs=examples.inputs.assign(payment_rating=np.nan))
    recipe = load_recipe("nagi2008").changed(search=SMALL_SEARCH, solver={"max_rows": 100})
    notes = " ".join(train(recipe, with_visits(bare, is_confirmed=None), settings).notes)
    for words in (
        "no payment ratings",
        "2 of the four classes",
        "and not 24",
        "trains on 100 of",
        "post-filter",
    ):
        assert words in notes


@pytest.mark.parametrize("outcome", ["clean", "fraud"])
def test_one_class_gets_a_plain_message(outcome, examples, settings):
    with pytest.raises(TooFewLabelsError, match="at least 20 frauds"):
        train(QUICK, with_visits(examples, outcome=outcome), settings)


def test_held_out_outcomes_cannot_change_the_held_out_scores(examples, settings):
    honest = train(QUICK, examples, settings)
    is_held = np.isin(examples.keys, honest.held_out.keys)
    outcomes = examples.visits["outcome"].to_numpy(object).copy()
    outcomes[is_held] = outcomes[is_held][::-1]
    tampered = train(QUICK, with_visits(examples, outcome=outcomes), settings)
    np.testing.assert_array_equal(tampered.held_out_score, honest.held_out_score)


def test_a_contest_uses_only_visits_that_the_champion_never_saw(training, examples, settings):
    held_out = training.held_out
    older = train(QUICK, examples[examples.month < held_out.month.max() - 1], settings).model
    played = contest(training, older, 1, held_out)
    is_new = held_out.month >= held_out.month.max() - 1
    np.testing.assert_allclose(played.champion, older.decision_function(held_out.inputs)[is_new])
    against_itself = contest(training, training.model, 1, held_out)
    np.testing.assert_array_equal(against_itself.champion, training.held_out_score)


def test_excluding_missing_months_hides_them_from_the_model(examples, settings):
    hidden = replace(examples, spec=replace(examples.spec, exclude=(MISSING_MONTHS,)))
    training = train(QUICK, hidden, settings)
    assert training.model.ignores_gaps
    assert training.held_out.inputs.filter(regex="^kwh_per_day").notna().all(axis=None)


def backtest(examples, settings):
    first, last = default_period(examples)
    predictions = replay(QUICK, examples, first.through(last), "never", settings)
    return predictions, scorecard(predictions.assign(zone=None, tariff=None), BASELINES, 20, 0)[
        "all"
    ]


def test_with_shuffled_outcomes_the_backtest_falls_to_chance(tables, examples, settings):
    def auc(seed):
        visits = tables["inspections"]
        shuffled = visits.assign(outcome=visits["outcome"].sample(frac=1, random_state=seed).array)
        rows = helpers.examples_from(tables | {"inspections": shuffled})
        return backtest(rows, settings)[1]["model"]["roc_auc"]["value"]

    # One backtest's AUC has a standard error of about 0.04 here, so four are averaged.
    assert np.mean([auc(seed) for seed in range(4)]) == pytest.approx(0.5, abs=0.05)
    assert backtest(examples, settings)[1]["model"]["roc_auc"]["low"] > 0.65


def test_a_backtests_month_does_not_learn_from_its_own_outcomes(examples, settings):
    months = default_period(examples)[1].shifted(-1).through(default_period(examples)[1])
    flipped = examples.visits["outcome"].mask(examples.month == months[-1], "fraud")
    honest, tampered = (
        replay(QUICK, rows, months, "monthly", settings)
        for rows in (examples, with_visits(examples, outcome=flipped))
    )
    np.testing.assert_array_equal(honest["probability"], tampered["probability"])


def test_regression_on_recoveries_beats_the_shortfall(training):
    frauds = training.held_out[training.held_out.is_fraud]
    earlier = training.earlier[training.earlier.is_fraud]
    energy = type(training.model.energy)().fit(
        earlier.inputs, earlier.visits["recovered_kwh"].to_numpy()
    )
    truth = np.log(frauds.visits["recovered_kwh"])
    learned, plain = (
        np.abs(np.log1p(f(frauds.inputs)) - truth).mean() for f in (energy.predict, shortfall_kwh)
    )
    assert learned < plain


def test_the_post_filter_demotes_suspects_out_of_bounds(training):
    inputs = training.held_out.inputs
    is_empty = inputs["kwh_per_day_01"].to_numpy() < 1
    suspects = np.ones(len(inputs))
    post_filter = PostFilter({"last": 1}, {}).fit(inputs, suspects, np.zeros(len(inputs), bool))
    filtered = post_filter.apply(inputs, suspects)
    assert set(filtered[is_empty]) == {-1}
    assert set(filtered[inputs["kwh_per_day_01"] > 1]) == {1}


def test_day_one_ranks_without_outcomes_and_gives_no_probability(examples, settings):
    rows, _ = usable(examples, settings)
    model = day_one_model(rows.inputs, rows.spec)
    assert ranking_metrics(rows.is_fraud, model.decision_function(rows.inputs))["roc_auc"] > 0.6
    assert np.isnan(model.predict_proba(rows.inputs[:3])).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: default\nkernel: {nme: rbf}", "Did you mean 'kernel.name'"),
        ("extends: defualt", "Did you mean 'default'"),
        ("extends: cordoba\nsolver: {name: active_set, max_rows: 5000}", "at most 1000 rows"),
        ("extends: cordoba\nsearch: {folds: leave_one_out}", "least_squares"),
    ],
)
def test_a_wrong_recipe_says_why(tmp_path, text, message):
    (tmp_path / "recipes").mkdir()
    (tmp_path / "recipes" / "mine.yaml").write_text(text)
    with pytest.raises(UsageError, match=message):
        load_recipe("mine", tmp_path)

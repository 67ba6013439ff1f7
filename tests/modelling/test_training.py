from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd
import pytest

from metersift.common.errors import TooFewLabelsError, UsageError
from metersift.common.identifiers import is_identifier
from metersift.features.inputs import build_inputs, why_unscorable
from metersift.features.series import MISSING_MONTHS
from metersift.modelling.assessment import assess
from metersift.modelling.calibration import fitted_sigmoid
from metersift.modelling.energy import shortfall_kwh
from metersift.modelling.post_filter import PostFilter
from metersift.modelling.stored import restored, stored
from metersift.modelling.training import train
from metersift.settings.recipes import KernelChoice, load_recipe, recipe_files
from tests import helpers

SMALL_SEARCH = {"C": [0.5, 8], "gamma": [0.1, 1], "folds": 2, "generations": 3, "population": 4}
QUICK = load_recipe("svm").changed(search={"C": [1], "gamma": [0.25], "folds": 2})


def with_visits(examples, **columns):
    return replace(examples, visits=examples.visits.assign(**columns))


@pytest.fixture(scope="module")
def unseen(tables, training):
    """Customers whom no crew visited, and whether the simulator has them stealing."""
    ids, partition = tables["customers"]["customer_id"], helpers.partition_of(tables)
    cutoff = np.full(len(ids), helpers.NEXT_MONTH + 1)
    inputs = build_inputs(partition, helpers.context_for(partition), ids, cutoff, helpers.SPEC)
    is_kept = why_unscorable(inputs, 3, 6).isna() & ~ids.isin(tables["inspections"]["customer_id"])
    return inputs[is_kept], tables["truth"]["is_stealing"][is_kept].to_numpy()


def test_the_default_recipe_beats_the_baselines(training):
    assessment = assess(training)
    auc = {name: figures["roc_auc"] for name, figures in assessment.figures.items()}
    assert auc["model"] > max(auc["drop_rule"], auc["attributes_only"]) + 0.03
    assert auc["model"] < 0.95, "the simulator must not be trivial"
    assert not assessment.leaks


def test_the_model_that_ships_promises_what_its_twin_was_calibrated_to(training, unseen):
    inputs, _ = unseen
    twin = replace(training.model, ranker=training.model.held_out_ranker)
    sigmoid = fitted_sigmoid(training.held_out_score, training.held_out.is_fraud)
    promised = training.model.predict_proba(inputs)[:, 1].mean()
    assert promised == pytest.approx(
        sigmoid.probability(twin.decision_function(inputs)).mean(), 0.06
    )


def test_the_top_of_the_list_holds_about_the_thieves_promised(training, unseen):
    inputs, is_stealing = unseen
    probability = training.model.predict_proba(inputs)[:, 1]
    top = np.argsort(-probability)[:300]
    assert probability[top].sum() == pytest.approx(is_stealing[top].sum(), rel=0.25)


@pytest.mark.parametrize("prefix", ["", "X-"], ids=["numbers", "text"])
def test_an_identifier_is_never_learned_from(prefix, examples, settings):
    customer, _ = examples.visits["customer_id"].factorize()
    # Most records hold a filler, and the frauds' numbers are the highest: learnable, if allowed.
    numbers = np.where(customer % 4, 0, 30_000_000 + customer + 10_000_000 * examples.is_fraud)
    dni = [f"{prefix}{number}" for number in numbers]
    named = replace(examples, inputs=examples.inputs.assign(attribute_dni=dni))
    plain, training = train(QUICK, examples, settings), train(QUICK, named, settings)
    np.testing.assert_array_equal(training.held_out_score, plain.held_out_score)
    assert "attribute_dni" not in training.model.typical
    assert "Not learned from, being nearly unique to a customer: dni." in training.notes


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([f"{n:08d}" for n in range(200)], True),
        ([n if n % 5 else n + 1 for n in range(200)], True),
        ([n if n < 40 else None for n in range(200)], True),
        ([n % 50 for n in range(200)], False),
        ([n if n < 10 else "" for n in range(200)], False),
    ],
    ids=["unique", "owners of two", "mostly blank", "a fine category", "too few to tell"],
)
def test_what_counts_as_an_identifier_however_often_a_customer_appears(values, expected):
    rows = pd.DataFrame({"value": values, "customer_id": range(200)})
    for each in (rows, pd.concat([rows] * 3)):
        assert is_identifier(each["value"], each["customer_id"]) == expected


@pytest.mark.parametrize("name", sorted(set(recipe_files(None)) - {"default"}))
def test_each_packaged_recipe_trains_and_survives_storage(name, examples, settings):
    recipe = load_recipe(name)
    recipe = recipe.changed(search=SMALL_SEARCH, solver={"max_rows": recipe.solver.row_cap and 150})
    model = train(recipe, examples, settings).model
    loaded = restored(stored(model))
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


def test_excluding_missing_months_hides_them_from_the_model(examples, settings):
    hidden = replace(examples, spec=replace(examples.spec, exclude=(MISSING_MONTHS,)))
    training = train(QUICK, hidden, settings)
    assert training.model.ignores_gaps
    assert training.held_out.inputs.filter(regex="^kwh_per_day").notna().all(axis=None)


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

import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from metersift.evaluation.promotion import decide
from metersift.features import columns
from metersift.features.series import without_gaps
from metersift.modelling.assessment import assess, challenger_of, head_to_head
from metersift.modelling.model import typical_values
from metersift.modelling.training import train
from metersift.modelling.training_rows import trainable
from metersift.pipelines.train.leaks import examples_without_leaks
from metersift.pipelines.train.pipeline import train_and_register
from metersift.settings.recipes import load_recipe
from tests import helpers

QUICK = load_recipe("svm").changed(
    solver={"rank": 150}, search={"C": [1], "gamma": [0.25], "folds": 2}
)
LAST = helpers.NEXT_MONTH


@pytest.fixture(scope="module")
def quarters(examples, settings):
    """A training every three months of the last year, oldest first."""
    return [
        train(QUICK, examples[examples.month <= LAST - ago], settings) for ago in (12, 9, 6, 3, 0)
    ]


def decision_on(training, champion):
    played = head_to_head(training, champion, 1, training.examples, [])
    return decide(challenger_of(training, assess(training)), played, 0.005)


def with_outcomes(examples, since, change):
    outcomes = examples.visits["outcome"].to_numpy(object).copy()
    is_changed = examples.month > since
    outcomes[is_changed] = change(outcomes[is_changed])
    return replace(examples, visits=examples.visits.assign(outcome=outcomes))


def swapped(outcomes):
    return np.where(outcomes == "fraud", "clean", "fraud")


def shuffled(outcomes):
    return np.random.default_rng(0).permutation(outcomes)


def test_routine_retrainings_are_promoted(quarters):
    decisions = [decision_on(new, old.model) for old, new in pairwise(quarters)]
    assert [each.reason for each in decisions if not each.is_promoted] == []


@pytest.mark.parametrize(("change", "months"), [(swapped, 12), (shuffled, 12), (shuffled, 99)])
def test_spoiled_outcomes_are_refused(change, months, quarters, examples, settings):
    spoiled = train(QUICK, with_outcomes(examples, LAST - months, change), settings)
    assert not decision_on(spoiled, quarters[0].model).is_promoted


def test_a_weaker_recipe_is_refused(quarters, examples, settings):
    weak = train(QUICK.changed(groups=["events", "neighbourhood"]), examples, settings)
    decision = decision_on(weak, quarters[-1].model)
    figures = decision.figures
    assert not decision.is_promoted
    assert (
        figures["contest_champion"] - figures["contest_challenger"] > 2 * figures["contest_error"]
    )


def test_a_model_ties_with_itself(quarters):
    latest = quarters[-1]
    played = head_to_head(latest, latest.model, 1, latest.examples, [])
    np.testing.assert_array_equal(played.champion, latest.held_out_score)


def test_a_routine_contest_is_between_models_fitted_on_the_same_visits(quarters):
    champion, challenger = quarters[-2:]
    played = head_to_head(challenger, champion.model, 1, challenger.examples, [])
    is_new = challenger.held_out.month > LAST - 3
    inputs = challenger.held_out.inputs[is_new]
    np.testing.assert_allclose(played.champion, champion.model.decision_function(inputs))

    def distance_to(score):
        return np.abs(played.challenger - score).mean()

    assert distance_to(played.champion) < distance_to(challenger.held_out_score[is_new])
    assert distance_to(played.champion) < distance_to(challenger.model.decision_function(inputs))


def test_a_contest_leaves_out_visits_that_the_champions_twin_saw(quarters, examples):
    older, champion = quarters[-2:]
    played = head_to_head(older, champion.model, 1, examples, [])
    is_unseen = ~np.isin(older.held_out.keys, champion.earlier.keys)
    assert 0 < is_unseen.mean() < 1
    np.testing.assert_array_equal(played.challenger, older.held_out_score[is_unseen])


def test_both_sides_of_a_contest_treat_new_gaps_as_a_queue_does(examples, settings):
    rows, _ = trainable(examples, settings)
    whole = replace(rows, inputs=without_gaps(rows.inputs, typical_values(rows.inputs)))
    champion = train(QUICK, whole, settings)
    is_latest = np.isin(whole.keys, champion.held_out.keys)
    lost_month = whole.inputs[f"{columns.USE}01"].mask(is_latest)
    gapped = replace(whole, inputs=whole.inputs.assign(**{lost_month.name: lost_month}))
    challenger = train(QUICK, gapped, settings)

    played = head_to_head(challenger, champion.model, 1, challenger.examples, [])
    twin = replace(champion.model, ranker=champion.model.held_out_ranker)
    filled = replace(twin, ignores_gaps=True).decision_function(challenger.held_out.inputs)
    assert not np.allclose(twin.decision_function(challenger.held_out.inputs), filled)
    np.testing.assert_allclose(played.champion, filled)
    np.testing.assert_allclose(played.challenger, filled, atol=0.01)


def test_an_old_champions_alarms_are_raised_again_on_its_own_visits(quarters):
    latest = quarters[-1]
    rows, champion = latest.examples, quarters[0].model
    is_old = np.isin(rows.keys, champion.ranker.fitted_on)

    def alarms(is_marked):
        zone = rows.inputs["attribute_zone"].mask(rows.is_fraud & is_marked, "")
        marked = replace(rows, inputs=rows.inputs.assign(attribute_zone=zone))
        return head_to_head(latest, champion, 1, marked, None).champions_alarms

    assert alarms(is_old) == ["leak_missing_attribute (zone)"]
    assert alarms(~is_old) == []


def test_a_leak_is_left_out_until_the_setting_brings_it_back(job, tables):
    visits = helpers.delivered(tables, helpers.MONTH)["inspections"]
    frauds = visits.loc[visits["outcome"] == "fraud", "customer_id"]
    customers = tables["customers"]
    # The utility marked its thieves' records, and dated the change to before the visits.
    marked = customers[customers["customer_id"].isin(frauds)].assign(
        tariff="sanctioned",
        valid_from=pd.Timestamp("2020-01-01"),
        known_on=pd.Timestamp("2020-01-01"),
    )
    helpers.ingest(job, {"customers": marked})
    recipe = load_recipe("quick", job.workspace.root)

    def trained(keep_leaks):
        job.settings = job.settings.changed({"train": {"keep_leaks": keep_leaks}})
        registered = train_and_register(job, recipe, helpers.MONTH)
        champion = job.registry.champion()
        assert champion.number == registered.version, registered.decision.reason
        inputs = job.load_model(champion.number).typical
        return registered, "attribute_tariff" in inputs, json.loads(champion.tags["leak_alarms"])

    first, has_tariff, alarms = trained([])
    assert (has_tariff, alarms) == (False, [])
    assert "The model does not learn from tariff" in first.card
    assert "[leak_left_out]" in (job.workspace / "logs" / "metersift.log").read_text()

    leaking, has_tariff, alarms = trained(["Tariff"])
    assert has_tariff
    assert "leak_rare_value (tariff 'sanctioned')" in alarms

    # The leaking champion scores far better on past visits, and must not keep its place by that.
    last, has_tariff, _ = trained([])
    assert not has_tariff
    assert last.figures["model"]["roc_auc"] < leaking.figures["model"]["roc_auc"] - 0.1


@pytest.mark.parametrize(("share", "is_zone_kept"), [(0.4, True), (0.9, False)])
def test_leaking_blanks_cost_their_visits_or_if_they_are_most_frauds_their_column(
    new_job, tables, share, is_zone_kept
):
    rows = helpers.delivered(tables, helpers.MONTH)
    visits, customers = rows["inspections"], rows["customers"]
    frauds = visits.loc[visits["outcome"] == "fraud", "customer_id"].drop_duplicates()
    blanked = frauds.sample(frac=share, random_state=0)
    zone = customers["zone"].mask(customers["customer_id"].isin(blanked))
    helpers.ingest(new_job, rows | {"customers": customers.assign(zone=zone)})

    examples, left_out = examples_without_leaks(new_job, None)
    assert [each.name for each in left_out] == ["leak_missing_attribute (zone)", "leak_left_out"]
    assert ("attribute_zone" in examples.inputs) == is_zone_kept
    assert examples.visits["customer_id"].isin(blanked).any() != is_zone_kept

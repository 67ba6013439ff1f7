from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from metersift.modelling.day_one import day_one_model
from metersift.modelling.weighing import corrected, weighed
from metersift.pipelines.queue.track_record import no_track_record
from metersift.ranking.estimates import FEWEST_VISITS, OPINIONS, estimator_of
from metersift.ranking.selection import valued


@pytest.fixture(scope="module")
def sample(training):
    return training.examples.inputs[:200]


@pytest.fixture(scope="module")
def day_one(sample, training):
    return day_one_model(sample, training.examples.spec)


def record_of(visits, hit_rate=0.2, recovered_kwh=np.nan, has_taught=False):
    is_fraud = np.arange(visits) < hit_rate * visits
    return pd.DataFrame(0.0, range(visits), [*OPINIONS, "months_ago"]).assign(
        unscaled_kwh=1000.0,
        is_fraud=is_fraud,
        recovered_kwh=np.where(is_fraud, recovered_kwh, np.nan),
        has_taught=has_taught,
    )


def test_visits_that_the_opinions_chose_still_find_the_true_weights():
    rng = np.random.default_rng(0)
    opinions, true = rng.normal(size=(40_000, 2)), np.array([-3, 1.2, 0.1])
    visited = opinions[opinions.sum(axis=1) > 1.5]
    is_fraud = rng.random(len(visited)) < expit(weighed(true, visited))
    assert corrected(np.array([-2, 0.6, 0.6]), visited, is_fraud) == pytest.approx(true, abs=0.2)


def test_swapped_outcomes_never_turn_an_opinion_on_its_head():
    opinions = np.random.default_rng(0).normal(size=(500, 1))
    assert corrected(np.array([0.0, 1.0]), opinions, opinions[:, 0] < 0)[1] > 0


def test_nothing_is_promised_until_enough_visits_are_back(day_one, sample):
    def probability(record):
        rows = estimator_of(day_one, sample, None, record).concluded(record_of(1))
        return rows["probability"].item()

    assert np.isnan(probability(record_of(FEWEST_VISITS - 1)))
    assert probability(record_of(400, hit_rate=0.05)) == pytest.approx(0.05, abs=0.01)


def test_kwh_follow_what_was_recovered_and_blanks_count_for_nothing(day_one, sample):
    halved = estimator_of(day_one, sample, None, record_of(1000, recovered_kwh=500))
    assert halved.kwh_scale == pytest.approx(0.5, abs=0.02)
    assert estimator_of(day_one, sample, None, record_of(1000)).kwh_scale == 1


def test_a_model_taught_only_by_queues_starts_with_no_say(training, sample):
    model = replace(training.model, weights=(0.0, 0.2, 0.9))
    taught = record_of(len(training.examples), has_taught=True)
    assert estimator_of(model, sample, None, taught).weights[1:3] == pytest.approx([1, 0], abs=1e-3)
    of_history = estimator_of(model, sample, None, no_track_record())
    assert of_history.weights[1:3] == pytest.approx([0.2, 0.9])


def test_value_orders_a_queue_that_has_no_probabilities(settings):
    score, kwh = np.array([0.6, 0.2]), np.array([500.0, 9000])
    rows = valued(score, np.full(2, np.nan), kwh, settings.queue)
    assert rows["merit"][1] > rows["merit"][0]
    assert np.isnan(rows["expected_kwh"]).all()


def test_size_still_orders_the_largest_customers_but_counts_for_less(settings):
    most, chance = settings.queue.max_recoverable_kwh, np.full(3, 0.1)
    rows = valued(chance, chance, most * np.array([1, 10, 100]), settings.queue)
    assert (np.diff(rows["merit"]) > 0).all()
    assert rows["recoverable_kwh"][-1] < 6 * most


@pytest.mark.parametrize(("its_worth", "has_a_say"), [(0.0, False), (1.0, True)])
def test_a_model_taught_only_by_queues_gets_a_say_on_proof(training, sample, its_worth, has_a_say):
    rng, record = np.random.default_rng(0), record_of(len(training.examples), has_taught=True)
    record["by_model"] = rng.normal(size=len(record))
    record["is_fraud"] = rng.random(len(record)) < expit(its_worth * record["by_model"] - 1)
    assert (estimator_of(training.model, sample, None, record).weights[2] > 0) == has_a_say

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from metersift.evaluation.baselines import baseline_scores
from metersift.evaluation.drift import FAR, SHIFTED, profile_of, shifts
from metersift.evaluation.examples import customer_folds, split_latest
from metersift.evaluation.leaks import input_leaks, weak_readings
from metersift.evaluation.metrics import Ranking, ranking_metrics
from metersift.features import columns


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 6), st.integers(1, 3)), min_size=2))
def test_metrics_equal_scikit_learns_with_ties_and_weights(rows):
    is_fraud, score, weight = map(np.array, zip(*rows, strict=True))
    assume(0 < is_fraud.sum() < len(rows))
    assert Ranking(is_fraud, score).metrics(weight) == pytest.approx(
        {
            "roc_auc": roc_auc_score(is_fraud, score, sample_weight=weight),
            "average_precision": average_precision_score(is_fraud, score, sample_weight=weight),
        }
    )


def test_a_tie_at_the_cut_counts_at_its_own_rate():
    ranking = Ranking(np.array([1, 1, 0, 0, 0]) == 1, np.array([9, 5, 5, 5, 5]))
    assert ranking.metrics(tops={"top": 0.4})["top"] == (1 + 1 / 4) / 2


def test_folds_and_the_holdout_never_share_a_customer(examples):
    ids = examples.visits["customer_id"]
    assert ids.duplicated().any()
    for training, held in customer_folds(examples, 5):
        assert not set(ids[training]) & set(ids[held])
        assert examples.is_fraud[held].sum() == pytest.approx(examples.is_fraud.sum() / 5, rel=0.25)
    earlier, latest = (part.visits for part in split_latest(examples, 0.2))
    assert earlier["inspected_on"].max() < latest["inspected_on"].min()
    assert not set(earlier["customer_id"]) & set(latest["customer_id"])


def leak_codes(examples, **changes):
    changed = replace(examples, inputs=examples.inputs.assign(**changes))
    return [finding.code for finding in input_leaks(changed)]


def test_the_leak_alarm_is_quiet_until_a_leak_is_planted(examples):
    is_marked = np.random.default_rng(0).random(len(examples)) < np.where(
        examples.is_fraud, 0.3, 0.005
    )
    zone = examples.inputs["attribute_zone"]
    full = dict.fromkeys(columns.starting_with(examples.inputs, columns.USE), 1.0)
    assert leak_codes(examples) == []
    assert leak_codes(examples, attribute_zone=zone.mask(is_marked, "")) == [
        "leak_missing_attribute"
    ]
    assert leak_codes(examples, attribute_zone=zone.mask(is_marked, "cut")) == ["leak_rare_value"]
    owned = examples.inputs.assign(attribute_owner=np.where(is_marked, "quillon", "other"))
    (leak,) = input_leaks(replace(examples, inputs=owned))
    assert "owner" in leak.name
    assert "quillon" not in f"{leak} {leak.name}"
    gapped = full | {"kwh_per_day_01": np.where(is_marked, np.nan, 1)}
    assert leak_codes(examples, **gapped) == ["leak_missing_months"]
    assert len(list(weak_readings(0.75, 0.74))) == 1
    assert not list(weak_readings(0.75, 0.62))


def test_the_random_baseline_is_chances_expectation(training):
    test = training.held_out
    figures = ranking_metrics(test.is_fraud, baseline_scores(training.earlier, test)["random"])
    assert figures.pop("roc_auc") == 0.5
    assert list(figures.values()) == pytest.approx([test.is_fraud.mean()] * 4)


def test_drift_is_quiet_on_like_customers_and_loud_on_others(examples):
    inputs = examples.inputs[examples.inputs["history_bills"] > 3]
    names = columns.starting_with(inputs, columns.USE)
    first, second = (profile_of(inputs[start::2], np.zeros(1)) for start in (0, 1))
    giants = profile_of(inputs.assign(**{name: inputs[name] * 30 for name in names}), np.zeros(1))
    alike, apart = (
        {shift.name: shift.from_training for shift in shifts(now, second, second)}
        for now in (first, giants)
    )
    assert max(alike.values()) < SHIFTED
    assert apart["monthly use"] > FAR

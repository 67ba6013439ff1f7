from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from metersift.evaluation.drift import drift_findings, profile_of, shifts
from metersift.evaluation.examples import customer_folds, split_latest
from metersift.evaluation.leaks import input_leaks, weak_readings
from metersift.evaluation.metrics import Ranking
from metersift.evaluation.promotion import Contest, Decision, against_baselines, against_champion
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
    gapped = full | {"kwh_per_day_01": np.where(is_marked, np.nan, 1)}
    assert leak_codes(examples, **gapped) == ["leak_missing_months"]
    assert len(list(weak_readings(0.75, 0.74))) == 1
    assert not list(weak_readings(0.75, 0.62))


IS_FRAUD = np.arange(400) < 40
NOISE = np.random.default_rng(0).normal(size=400)
GOOD, FAIR = 3 * IS_FRAUD + NOISE, IS_FRAUD + NOISE


@pytest.mark.parametrize(
    ("score", "drop_rule", "is_promoted"),
    [
        (GOOD, FAIR, True),
        (FAIR, GOOD, False),
        (FAIR, FAIR, False),
        (NOISE, -GOOD, False),
        (NOISE * np.nan, FAIR, False),
    ],
)
def test_a_challenger_must_beat_chance_and_the_baselines(score, drop_rule, is_promoted):
    assert (
        against_baselines(IS_FRAUD[::-1], score[::-1], {"drop_rule": drop_rule[::-1]}).is_promoted
        == is_promoted
    )


@pytest.mark.parametrize(
    ("challenger", "champion", "rows", "is_promoted"),
    [
        (GOOD, FAIR, 400, True),
        (FAIR, FAIR, 400, True),
        (FAIR, GOOD, 400, False),
        (GOOD, FAIR, 42, False),
    ],
)
def test_a_challenger_must_be_no_worse_on_enough_rows(challenger, champion, rows, is_promoted):
    contest = Contest(1, IS_FRAUD[:rows], challenger[:rows], champion[:rows])
    assert against_champion(Decision(True, ""), contest, 0.005).is_promoted == is_promoted


def test_drift_is_quiet_on_like_customers_and_loud_on_others(examples):
    inputs = examples.inputs[examples.inputs["history_bills"] > 3]
    names = columns.starting_with(inputs, columns.USE)
    first, second = (profile_of(inputs[start::2], np.zeros(1)) for start in (0, 1))
    giants = profile_of(inputs.assign(**{name: inputs[name] * 30 for name in names}), np.zeros(1))
    assert not list(drift_findings(shifts(first, second, second)))
    found = Counter(finding.code for finding in drift_findings(shifts(giants, first, second)))
    assert found == {"far_from_training": 1, "shift_from_last_month": 1}

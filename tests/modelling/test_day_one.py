import numpy as np
import pandas as pd
import pytest

from metersift.common.months import DAYS_A_MONTH
from metersift.evaluation.metrics import ranking_metrics
from metersift.features import columns
from metersift.modelling.day_one import day_one_model
from metersift.reasons.strongest import reasons_for

NOISE = np.random.default_rng(0).lognormal(0, 0.05, 18)


@pytest.fixture(scope="module")
def model(training):
    return day_one_model(training.examples.inputs, training.examples.spec)


@pytest.fixture
def customer(model):
    def inputs(kwh, peers=(300,) * 18, **changes):
        row = dict(model.typical)
        for prefix, values in ((columns.USE, kwh * NOISE), (columns.PEER_USE, np.array(peers))):
            row |= zip(columns.lags(prefix, 18), values / DAYS_A_MONTH, strict=True)
        return pd.DataFrame([row | changes])

    return inputs


def test_day_one_ranks_without_outcomes_and_gives_no_probability(model, training):
    rows = training.examples
    score = model.decision_function(rows.inputs)
    assert ranking_metrics(rows.is_fraud, score)["roc_auc"] > 0.7
    assert 0 <= score.min() < score.max() <= 1
    assert np.isnan(model.predict_proba(rows.inputs[:3])).all()


def test_a_clean_partial_fall_outranks_its_innocent_look_alikes(model, customer):
    fall = [300] * 12 + [120] * 6
    look_alikes = {
        "one low bill": customer([300] * 17 + [120]),
        "the season": customer(fall, peers=fall),
        "solar panels": customer(fall, events_exports_last_year=6.0),
        "a small home": customer([120] * 18),
        "no use at all": customer([0] * 18),
    }
    (theft,) = model.decision_function(customer(fall))
    scores = {name: model.decision_function(row)[0] for name, row in look_alikes.items()}
    assert {name: score for name, score in scores.items() if not score < 0.75 * theft} == {}
    assert model.decision_function(customer([300] * 12 + [0] * 6))[0] < theft, "an empty home"
    assert reasons_for(model, customer(fall), "en")[0].startswith("Use fell")


def test_without_a_fall_low_use_ranks_first(model, customer):
    low, usual, high = (model.decision_function(customer([kwh] * 18)) for kwh in (90, 300, 900))
    assert low > usual > high

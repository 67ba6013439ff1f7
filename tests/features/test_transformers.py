import numpy as np
import pandas as pd
import pytest

from metersift.common.months import Month
from metersift.features import columns
from metersift.features.attributes import Attributes
from metersift.features.profiles import NOTABLE_CHANGES, LoadProfile
from metersift.features.statistics import Statistics


def inputs_of(*series):
    window = len(series[0])
    use = pd.DataFrame(series, columns=columns.lags(columns.USE, window), dtype=float)
    peers = dict.fromkeys(columns.lags(columns.PEER_USE, window), 10.0)
    return use.assign(cutoff_month=float(Month.parse("2026-01")), payment_rating=np.nan, **peers)


def test_statistics_equal_a_plain_loop(examples, monkeypatch):
    monkeypatch.setattr("metersift.features.statistics._BLOCK_ROWS", 64)
    inputs = examples.inputs[~np.isnan(columns.series(examples.inputs)).any(axis=1)][:150]
    transformer = Statistics().fit(inputs)
    found = pd.DataFrame(transformer.transform(inputs), columns=transformer.names_)
    own, peers = (
        np.log1p(columns.series(inputs, p) * 30.4375) for p in (columns.USE, columns.PEER_USE)
    )
    assert len(inputs) > 64
    for row, (level, peer_level) in enumerate(zip(own, peers, strict=True)):
        gap, n = level - peer_level, len(level)
        steps = [
            (gap[k:].mean() - gap[:k].mean()) * 2 * (k * (n - k)) ** 0.5 / n for k in range(1, n)
        ]
        expected = {
            "mean": level.mean(),
            "spread": level.std(),
            "largest_fall": -np.diff(level).min(),
            "step_down": -min(steps),
            "year_on_year": (gap[12:] - gap[:-12]).mean(),
            "peer_gap": gap.mean(),
        }
        assert found.loc[row, list(expected)].to_dict() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("representation", "expected"),
    [
        ("consumption", [31, 60, 124]),
        ("consumption_differences", [29, 64]),
        ("daily", [1, 2, 4]),
        ("daily_differences", [1, 2]),
    ],
)
def test_representations(representation, expected):
    inputs = inputs_of([1, 2, 4], [0, 0, 0])
    assert LoadProfile(representation, "none").fit_transform(inputs, [0, 1])[0].tolist() == expected


def test_normalisations_and_a_flat_profile():
    inputs = inputs_of([1, 2, 5], [3, 3, 3])
    assert LoadProfile("daily", "customer").fit_transform(inputs, [0, 1]).tolist() == [
        [0, 0.25, 1],
        [0, 0, 0],
    ]
    assert LoadProfile("daily", "feature").fit_transform(inputs, [0, 1]).tolist() == [
        [0, 0, 1],
        [1, 1, 0],
    ]


def test_reading_cycles_are_aligned_and_missed_reads_filled():
    inputs = inputs_of([1, 1, np.nan, 3], [1, 1, 3, np.nan])
    assert LoadProfile("daily", "none").fit_transform(inputs, [0, 1]).tolist() == [[1, 1, 1, 3]] * 2


def test_profile_indices_compare_with_class_means_overall_and_by_type():
    falling, rising = [3, 2, 1], [1, 2, 3]
    inputs = inputs_of(*[falling] * 10, *[rising] * 10, *[rising] * 5, *[falling] * 5)
    inputs["attribute_property_type"] = ["home"] * 20 + ["shop"] * 10
    inputs["payment_rating"] = 4.0
    labels = [1] * 10 + [0] * 10 + [1] * 5 + [0] * 5
    features = LoadProfile(
        indices=["profile", "profile_by_type"], credit_rating=True
    ).fit_transform(inputs, labels)
    assert features[[0, 20], -3:] == pytest.approx(np.array([[1 / 3, 1, 4], [-1 / 3, 1, 4]]))


def test_notable_changes_tell_drops_from_swings():
    steady, dropped, erratic = [10.0] * 8, [10.0] * 4 + [4] * 4, [12.0, 8] * 4
    values = np.array([steady, dropped, erratic]).T
    found = [index(values).round(2).tolist() for index in NOTABLE_CHANGES.values()]
    assert found == [[0, 0.6, 0], [0, 0.6, 0], [0, 0, 0], [0, 0, 1], [0, 0, 0], [0, 0.6, 0]]


def test_a_rows_own_outcome_does_not_reach_its_fraud_rate():
    rng = np.random.default_rng(0)
    inputs = pd.DataFrame({"attribute_street": [f"s{n}" for n in rng.integers(500, size=2000)]})
    inputs["attribute_phone"] = [f"+{n}" for n in range(2000)]
    outcomes = rng.integers(2, size=2000)
    encoder = Attributes()
    rate = encoder.fit_transform(inputs, outcomes)[:, -1]
    assert [each.column for each in encoder.categories_] == ["attribute_street"]
    assert abs(np.corrcoef(rate, outcomes)[0, 1]) < 0.1


def test_of_too_many_attribute_columns_only_those_linked_to_fraud_are_kept():
    rng = np.random.default_rng(0)
    inputs = pd.DataFrame(rng.integers(8, size=(1500, 100))).add_prefix("attribute_c")
    inputs["attribute_area"] = rng.integers(500, size=1500)
    inputs["attribute_age"] = rng.integers(500, size=1500)
    risk = 0.05 + 0.3 * (inputs["attribute_c7"] == 0) + 0.2 * (inputs["attribute_area"] > 400)
    outcomes = (rng.random(1500) < risk).to_numpy(int)
    wide, narrow = (Attributes().fit(inputs.iloc[:, at:].astype("str"), outcomes) for at in (0, 60))
    assert [each.column for each in wide.categories_] == ["attribute_c7"]
    assert wide.numeric_ == ["attribute_area"]
    assert (len(narrow.categories_), len(narrow.numeric_)) == (40, 2)

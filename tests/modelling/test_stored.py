import json
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingClassifier

from metersift.common.errors import MetersiftError
from metersift.modelling.boosting import MOST_LEAVES, forest_in
from metersift.modelling.stored import KINDS, Kind, restored, stored
from metersift.settings.recipes import KernelChoice
from metersift.svm.kernels import FAMILIES


def test_a_trained_model_is_the_same_after_storage(training):
    model, inputs = training.model, training.held_out.inputs
    data = stored(model)
    loaded = restored(data)
    np.testing.assert_array_equal(loaded.predict_proba(inputs), model.predict_proba(inputs))
    np.testing.assert_array_equal(
        loaded.held_out_ranker.decision_function(inputs),
        model.held_out_ranker.decision_function(inputs),
    )
    np.testing.assert_array_equal(loaded.ranker.fitted_on, model.ranker.fitted_on)
    assert (loaded.spec, loaded.calibration) == (model.spec, model.calibration)
    assert stored(loaded).description == data.description


def test_a_stored_model_is_strict_json_and_names_no_class(training):
    def refuse(constant):
        pytest.fail(f"{constant} is not JSON")

    text = stored(replace(training.model, usual_range={"a": [-np.inf, np.nan]})).description
    json.loads(text, parse_constant=refuse)
    names = ["metersift", "sklearn", *(kind.type.__name__ for kind in KINDS.values())]
    assert [name for name in names if name.encode() in text] == []


def test_a_field_that_a_stored_model_lacks_takes_its_default(training):
    data = stored(replace(training.model, gap_share=0.25))
    description = json.loads(data.description)
    assert description["model"]["fields"].pop("gap_share") == 0.25
    assert restored(data._replace(description=json.dumps(description))).gap_share == 1


def test_an_attribute_can_be_renamed_and_keep_its_stored_word():
    @dataclass
    class Renamed:
        length: int

    kind = Kind(Renamed, size="length")
    assert kind.fields_of(Renamed(3)) == {"size": 3}
    assert kind.build({"size": 3}) == Renamed(3)


@pytest.mark.parametrize(
    ("old", "new"), [(b'"format": 2', b'"format": 3'), (b'"statistics"', b'"wavelets"')]
)
def test_a_model_from_a_later_release_is_refused(training, old, new):
    data = stored(training.model)
    with pytest.raises(ValueError, match="needs a newer metersift"):
        restored(data._replace(description=data.description.replace(old, new)))


def test_a_part_that_cannot_be_stored_is_named(training):
    with pytest.raises(TypeError, match=r"model\.energy is a set"):
        stored(replace(training.model, energy={1}))


def test_an_absent_signal_is_zero_and_an_absent_statistic_is_refused(training):
    inputs, absent = training.held_out.inputs, {"signal_tip": 1.0, "attribute_street": "high"}
    model = replace(training.model, typical=training.model.typical | absent)
    conformed = model.conform(inputs.drop(columns=[*absent], errors="ignore"))
    assert set(conformed["signal_tip"]) == {0}
    assert set(conformed["attribute_street"]) == {""}
    with pytest.raises(MetersiftError, match="history_bills, which is absent"):
        model.conform(inputs.drop(columns="history_bills"))


@settings(max_examples=6)
@given(st.integers(0, 1000), st.sampled_from([50, 130, 900]), st.sampled_from(["f4", "f8"]))
def test_the_forest_gives_what_scikit_learns_own_trees_give(seed, rows, precision):
    """This also holds in place the two private names that the trees are read through."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 5)).round(1).astype(precision)
    y = (x[:, 0] * x[:, 1] + rng.normal(size=rows) > 0).astype(int)
    booster = HistGradientBoostingClassifier(max_iter=15, max_leaf_nodes=MOST_LEAVES).fit(x, y)
    forest = forest_in(booster)
    on_thresholds = np.repeat(forest.threshold.reshape(-1, 1), 5, axis=1).astype(precision)
    probe = np.vstack([x, on_thresholds])
    assert forest.predict(probe) == pytest.approx(booster.decision_function(probe), abs=1e-12)


def test_recipes_can_name_every_kernel():
    assert set(get_args(KernelChoice.model_fields["name"].annotation)) == set(FAMILIES)

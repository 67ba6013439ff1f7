import mlflow
import numpy as np
import pytest

from metersift.common.errors import MetersiftError
from metersift.tracking.tracker import TRAINING


@pytest.fixture
def plain_mlflow(old_job):
    mlflow.set_tracking_uri(old_job.tracker.uri)
    yield mlflow
    mlflow.set_tracking_uri(None)


def registered(job, model):
    with job.tracker.run(TRAINING, "a training", {}) as run:
        return job.registry.register(run, model, "A card.", {})


def test_plain_mlflow_loads_a_new_version_and_gives_probabilities(old_job, plain_mlflow, training):
    number = registered(old_job, training.model)
    inputs = training.model.conform(training.held_out.inputs[:50])
    loaded = plain_mlflow.pyfunc.load_model(f"models:/metersift/{number}")
    np.testing.assert_array_equal(loaded.predict(inputs), training.model.predict_proba(inputs))
    assert loaded.metadata.signature.inputs.input_names() == list(inputs)
    folder = next((old_job.workspace / "mlartifacts").rglob("model.json")).parent
    assert {path.suffix for path in folder.iterdir()} == {"", ".json", ".npz", ".txt", ".yaml"}


@pytest.mark.parametrize("name", ["model.json", "arrays.npz", "model.skops"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_version_gets_a_plain_message(old_job, name, kept):
    registry = old_job.registry
    number = 1 if name == "model.skops" else registered(old_job, registry.load(registry.version(1)))
    for path in (old_job.workspace / "mlartifacts").rglob(name):
        path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(MetersiftError, match=f"version {number} cannot be read"):
        registry.load(registry.version(number))


def test_plain_mlflow_loads_format_1_versions_once_the_registry_has_been_opened(
    old_job, plain_mlflow, examples
):
    stored_before = [path.read_bytes() for path in old_job.workspace.root.rglob("model.skops")]
    for version in old_job.registry.versions():
        model = old_job.registry.load(version)
        inputs = model.conform(examples.inputs[-20:])
        loaded = plain_mlflow.pyfunc.load_model(f"models:/metersift/{version.number}")
        np.testing.assert_array_equal(loaded.predict(inputs), model.predict_proba(inputs))
    assert len(stored_before) == 2
    assert [p.read_bytes() for p in old_job.workspace.root.rglob("model.skops")] == stored_before


def test_redirecting_a_format_1_version_is_finished_after_being_cut_off(old_job):
    descriptions = list(old_job.workspace.root.rglob("MLmodel"))
    descriptions[0].write_text("flavors:\n  python_fun")
    assert [version.tags["format"] for version in old_job.registry.versions()] == ["1", "1"]
    for path in descriptions:
        assert "loader_module: metersift.tracking.flavour" in path.read_text()

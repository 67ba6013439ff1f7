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
    folder = next(
        old_job.workspace.root.rglob(f"{old_job.registry.version(number).run_id}/*/model")
    )
    assert {path.suffix for path in folder.iterdir()} == {"", ".json", ".npz", ".txt", ".yaml"}


@pytest.mark.parametrize("name", ["model.json", "arrays.npz"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_version_gets_a_plain_message(old_job, name, kept):
    registry = old_job.registry
    number = registered(old_job, registry.load(registry.version(1)))
    for path in (old_job.workspace / "mlartifacts").rglob(name):
        path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(MetersiftError, match=f"version {number} cannot be read"):
        registry.load(registry.version(number))

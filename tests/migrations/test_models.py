"""`models-format-1.tar.xz` holds small models that release 0.1 trained on simulated data, with
some inputs and what it gave for them. Never regenerate it."""

import io
import json
import tarfile
from functools import partial
from types import SimpleNamespace

import mlflow
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from metersift.cli.upkeep import commands
from metersift.common.errors import MetersiftError
from metersift.migrations import read_only_view, upgraded
from metersift.migrations.skops import from_format_1
from metersift.modelling.stored import restored, stored
from metersift.pipelines.job import writing
from metersift.store.workspace import FORMAT_VERSION, Workspace
from metersift.tracking.embedded import writable_store
from tests import helpers

with tarfile.open(helpers.DATA / "models-format-1.tar.xz") as archive:
    OLD = {member.name: archive.extractfile(member).read() for member in archive}
EXPECTED = json.loads(OLD["expected.json"])
INPUTS = pd.read_parquet(io.BytesIO(OLD["inputs.parquet"]))


def old_model(name):
    return from_format_1(OLD[f"{name}.skops"])


@pytest.mark.parametrize("name", EXPECTED)
def test_a_format_1_model_gives_what_it_gave_and_so_does_its_stored_copy(name):
    model, expected = old_model(name), EXPECTED[name]
    for each in (model, restored(stored(model))):
        assert each.decision_function(INPUTS) == pytest.approx(expected["score"], abs=1e-5)
        assert each.predict_proba(INPUTS)[:, 1] == pytest.approx(expected["probability"], abs=1e-5)
        recoverable_kwh = each.energy.predict(each.conform(INPUTS))
        assert recoverable_kwh == pytest.approx(expected["recoverable_kwh"], abs=1e-2)


def test_plain_mlflow_loads_a_converted_version_and_its_archive_is_kept(stored_in):
    root = stored_in(1)
    archives = {path: path.read_bytes() for path in root.rglob("model.skops")}
    with writing(root) as job:
        for version in job.registry.versions():
            (archive,) = (path for path in archives if version.run_id in path.parts)
            model = from_format_1(archives[archive])
            inputs = pd.DataFrame([model.typical])
            loaded = mlflow.pyfunc.load_model(archive.parent)
            np.testing.assert_array_equal(loaded.predict(inputs), model.predict_proba(inputs))
    assert len(archives) == 2
    assert {path: path.read_bytes() for path in archives} == archives


def test_a_version_that_its_training_promoted_has_that_on_its_page(stored_in):
    with writing(stored_in(1)) as job:
        (change,) = job.registry.changes()
        assert (change.version, change.reason) == (1, "It beats the baselines.")
        assert "promotion to version 1 by `training`" in job.registry.version(1).description


def test_a_damaged_version_closes_nothing_and_converts_once_it_is_restored(stored_in, caplog):
    root = stored_in(1)
    (path,) = root.glob("mlartifacts/metersift/de3b*/artifacts/model/model.skops")
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    with writing(root) as job:
        registry = job.registry
        assert "Model version 1 is not converted" in caplog.text
        assert registry.load(registry.version(2)).calibration
        with pytest.raises(MetersiftError, match=r"version 1 cannot be read.*metersift upgrade"):
            registry.load(registry.version(1))

    upgrade = partial(
        CliRunner().invoke, commands, "upgrade", obj=SimpleNamespace(root=root, overrides=[])
    )
    assert "Model version 1 is not converted" in str(upgrade().exception)
    path.write_bytes(whole)
    assert "its models are up to date" in upgrade().output
    assert registry.load(registry.version(1)).calibration


def test_a_teams_models_are_converted_by_a_writer_and_never_by_a_reader(stored_in, monkeypatch):
    team, root = stored_in(1, "team"), stored_in(2)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", writable_store(Workspace(team)))
    read_only_view(root)
    assert list(team.rglob("model.json")) == []
    upgraded(root)
    assert len(list(team.rglob("model.json"))) == 2


def test_a_teams_server_that_is_down_does_not_close_the_workspace(stored_in, monkeypatch, caplog):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{helpers.free_port()}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    assert upgraded(stored_in(2)).format_version == FORMAT_VERSION
    assert "does not answer. Mend that, then run 'metersift upgrade'" in caplog.text

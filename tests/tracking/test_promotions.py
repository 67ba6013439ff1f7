import json
import shutil
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from metersift.tracking.location import MODEL_NAME
from metersift.tracking.tracker import TRAINING
from tests import helpers

IMPORTS = """
import contextlib, sys
from metersift.cli.main import main

workspace = sys.argv[1]
for command in ("models", "rollback"):
    sys.argv = ["metersift", "--workspace", workspace, command]
    with contextlib.suppress(SystemExit):
        main()
print(*sys.modules)
"""


def pages(job):
    """What the UI shows for the model, and for each version and its training."""
    client, versions = job.tracker.client, job.registry.versions()
    for version in versions:
        assert (
            client.get_run(version.run_id).data.tags["mlflow.note.content"] == version.description
        )
    return client.get_registered_model(MODEL_NAME).description, *(v.description for v in versions)


def test_each_change_of_champion_is_recorded_and_shown(old_job, monkeypatch, capsys):
    def command(*arguments):
        assert helpers.invoke("--workspace", old_job.workspace.root, *arguments) == 0
        return " ".join(capsys.readouterr().out.split())

    start = datetime.now(UTC)
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "ana")
    command("promote", 1)
    command("promote", 2, "--reason", "Better in the *north*")
    model, first, second = pages(old_job)
    assert "promotion to version 2 by `ana`" in model
    assert "promotion to version 2 by `ana`" in first
    assert "promotion to version 2 by `ana`. `Better in the *north*`" in second

    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "luis")
    command("rollback", "--reason", "Crews\nfound `nothing`")
    model, first, second = pages(old_job)
    assert "rollback to version 1 by `luis`. `Crews found 'nothing'`" in model
    assert first.count("Model card") == 1

    *_, promotion, rollback = old_job.registry.changes()
    assert (rollback.version, rollback.replaced, rollback.by) == (1, 2, "luis")
    assert start < promotion.at < rollback.at < datetime.now(UTC)
    assert "promotion to version 2 ana Better in the *north*" in command("models")


def test_no_text_names_a_champion_so_moving_the_alias_in_mlflow_leaves_none_stale(old_job):
    old_job.registry.promote(2)
    before = pages(old_job)
    old_job.tracker.client.set_registered_model_alias(MODEL_NAME, "champion", "1")
    old_job.registry.update_pages()
    assert pages(old_job) == before
    assert "version 2" not in before[0].partition("\n")[0]


@pytest.mark.parametrize(
    ("own", "said"),
    [("0.48", "0.040 worse than"), ("0.53", "0.010 better than"), ("0.52", "Level with")],
)
def test_lists_show_the_head_to_head_and_no_score_of_another_period(old_job, own, said):
    for name, value in {"challenger": own, "champion": "0.52", "rows": "1200"}.items():
        old_job.registry.tag(2, f"promotion_contest_{name}", value)
    old_job.registry.tag(2, "holdout_roc_auc", "0.99")
    old_job.registry.update_pages()
    tracker, version = old_job.tracker, old_job.registry.version(2)
    sentence = f"{said} the champion at its training, on the same 1,200 visits."
    assert version.description.startswith(sentence)
    assert tracker.client.get_run(version.run_id).data.tags["standing"] == f"v2: {sentence}"

    tracker.trainings_page()
    tags = tracker.client.get_experiment(tracker.experiment(TRAINING)).tags
    shown = json.loads(tags["mlflow.sharedViewState.trainings"])["selectedColumns"]
    assert "tags.`standing`" in shown
    assert not [name for name in shown if name.startswith("metrics.")]


def test_listing_and_rolling_back_import_none_of_the_method(old_job, tmp_path):
    old_job.registry.promote(1)
    old_job.registry.promote(2)
    root = shutil.copytree(old_job.workspace.root, tmp_path / "not locked")
    output = subprocess.check_output([sys.executable, "-c", IMPORTS, root])
    assert b"Version 1 is the champion again" in output
    unused = {"sklearn", "matplotlib", "prefect", "great_expectations", "metersift.modelling"}
    assert unused & set(output.decode().split()) == set()

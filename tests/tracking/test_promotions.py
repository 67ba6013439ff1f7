import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime

from metersift.tracking.location import MODEL_NAME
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
    assert model.startswith("The champion is version 2. AUC 0.")
    assert "**Former champion.**" in first
    assert re.match(r"AUC 0\.\d+, .* \*\*Champion", second)
    assert "promotion to version 2 by `ana`. `Better in the *north*`" in second

    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "luis")
    command("rollback", "--reason", "Crews\nfound `nothing`")
    model, first, second = pages(old_job)
    assert "**Champion.**" in first
    assert "**Former champion.**" in second
    assert "rollback to version 1 by `luis`. `Crews found 'nothing'`" in model
    assert first.count("Model card") == 1

    *_, promotion, rollback = old_job.registry.changes()
    assert (rollback.version, rollback.replaced, rollback.by) == (1, 2, "luis")
    assert start < promotion.at < rollback.at < datetime.now(UTC)
    assert "promotion to 2 ana Better in the *north*" in command("models")


def test_listing_and_rolling_back_import_none_of_the_method(old_job, tmp_path):
    old_job.registry.promote(1)
    old_job.registry.promote(2)
    root = shutil.copytree(old_job.workspace.root, tmp_path / "not locked")
    output = subprocess.check_output([sys.executable, "-c", IMPORTS, root])
    assert b"Version 1 is the champion again" in output
    unused = {"sklearn", "matplotlib", "prefect", "great_expectations", "metersift.modelling"}
    assert unused & set(output.decode().split()) == set()

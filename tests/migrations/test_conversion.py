"""The conversion itself: its lock, a kill at any point, and the small files."""

import json
import re
import signal
import subprocess
import sys

import pytest
from filelock import FileLock

from metersift import migrations
from metersift.common.errors import MetersiftError
from metersift.ledger import frames
from metersift.ledger.database import Ledger
from metersift.migrations import upgraded
from metersift.migrations.records import convert_deliveries, convert_settings
from metersift.settings import load_settings
from metersift.store.deliveries import all_deliveries
from metersift.store.workspace import FORMAT_VERSION, Workspace
from metersift.tracking.registry import Registry
from metersift.tracking.tracker import Tracker
from tests.helpers import contents

# Each fork dies just before the first file that no earlier fork got to put in place.
KILLED_AT_EVERY_WRITE = """
import json, os, signal, sys
from pathlib import Path

from metersift.migrations import upgraded

whole, root, reached = map(Path, sys.argv[1:])
upgraded(whole)  # This also loads the libraries, once for all the forks.

def die_at_a_new_write(event, arguments):
    if event in ("os.rename", "shutil.copyfile") and str(root) in (target := str(arguments[1])):
        if target not in reached.read_text().splitlines():
            reached.write_text(reached.read_text() + target + "\\n")
            os.kill(os.getpid(), signal.SIGKILL)

while True:
    if not os.fork():
        sys.addaudithook(die_at_a_new_write)
        upgraded(root)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.wait()[1])
    print(json.dumps([status, json.loads((root / "format.json").read_text())]), flush=True)
    if status != -signal.SIGKILL:
        break
"""


def test_a_conversion_that_is_killed_at_every_write_ends_as_one_that_is_not(stored_in, tmp_path):
    killed, whole = stored_in(1, "killed"), stored_in(1, "whole")
    for root in (killed, whole):
        (root / "metersift.yaml").write_text("queue: {language: es}")
    (reached := tmp_path / "reached").touch()
    command = [sys.executable, "-c", KILLED_AT_EVERY_WRITE, whole, killed, reached]
    first, *between, last = map(json.loads, subprocess.check_output(command).splitlines())
    assert first == [-signal.SIGKILL, {"format_version": 1}]
    # An older release goes by the number alone, and so keeps out.
    unfinished = {"format_version": FORMAT_VERSION, "converting_from": 1}
    assert between == [[-signal.SIGKILL, unfinished]] * len(between)
    assert last == [0, {"format_version": FORMAT_VERSION}]
    for name in ("metersift.yaml", "_contents", "model.json", "arrays.npz", "MLmodel"):
        assert name in reached.read_text()

    ends = contents(killed), contents(whole)
    assert ends[0].keys() == ends[1].keys()
    differing = {name.rpartition("/")[2] for name in ends[0] if ends[0][name] != ends[1][name]}
    # These hold times, paths or random ids.
    assert differing <= {
        "field.db",
        "mlflow.db",
        "mlflow-before-upgrade.db",
        "MLmodel",
        "arrays.npz",
    }
    orders = [frames.orders(Ledger.in_file(root / "field.db")) for root in (killed, whole)]
    assert len(orders[0]) > 0
    assert orders[0].equals(orders[1])
    registry = Registry(Tracker(Workspace(killed)))
    assert all(registry.load(version).calibration for version in registry.versions())
    assert [change.version for change in registry.changes()] == [1]


def test_nothing_is_converted_while_another_run_holds_the_lock(stored_in, monkeypatch):
    root = stored_in(1)
    monkeypatch.setattr(migrations, "_WAIT_SECONDS", 0)
    with FileLock(root / ".lock"):
        before = contents(root)
        with pytest.raises(MetersiftError, match="Another run"):
            upgraded(root)
        assert contents(root) == before


def test_a_current_workspace_opens_without_a_heavy_library(tmp_path):
    Workspace.open_or_create(tmp_path)
    script = (
        "import sys, pathlib; from metersift.migrations import upgraded;"
        "upgraded(pathlib.Path(sys.argv[1])); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).split()
    assert {"pandas", "numpy", "mlflow", "sqlalchemy"}.isdisjoint(loaded)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("# top\nqueue:\n  capacity: 7  # ours\n  language: es # crews\n  # below\n# end\n", "es"),
        (
            "language: pt  # all\nqueue:\n  # above\n  language: es\n# next\ntrain: {seed: 1}\n",
            "es",
        ),
        ("language: pt\nqueue:\n  language: null\n  capacity: 7\n", "pt"),
        ("\ufeffqueue: {language: es, capacity: 7}  # short\r\n", "es"),
        ("queue: {capacity: 9}\nqueue:\n  capacity: 7\n  language: es\n", "es"),
        ("# queue:\n#   language: es\n", "en"),
    ],
)
def test_the_queues_language_becomes_the_language_and_comments_stay(tmp_path, text, language):
    (path := tmp_path / "metersift.yaml").write_text(text)
    convert_settings(Workspace(tmp_path))
    settings, converted = load_settings(tmp_path), path.read_text()
    assert settings.language == language
    assert settings.queue.capacity == (7 if "capacity" in text else 200)
    assert [each for each in re.findall(r"#[ \w:]*", text) if each not in converted] == []
    convert_settings(Workspace(tmp_path))
    assert path.read_text() == converted


def test_an_old_override_of_a_truncated_export_vouches_for_all_its_months(stored_in):
    workspace = Workspace(stored_in(1))
    (path,) = workspace.root.glob("data/readings/*/_manifest.json")
    overrides = {"truncated_export": {"reason": "a zone was sold"}}
    path.write_text(json.dumps(json.loads(path.read_text()) | {"overrides": overrides}))
    convert_deliveries(workspace)
    customers, readings, _ = all_deliveries(workspace)
    assert readings.short_months == list(readings.months) != []
    assert customers.short_months == []

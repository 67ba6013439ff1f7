"""Each fault is really done to a running job."""

import json
import os
import shutil
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest

from metersift.store.workspace import Workspace
from tests import helpers
from tests.helpers import MONTH, NEXT_MONTH, contents, queue_file

RETRAIN_MONTHLY = ("--set", "train.retrain_every_months=1")


def with_next_export(workspace, tables):
    helpers.deliver(tables, workspace / "inbox", NEXT_MONTH, first=NEXT_MONTH)
    return workspace


def test_kill_9_at_each_stage_loses_nothing(metersift, original, workspace, tables, tmp_path):
    undisturbed = with_next_export(shutil.copytree(original, tmp_path / "undisturbed"), tables)
    metersift(undisturbed, *RETRAIN_MONTHLY, "run")
    with_next_export(workspace, tables)
    stored, published = contents(workspace / "data"), contents(workspace / "queue")
    models = len(list(workspace.glob("mlartifacts/metersift/*/artifacts/deliveries.csv")))
    stages = {
        "staging a delivery": lambda: any(workspace.glob(".staging/*/*/part-*")),
        "between two deliveries": lambda: len(list(workspace.glob("data/readings/*"))) == 2,
        "registering": lambda: (
            len(list(workspace.glob("mlartifacts/metersift/*/artifacts/deliveries.csv"))) > models
        ),
        "writing the queue": lambda: any(workspace.glob(".staging/*/queue/queue.csv")),
    }
    for number, has_reached in enumerate(stages.values()):
        with helpers.start(workspace, *RETRAIN_MONTHLY, "run", own_server=number == 0) as process:
            helpers.wait_until(has_reached, pause=0.005)
            children = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(signal.SIGKILL)
        assert children or number > 0
        helpers.wait_until(lambda: not any(map(is_running, children)), 30)  # noqa: B023
        assert stored.items() <= contents(workspace / "data").items()
        assert contents(workspace / "queue") == published
        assert "crashed" in metersift(workspace, "status", status=1)
    metersift(workspace, *RETRAIN_MONTHLY, "run")
    rerun, expected = (
        queue_file(each, month=NEXT_MONTH).read_bytes() for each in (workspace, undisturbed)
    )
    assert rerun == expected
    assert not list((workspace / ".staging").iterdir())


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_crash_between_the_two_renames_is_finished_by_the_next_run(metersift, workspace):
    current = queue_file(workspace).parent
    published = contents(current)
    shutil.copytree(current, workspace / "queue" / f".ready-{MONTH}")
    (workspace / "queue" / "revisions" / str(MONTH)).mkdir(parents=True)
    current.rename(workspace / "queue" / "revisions" / str(MONTH) / "001")
    assert "already published" in metersift(workspace, "run")
    assert contents(current) == published


def test_a_second_run_is_turned_away(metersift, workspace):
    with helpers.start(workspace, "run", "--retrain") as first:
        helpers.wait_until(
            lambda: '"running"' in (workspace / "last_run.json").read_text(), pause=0.01
        )
        first.send_signal(signal.SIGSTOP)
        assert "Another run is using this workspace" in metersift(workspace, "run", status=1)
        first.send_signal(signal.SIGCONT)
        output = first.communicate()[0]
    assert first.returncode == 0, output


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=60m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("mounting a small disk needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize("is_foreseen", [True, False])
def test_a_full_disk_is_named_and_harms_nothing(
    metersift, original, small_disk, monkeypatch, is_foreseen
):
    workspace = shutil.copytree(original, small_disk / "workspace")
    published = contents(workspace / "queue")
    if not is_foreseen:
        monkeypatch.setattr("metersift.store.workspace._LEAST_FREE_BYTES", 0)
    (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free - 250_000))
    assert "The disk is full" in metersift(workspace, "score", "--month", MONTH, status=1)
    assert contents(workspace / "queue") == published
    (small_disk / "filler").unlink()
    metersift(workspace, "score", "--month", MONTH)
    assert queue_file(workspace).read_bytes() == queue_file(original).read_bytes()


@pytest.mark.parametrize("damage", ["cut short", "one byte"])
def test_a_damaged_parquet_file_is_named_and_can_be_replaced(
    metersift, workspace, original, damage
):
    (path,) = workspace.glob("data/readings/*/part-0000.parquet")
    data = bytearray(path.read_bytes())
    data[len(data) // 3] ^= 0x10
    path.write_bytes(data[:5000] if damage == "cut short" else data)
    assert f"{path.name} is damaged" in metersift(workspace, "score", "--month", MONTH, status=1)
    assert contents(workspace / "queue") == contents(original / "queue")
    if damage == "one byte":
        metersift(workspace, "withdraw", path.parent.name)
        metersift(workspace, "ingest", "--readings", next(workspace.glob("inbox/done/*/readings*")))
        metersift(workspace, "run")
        assert queue_file(workspace).read_bytes() == queue_file(original).read_bytes()


def test_a_newer_format_is_refused(metersift, workspace):
    (workspace / "format.json").write_text('{"format_version": 99}')
    assert "Upgrade metersift" in metersift(workspace, "run", status=1)


@pytest.fixture
def receiver():
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", received
        server.shutdown()


def test_failure_refusal_drift_and_publication_notify(metersift, workspace, tables, receiver):
    from prefect.blocks.notifications import CustomWebhookNotificationBlock

    url, received = receiver
    template = {"subject": "{{subject}}", "body": "{{body}}"}
    CustomWebhookNotificationBlock(name="ops", url=url, json_data=template).save(
        f"ops{os.getpid()}"
    )
    through_block = (
        "--set",
        f"notify.blocks=[custom-webhook/ops{os.getpid()}, custom-webhook/absent]",
    )
    through_url = ("--set", f"notify.webhook_url={url}")
    assert "custom-webhook/absent was not sent" in metersift(
        workspace, *through_block, "run", "--month", NEXT_MONTH, status=1
    )
    (workspace / "inbox" / "readings.csv").write_text("nothing,useful\n1,2\n")
    metersift(workspace, *through_url, "run", status=3)
    (workspace / "inbox" / "readings.csv").unlink()
    tables["customers"].assign(tariff="renamed").to_parquet(
        workspace / "inbox" / "customers.parquet"
    )
    metersift(Workspace.open(with_next_export(workspace, tables)).root, *through_url, "run")
    subjects = [each["subject"].removeprefix("metersift: ") for each in received]
    assert subjects == ["run failed", "Data refused", "Queue published", "Drift"]
    assert "has not come" in received[0]["body"]
    assert url not in queue_file(workspace, "manifest.json", NEXT_MONTH).read_text()

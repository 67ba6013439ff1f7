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
from filelock import FileLock

from metersift.common.errors import MetersiftError
from metersift.pipelines.job import writing
from metersift.store.deliveries import of_table, withdraw
from metersift.store.workspace import Workspace
from tests import helpers
from tests.helpers import MONTH, NEXT_MONTH, contents, queue_file

AT_ONCE = ("--set", "ingest.settle_seconds=0")


def with_next_export(workspace, tables):
    helpers.deliver(tables, workspace / "inbox", NEXT_MONTH, first=NEXT_MONTH)
    return workspace


def test_a_killed_run_leaves_no_server_and_the_next_one_ends_its_work(metersift, workspace, tables):
    """benchmarks/kills.py does the same to each stage, at hundreds of moments."""
    with_next_export(workspace, tables)
    stored, published = contents(workspace / "data"), contents(workspace / "queue")
    with helpers.start(workspace, *AT_ONCE, "run", own_server=True) as process:
        helpers.wait_until(lambda: any(workspace.glob(".staging/*/*/part-*")), 300, pause=0.005)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGKILL)
    assert not children
    assert stored.items() <= contents(workspace / "data").items()
    assert contents(workspace / "queue") == published
    assert "crashed" in metersift(workspace, "status", status=1)
    metersift(workspace, *AT_ONCE, "run")
    assert queue_file(workspace, month=NEXT_MONTH).exists()
    assert not list((workspace / ".staging").iterdir())


def test_a_crash_between_the_two_renames_is_finished_by_the_next_writer(workspace):
    current = queue_file(workspace).parent
    published = contents(current)
    shutil.copytree(current, workspace / "queue" / f".ready-{MONTH}")
    (workspace / "queue" / "revisions" / str(MONTH)).mkdir(parents=True)
    current.rename(workspace / "queue" / "revisions" / str(MONTH) / "001")
    with writing(workspace):
        assert contents(current) == published


def test_a_second_run_is_turned_away(metersift, workspace):
    with FileLock(workspace / ".lock"):
        assert "Another run is using this workspace" in metersift(workspace, "run", status=1)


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
def test_a_damaged_parquet_file_is_named_and_can_be_replaced(job, tables, damage):
    rows = job.dataset.rows("readings").drop(columns="delivery")
    (delivery,) = of_table(job.dataset.deliveries, "readings")
    path = delivery.folder / "part-0000.parquet"
    data = bytearray(path.read_bytes())
    data[len(data) // 3] ^= 0x10
    path.write_bytes(data[:5000] if damage == "cut short" else data)
    with pytest.raises(MetersiftError, match=f"{path.name} is damaged"):
        job.dataset.rows("readings")
    withdraw(job.workspace, delivery, "damaged")
    helpers.ingest(job, {"readings": helpers.delivered(tables, MONTH)["readings"]})
    assert job.dataset.rows("readings").drop(columns="delivery").equals(rows)


def test_a_newer_format_is_refused(workspace):
    (workspace / "format.json").write_text('{"format_version": 99}')
    with pytest.raises(MetersiftError, match="Upgrade metersift"):
        Workspace.open(workspace)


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
    through_url = (*AT_ONCE, "--set", f"notify.webhook_url={url}")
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

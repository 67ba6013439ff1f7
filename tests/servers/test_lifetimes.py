"""Servers record all that they were sent before they stop, and leave nothing behind."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from metersift.store.workspace import Workspace
from tests import helpers
from tests.servers.support import answers

# It ends as soon as its last task does, when most task runs are still on their way to the server.
A_BURST_OF_TASKS = """
import sys
from functools import partial
from pathlib import Path
from metersift.servers.prefect_api import prefect_api
from metersift.store.workspace import Workspace

with prefect_api(Workspace.open(Path(sys.argv[1]))):
    from prefect import flow, get_run_logger
    from metersift.tasks.runners import run_as_task

    def say(number):
        get_run_logger().info("line %d", number)

    flow(name="burst")(lambda: [run_as_task(partial(say, n), False) for n in range(40)])()
"""
A_PARENT = """
import sys, time
from pathlib import Path
from metersift.servers.processes import Child, listening_on
from metersift.store.workspace import Workspace

with listening_on("127.0.0.1", int(sys.argv[2]), "") as port:
    child = Child(Workspace.open(Path(sys.argv[1])), "web_app", [sys.argv[1]], listener=port)
time.sleep(600)
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    return Workspace.open_or_create(tmp_path / "workspace").root


def test_a_commands_own_server_records_every_task_and_log_line(root):
    command = [sys.executable, "-c", A_BURST_OF_TASKS, root]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")
    with closing(sqlite3.connect(root / "prefect" / "prefect.db")) as database:
        assert database.execute("select state_type from flow_run").fetchall() == [("COMPLETED",)]
        tasks = database.execute("select state_type from task_run").fetchall()
        lines = database.execute("select 1 from log where message like 'line %'").fetchall()
    assert tasks == [("COMPLETED",)] * 40
    assert len(lines) == 40


def test_a_server_that_cannot_start_is_named_with_its_log(root):
    (root / "prefect").mkdir()
    (root / "prefect" / "created").touch()
    (root / "prefect" / "prefect.db").write_text("damaged" * 100)
    with helpers.start(root, "score") as command:
        output = command.communicate()[0]
    assert command.returncode == 1
    assert "The prefect server stopped." in output
    assert "Traceback" not in output
    assert "not a database" in (root / "logs" / "prefect_server.log").read_text()


def test_a_server_ends_when_its_parent_is_killed(root):
    port = helpers.free_port()
    with subprocess.Popen([sys.executable, "-c", A_PARENT, root, str(port)]) as parent:
        try:
            helpers.wait_until(lambda: answers(f"http://127.0.0.1:{port}/login"))
        finally:
            parent.kill()
    helpers.wait_until(lambda: not answers(f"http://127.0.0.1:{port}/login"))


@pytest.mark.usefixtures("prefect_server")
def test_a_deployment_that_is_served_no_more_is_deleted(settings):
    from prefect import get_client
    from prefect.exceptions import ObjectNotFound

    from metersift.servers.deployments import deployments

    with get_client(sync_client=True) as client:
        retired = client.create_deployment(client.create_flow_from_name("train"), "metersift")
        deployments(settings.schedule)
        with pytest.raises(ObjectNotFound):
            client.read_deployment(retired)

"""One `serve`, as real processes on loopback, used as an operator would use it."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

import httpx
import psutil
import pytest
from playwright.sync_api import sync_playwright

from metersift.pipelines.job import reading
from metersift.pipelines.status import status_of
from tests import helpers
from tests.helpers import NEXT_MONTH, free_port, manifest_of, queue_file, wait_until
from tests.servers.support import Alerts, webhook

MLFLOW_BEHIND_PROXY = "https://models.example.org"


@dataclass
class Served:
    process: Popen
    workspace: Path
    ports: dict
    alerts: Alerts
    printed: list

    def address(self, server):
        return f"http://127.0.0.1:{self.ports[server]}"

    def ask(self, path, body=None, method=None):
        """Prefect answers 503 while SQLite is busy; like its own client, ask again."""
        method = method or ("GET" if body is None else "POST")

        def answered():
            url = f"{self.address('prefect')}/api/{path}"
            response = httpx.request(method, url, json=body, timeout=60, verify=False)
            return response.status_code != 503 and response

        response = wait_until(answered).raise_for_status()
        return response.json() if response.content else None

    def start(self, deployment, **request):
        found = self.ask(f"deployments/name/{deployment}")
        return self.ask(f"deployments/{found['id']}/create_flow_run", request)["id"]

    def ending_of(self, run_id):
        def ended():
            run = self.ask(f"flow_runs/{run_id}")
            return run["state_type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED") and run

        return wait_until(ended, seconds=400, pause=0.5)

    def task_states(self, run_id):
        which = {"flow_runs": {"id": {"any_": [run_id]}}}
        return {run["state_type"] for run in self.ask("task_runs/filter", which)}

    def read_until(self, words):
        for line in self.process.stdout:
            self.printed.append(line)
            if words in line:
                return
        pytest.fail("".join(self.printed))

    @property
    def status(self):
        return status_of(reading(self.workspace))

    @property
    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)


@pytest.fixture(scope="module")
def server(original, tmp_path_factory):
    workspace = shutil.copytree(original, tmp_path_factory.mktemp("served") / "Energía Sur")
    (workspace / "last_run.json").write_text(json.dumps({"command": "run", "state": "running"}))
    ports = {name: free_port() for name in ("prefect", "mlflow", "outputs")}
    with webhook() as alerts:
        settings = [
            *(f"serve.{name}_port={port}" for name, port in ports.items()),
            f"serve.mlflow_url={MLFLOW_BEHIND_PROXY}",
            "schedule.timezone=Asia/Tokyo",
            f"notify.webhook_url={alerts.url}",
        ]
        options = [word for setting in settings for word in ("--set", setting)]
        with helpers.start(workspace, *options, "serve", own_server=True) as process:
            try:
                served = Served(process, workspace, ports, alerts, [])
                served.read_until("Next run:")
                assert alerts.subjects == ["run crashed"], "the run that a power cut left behind"
                children = served.children
                yield served
            finally:
                process.terminate()
                process.communicate()
    assert process.returncode == 0
    assert not [each for each in children if each.is_running() and each.status() != "zombie"]


@pytest.fixture
def served(server):
    server.alerts.clear()
    return server


def test_every_server_listens_on_loopback_only(served):
    connections = [each for child in served.children for each in child.net_connections()]
    listening = [each.laddr for each in connections if each.status == "LISTEN"]
    assert {address.ip for address in listening} == {"127.0.0.1"}
    assert {address.port for address in listening} >= set(served.ports.values())


def test_mlflow_answers_behind_its_proxy_and_to_no_other_name(served):
    def answer_to(origin):
        url = f"{served.address('mlflow')}/ajax-api/2.0/mlflow/experiments/search"
        headers = {"Host": origin.removeprefix("https://"), "Origin": origin}
        return httpx.post(url, json={"max_results": 1}, headers=headers, timeout=60).status_code

    assert answer_to(MLFLOW_BEHIND_PROXY) == 200
    assert answer_to("https://other.example.org") == 403
    assert f"{MLFLOW_BEHIND_PROXY}/#/" in "".join(served.printed)


def test_the_deployments_are_there_and_only_one_is_scheduled(served):
    names = ["monthly/metersift", "monthly/run-a-month", "train/train-a-model"]
    names.append("campaign/start-a-campaign")
    found = {name: served.ask(f"deployments/name/{name}") for name in names}
    assert [name for name in names if found[name]["schedules"]] == ["monthly/metersift"]
    form = found["monthly/metersift"]["parameter_openapi_schema"]["properties"]
    assert {"month", "model_version", "retrain", "reproduce", "revision", "overrides"} < set(form)
    assert "critical finding" in form["accept_findings"]["description"]


def test_a_late_scheduled_run_publishes_its_month_and_links_to_it(served, tables):
    helpers.deliver(tables, served.workspace / "inbox", NEXT_MONTH, first=NEXT_MONTH)
    # Still June in UTC, but July in Tokyo: the run is for June.
    late = {"type": "SCHEDULED", "state_details": {"scheduled_time": "2025-06-30T16:00:00Z"}}
    run = served.ending_of(served.start("monthly/metersift", state=late))
    assert run["state_type"] == "COMPLETED", run["state"]["message"]
    assert run["name"].startswith("monthly 2025-06 ")
    assert "2025-06: 60 visits" in run["state"]["message"]
    assert manifest_of(served.workspace, NEXT_MONTH)["revision"] == 1
    artifacts = served.ask("artifacts/filter", {"flow_runs": {"id": {"any_": [run["id"]]}}})
    assert {"queue", "data-findings"} <= {each["key"] for each in artifacts}
    assert f"{served.address('outputs')}/queue/2025-06/report.html" in served.alerts[0]["body"]

    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.set_default_timeout(120_000)
        page.goto(re.search(r"http\S+/welcome/\S+", "".join(served.printed))[0])
        for name in ("username", "password", "again"):
            page.fill(f"[name={name}]", "the.operator")
        page.get_by_role("button").click()
        mlflow = page.get_by_role("link", name="MLflow").get_attribute("href")
        assert mlflow.startswith(MLFLOW_BEHIND_PROXY)
        assert page.get_by_role("link", name="Prefect").get_attribute("href") == served.address(
            "prefect"
        )
        # The printed address leads to Prefect's default UI, which has a path of its own.
        home = page.goto(served.address("prefect")).url.rstrip("/")
        page.goto(f"{home}/runs/flow-run/{run['id']}")
        with page.expect_download() as download:
            page.get_by_role("link", name="2025-06/queue.xlsx").click()
        workbook = queue_file(served.workspace, "queue.xlsx", NEXT_MONTH)
        assert download.value.path().read_bytes() == workbook.read_bytes()
        with page.expect_popup() as popup:
            page.get_by_role("link", name="2025-06/report.html").first.click()
        first = helpers.queue_of(served.workspace, NEXT_MONTH)["customer_id"][0]
        popup.value.get_by_text(first).first.wait_for()


@pytest.mark.parametrize(
    ("ending", "subject"), [("crashed", "run crashed"), ("cancelled", "run was cancelled")]
)
def test_a_run_that_is_killed_or_cancelled_tells_somebody_once(served, ending, subject):
    run_id = served.start("monthly/run-a-month", parameters={"month": "2025-05", "retrain": True})
    wait_until(lambda: "RUNNING" in served.task_states(run_id), seconds=400, pause=0.3)
    if ending == "crashed":
        (worker,) = (p for p in served.children if p.environ().get("PREFECT__FLOW_RUN_ID"))
        worker.kill()
    else:
        served.ask(f"flow_runs/{run_id}/set_state", {"state": {"type": "CANCELLING"}})
    assert served.ending_of(run_id)["state_type"] == ending.upper()
    wait_until(
        lambda: served.alerts and served.task_states(run_id).isdisjoint({"PENDING", "RUNNING"})
    )
    assert served.alerts.subjects == [subject]
    assert served.status.last_run.state == ending


def test_serve_and_status_say_when_the_schedule_is_paused(served):
    deployment = served.ask("deployments/name/monthly/metersift")
    schedule = f"deployments/{deployment['id']}/schedules/{deployment['schedules'][0]['id']}"
    assert served.status.schedule.next_run.strftime("%d %H:%M %z") == "05 06:00 +0900"
    served.ask(schedule, {"active": False}, "PATCH")
    served.read_until("The schedule is paused")
    assert "The schedule is paused" in served.status.problems[-1]
    assert wait_until(lambda: served.alerts.subjects) == ["The schedule is not running"]
    served.ask(schedule, {"active": True}, "PATCH")
    served.read_until("Next run:")
    assert served.status.schedule.state == "active"


def test_a_typed_command_uses_the_served_server(served, tmp_path):
    (tmp_path / "customers.csv").write_text("customer_id\n")
    arguments = ("ingest", "--customers", tmp_path / "customers.csv")
    with helpers.start(served.workspace, *arguments, own_server=True) as command:
        output = command.communicate()[0]
    assert command.returncode == 3, output
    (run,) = served.ask("flow_runs/filter", {"flows": {"name": {"any_": ["ingest"]}}})
    assert run["state_type"] == "FAILED"

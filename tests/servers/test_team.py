"""The team set-up: Compose's own commands, as real processes on loopback."""

import json
import os
import re
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import sqlalchemy

from metersift.settings import yaml_text
from tests import helpers
from tests.helpers import MONTH, free_port, manifest_of, wait_until
from tests.postgres import postgres
from tests.servers.support import BIN, answers, running

DOCKER = Path(__file__).parents[2] / "docker"
COMPOSE = yaml_text.load((DOCKER / "compose.yaml").read_text())


def test_the_compose_file_keeps_to_loopback_and_has_no_default_password():
    services = COMPOSE["services"]
    assert all(
        port.startswith("127.0.0.1:")
        for each in services.values()
        for port in each.get("ports", [])
    )
    assert all("healthcheck" in each for each in services.values())
    assert services["dask-worker"]["profiles"] == ["dask"]
    passwords = set(re.findall(r"\$\{(\w+_PASSWORD.*?)\}", json.dumps(COMPOSE)))
    assert passwords == {
        *(f"{name}_PASSWORD:?" for name in ("POSTGRES", "PREFECT", "MLFLOW")),
        "BILLING_PASSWORD:-",
    }


def test_no_two_services_build_one_tag():
    tags = [each.get("image") for each in COMPOSE["services"].values() if "build" in each]
    assert len(tags) > 1
    assert not any(tags)


@pytest.fixture
def database_port():
    with postgres("chosen") as port:
        url = f"postgresql+psycopg2://metersift:chosen@127.0.0.1:{port}/postgres"
        engine = sqlalchemy.create_engine(url, isolation_level="AUTOCOMMIT")
        with engine.connect() as connection:
            for statement in (DOCKER / "databases.sql").read_text().splitlines():
                connection.exec_driver_sql(statement)
        engine.dispose()
        yield port


def test_the_compose_commands_run_against_postgresql_and_survive_an_outage(
    database_port, tables, tmp_path
):
    prefect, mlflow = (f"127.0.0.1:{free_port()}" for _ in range(2))
    outputs_port = str(free_port())
    local = {
        "$$": "$",
        "${OUTPUTS_URL:-http://127.0.0.1:4300}": f"http://127.0.0.1:{outputs_port}",
        '"4300"': f'"{outputs_port}"',
        "${MLFLOW_URL:-http://127.0.0.1:5000}": f"http://{mlflow}",
        "${PREFECT_URL:-http://127.0.0.1:4200}": f"http://{prefect}",
        "${MLFLOW_PASSWORD:?}": "chosen0123456789",
        "${MLFLOW_PUBLIC_HOST:-localhost}": "models.example.org",
        "postgres:5432": f"127.0.0.1:{database_port}",
        "prefect:4200": prefect,
        "mlflow:5000": mlflow,
        "0.0.0.0": "127.0.0.1",
        "=4200": f"={prefect.split(':')[1]}",
        "=5000": f"={mlflow.split(':')[1]}",
        "/artifacts": str(tmp_path / "artifacts"),
        "/workspace": str(tmp_path / "workspace"),
        "${POSTGRES_PASSWORD:?}": "chosen",
        "${PREFECT_PASSWORD:?}": "chosen",
    }

    def localised(name):
        text = json.dumps(COMPOSE["services"][name])
        for theirs, ours in local.items():
            text = text.replace(theirs, ours)
        service = json.loads(text)
        return service["command"], service["environment"] | {"PREFECT_HOME": str(tmp_path / name)}

    def serving(name):
        command, variables = localised(name)
        return running(
            *command, folder=tmp_path, **{"PREFECT_API_URL": f"http://{prefect}/api", **variables}
        )

    workspace, team = tmp_path / "workspace", localised("runner")[1]

    def command(*arguments):
        with helpers.start(workspace, *arguments, **team) as process:
            output = process.communicate()[0]
        return process.returncode, output

    with ExitStack() as stack:
        stack.enter_context(serving("prefect"))
        tracking = stack.enter_context(serving("mlflow"))
        wait_until(
            lambda: answers(f"http://{prefect}/api/health") and answers(f"http://{mlflow}/health")
        )
        assert httpx.post(f"http://{prefect}/api/flow_runs/filter").status_code == 401
        proxied = {"Host": "models.example.org", "Origin": "https://models.example.org"}
        search = f"http://{mlflow}/ajax-api/2.0/mlflow/experiments/search"
        asked = {"json": {"max_results": 1}, "headers": proxied, "timeout": 60}
        assert httpx.post(search, **asked).status_code == 401
        assert httpx.post(search, **asked, auth=("admin", "chosen0123456789")).is_success
        command("init")
        helpers.deliver(tables, workspace / "inbox", MONTH)
        (workspace / "recipes").mkdir()
        (workspace / "recipes" / "default.yaml").write_text(helpers.QUICK_RECIPE)
        stack.enter_context(serving("runner"))
        wait_until(lambda: "Schedule:" in (tmp_path / "metersift.log").read_text())
        trigger = "deployment run monthly/metersift -p month=202505 --watch --watch-interval 1"
        watched = subprocess.run(
            [BIN / "prefect", *trigger.split()],
            env=os.environ | team,
            capture_output=True,
            text=True,
        )
        assert watched.returncode == 0, watched.stdout + watched.stderr
        assert manifest_of(workspace)["model_version"] == 1
        report = httpx.get(f"http://127.0.0.1:{outputs_port}/queue/{MONTH}/report.html", timeout=60)
        assert report.headers["Location"].startswith("/login")
        assert not (workspace / "mlflow.db").exists()
        assert json.loads(command("status", "--json")[1])["champion"] == 1

        published = helpers.contents(workspace / "queue")
        os.killpg(tracking.pid, signal.SIGKILL)
        team["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] = "0"
        status, output = command("score", "--month", MONTH)
        assert (status, f"MLflow at http://{mlflow} failed" in output) == (1, True), output
        assert "Traceback" not in output
        assert helpers.contents(workspace / "queue") == published

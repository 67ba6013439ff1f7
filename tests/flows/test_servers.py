"""`serve`, Dask, and the team set-up, as real processes on loopback."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import psutil
import pytest
import yaml

from tests import helpers
from tests.helpers import MONTH, NEXT_MONTH, free_port, manifest_of, queue_file, wait_until

BIN = Path(sys.executable).parent
COMPOSE = yaml.safe_load((Path(__file__).parents[2] / "docker" / "compose.yaml").read_text())


@contextmanager
def running(*command, folder, **variables):
    environment = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}", **variables}
    with (folder / f"{Path(command[0]).name}.log").open("a") as log:
        process = subprocess.Popen(
            command, env=environment, cwd=folder, stdout=log, stderr=log, start_new_session=True
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def post(url, body):
    """Prefect answers 503 while SQLite is busy; like its own client, ask again."""

    def answered():
        response = httpx.post(url, json=body, timeout=60)
        return response.status_code != 503 and response

    return wait_until(answered).raise_for_status().json()


def test_serve_runs_a_late_scheduled_month_and_stops_cleanly(metersift, workspace, tables):
    ports = {"prefect": free_port(), "mlflow": free_port()}
    options = [
        word for name, port in ports.items() for word in ("--set", f"serve.{name}_port={port}")
    ]
    api = f"http://127.0.0.1:{ports['prefect']}/api"
    helpers.deliver(tables, workspace / "inbox", NEXT_MONTH, first=NEXT_MONTH)
    with helpers.start(
        workspace, *options, "--set", "schedule.timezone=Asia/Tokyo", "serve", own_server=True
    ) as serve:
        try:
            assert any(f":{ports['prefect']}" in line for line in serve.stdout)
            assert "/runs?" in serve.stdout.readline(), "the MLflow address lists the trainings"
            children = psutil.Process(serve.pid).children(recursive=True)
            listening = {
                c.laddr.ip for p in children for c in p.net_connections() if c.status == "LISTEN"
            }
            assert listening == {"127.0.0.1"}
            assert answers(f"http://127.0.0.1:{ports['mlflow']}/health")
            deployment = httpx.get(f"{api}/deployments/name/monthly/metersift").json()
            assert deployment["schedules"][0]["schedule"]["timezone"] == "Asia/Tokyo"

            # Still June in UTC, but July in Tokyo: the run is for June.
            state = {
                "type": "SCHEDULED",
                "state_details": {"scheduled_time": "2025-06-30T16:00:00Z"},
            }
            run = post(f"{api}/deployments/{deployment['id']}/create_flow_run", {"state": state})

            def final_state():
                found = httpx.get(f"{api}/flow_runs/{run['id']}").json()["state"]
                return found["type"] in ("COMPLETED", "FAILED", "CRASHED") and found

            assert wait_until(final_state, pause=0.5)["type"] == "COMPLETED", final_state()
            assert manifest_of(workspace, NEXT_MONTH)["revision"] == 1

            with helpers.start(
                workspace,
                "ingest",
                "--customers",
                next(workspace.glob("inbox/done/*/customers*")),
                own_server=True,
            ) as other:
                assert "already stored" in other.communicate()[0]
            newest = post(f"{api}/flow_runs/filter", {"flows": {"name": {"any_": ["ingest"]}}})
            assert len(newest) == 2, "the command reused the served server"
        finally:
            serve.terminate()
            serve.communicate()
    assert serve.returncode == 0
    assert not [
        child for child in children if child.is_running() and child.status() != psutil.STATUS_ZOMBIE
    ]


def test_dask_gives_the_threaded_queue_also_when_a_worker_is_killed(metersift, workspace, tmp_path):
    from distributed import Client

    address = f"tcp://127.0.0.1:{free_port()}"
    partitioned = ("--set", "compute.partition_rows=20000")
    metersift(workspace, *partitioned, "run", "--retrain")
    threaded = queue_file(workspace).read_bytes()
    with ExitStack() as stack:
        scheduler = (
            "dask",
            "scheduler",
            "--host",
            address,
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        )
        stack.enter_context(running(*scheduler, folder=tmp_path))
        worker = (
            "dask",
            "worker",
            address,
            "--nthreads",
            "1",
            "--no-nanny",
            "--no-dashboard",
            "--host",
            "127.0.0.1",
        )
        workers = [stack.enter_context(running(*worker, folder=tmp_path)) for _ in range(2)]
        client = stack.enter_context(Client(address, timeout=60, set_as_default=False))
        client.wait_for_workers(2, 60)
        on_dask = ("--set", f"compute.dask_address={address}")
        with helpers.start(workspace, *partitioned, *on_dask, "run", "--retrain") as job:
            wait_until(
                lambda: job.poll() or any(workspace.glob(".staging/*/parts/*.parquet")), pause=0.01
            )
            was_busy = sum(map(bool, client.processing().values()))
            workers[0].kill()
            output = job.communicate()[0]
    assert job.returncode == 0, output
    assert was_busy == 2
    assert manifest_of(workspace)["model_version"] == 3
    assert queue_file(workspace).read_bytes() == threaded


def test_the_compose_file_keeps_to_loopback_and_has_no_default_password():
    services = COMPOSE["services"]
    assert all(
        port.startswith("127.0.0.1:")
        for each in services.values()
        for port in each.get("ports", [])
    )
    assert all("healthcheck" in each for each in services.values())
    assert services["dask-worker"]["profiles"] == ["dask"]
    secrets = [
        word for word in json.dumps(COMPOSE).split("${")[1:] if "PASSWORD" in word.split("}")[0]
    ]
    assert secrets
    assert all(":?" in word.split("}")[0] for word in secrets)


@pytest.fixture
def postgres():
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    if not programs:
        pytest.skip("PostgreSQL is not installed")
    user, port = "postgres" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            subprocess.run(
                [programs[-1] / program, *arguments],
                user=user,
                cwd=folder,
                check=True,
                stdout=subprocess.DEVNULL,
            )

        run("initdb", "-D", "db", "-U", "metersift", "--auth", "trust", "--no-sync", "-E", "UTF8")
        run(
            "pg_ctl",
            "-D",
            "db",
            "-l",
            "log",
            "-o",
            f"-p {port} -h 127.0.0.1 -k {folder} -F",
            "start",
        )
        try:
            for name in ("prefect", "mlflow"):
                run("createdb", "-h", "127.0.0.1", "-p", str(port), "-U", "metersift", name)
            yield port
        finally:
            run("pg_ctl", "-D", "db", "-m", "immediate", "stop")


def test_the_compose_commands_run_against_postgresql_and_survive_an_outage(
    postgres, tables, tmp_path
):
    prefect, mlflow = (f"127.0.0.1:{free_port()}" for _ in range(2))
    local = {
        "postgres:5432": f"127.0.0.1:{postgres}",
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
        command("init")
        helpers.deliver(tables, workspace / "inbox", MONTH)
        (workspace / "recipes").mkdir()
        (workspace / "recipes" / "default.yaml").write_text(helpers.QUICK_RECIPE)
        stack.enter_context(serving("runner"))
        wait_until(lambda: "Schedule:" in (tmp_path / "metersift.log").read_text())
        trigger = [
            "deployment",
            "run",
            "monthly/metersift",
            "-p",
            "month=202505",
            "--watch",
            "--watch-interval",
            "1",
        ]
        watched = subprocess.run(
            [BIN / "prefect", *trigger], env=os.environ | team, capture_output=True, text=True
        )
        assert watched.returncode == 0, watched.stdout + watched.stderr
        assert manifest_of(workspace)["model_version"] == 1
        assert not (workspace / "mlflow.db").exists()
        assert json.loads(command("status", "--json")[1])["champion"] == 1

        published = helpers.contents(workspace / "queue")
        os.killpg(tracking.pid, signal.SIGKILL)
        team["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] = "0"
        status, output = command("score", "--month", MONTH)
        assert (status, f"MLflow at http://{mlflow} failed" in output) == (1, True), output
        assert "Traceback" not in output
        assert helpers.contents(workspace / "queue") == published

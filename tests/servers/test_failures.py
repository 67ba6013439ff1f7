"""How a run that ends badly looks in Prefect, and who is told."""

import logging
import ssl
import subprocess
import uuid

import pytest
from filelock import FileLock

from metersift.common.errors import DataRefusedError, MetersiftError, UsageError
from metersift.settings.operations import NotifySettings
from metersift.store.runs import last_run
from metersift.store.workspace import Workspace
from tests import helpers
from tests.helpers import MONTH, NEXT_MONTH, wait_until
from tests.servers.support import listening, webhook

pytestmark = pytest.mark.usefixtures("prefect_server")


@pytest.fixture
def alerts(monkeypatch):
    """Runs take themselves for ones that `serve` started, with a webhook in its settings."""
    with webhook() as alerts:
        served = NotifySettings(blocks=[], webhook_url=alerts.url)
        monkeypatch.setenv("METERSIFT_SERVED_ALERTS", served.model_dump_json())
        monkeypatch.setenv("METERSIFT_NOTIFY__WEBHOOK_URL", alerts.url)
        monkeypatch.setenv("PREFECT__RUNTIME__DEPLOYMENT__ID", str(uuid.uuid4()))
        yield alerts


def run_monthly(workspace, **parameters):
    from metersift.flows.monthly import monthly

    return monthly(workspace=str(workspace), return_state=True, **parameters)


def logs_of(state):
    """With no waiting: they must be there as soon as the run has ended."""
    from prefect import get_client
    from prefect.client.schemas.filters import LogFilter

    which = LogFilter(flow_run_id={"any_": [state.state_details.flow_run_id]})
    return get_client(sync_client=True).read_logs(which)


def test_a_refusal_is_one_message_whose_remedy_works_from_the_form(alerts, workspace, tables):
    readings = helpers.delivered(tables, NEXT_MONTH, first=NEXT_MONTH)["readings"]
    readings.iloc[::3].to_parquet(workspace / "inbox" / "readings.parquet")
    state = run_monthly(workspace, month=str(MONTH))
    assert isinstance(state.result(raise_on_failure=False), DataRefusedError)
    assert "truncated_export" in state.message
    assert "each code in 'accept_findings', and why in 'reason'" in state.message
    assert "exception" not in state.message
    errors = [log.message for log in logs_of(state) if log.level >= logging.ERROR]
    assert errors == [state.message]
    assert alerts.subjects == ["Data refused"]

    accepted = {"accept_findings": ["truncated_export"], "reason": "a strike"}
    assert run_monthly(workspace, month=str(MONTH), **accepted).is_completed()
    assert not list((workspace / "inbox").glob("*.parquet"))


def test_a_failure_in_a_step_is_said_once(alerts, workspace):
    state = run_monthly(workspace, month=str(MONTH), model_version=9)
    assert state.message.startswith("There is no model version 9.")
    assert [log.message for log in logs_of(state) if "version 9." in log.message] == [state.message]
    assert alerts.subjects == ["run failed"]
    assert "no model version 9" in (workspace / "logs" / "metersift.log").read_text()


def test_an_unforeseen_error_is_in_the_log_when_the_run_ends(alerts, workspace, monkeypatch):
    monkeypatch.setattr("metersift.flows.monthly.run_monthly", lambda *_: 1 / 0)
    state = run_monthly(workspace)
    assert isinstance(state.result(raise_on_failure=False), ZeroDivisionError)
    assert any("ZeroDivisionError" in log.message for log in logs_of(state))
    assert alerts.subjects == ["run failed"]


def test_each_step_is_a_task_run_and_one_that_writes_is_retried(workspace, monkeypatch):
    from prefect import get_client
    from prefect.client.schemas.filters import TaskRunFilter

    from metersift.store import queues

    faults = [OSError("the share is away")]

    def falter_once(*arguments, publish=queues.make_ready):
        if faults:
            raise faults.pop()
        return publish(*arguments)

    monkeypatch.setattr(queues, "make_ready", falter_once)
    state = run_monthly(workspace, month=str(MONTH), retrain=True)
    assert state.is_completed()
    assert not faults

    def finished_tasks():
        which = TaskRunFilter(flow_run_id={"any_": [state.state_details.flow_run_id]})
        runs = get_client(sync_client=True).read_task_runs(task_run_filter=which)
        tries = {run.name: run.run_count for run in runs if run.state.is_completed()}
        return "record in mlflow" in tries and tries

    tries = wait_until(finished_tasks)
    assert {"build examples", "search and fit", "register", "plan visits"} < set(tries)
    assert any(name.startswith("cross-validate 2 of ") for name in tries)
    assert (tries["write files"], tries["publish"]) == (1, 2)


def test_a_served_run_reports_the_settings_that_stop_it(alerts, workspace):
    (workspace / "metersift.yaml").write_text("queue: {capacity: 60")
    assert isinstance(run_monthly(workspace).result(raise_on_failure=False), UsageError)
    assert alerts.subjects == ["run failed"]
    assert "not valid YAML" in alerts[0]["body"]
    assert last_run(Workspace.open(workspace)).state == "failed"


def test_a_served_run_reports_the_lock_that_stops_it(alerts, workspace):
    with FileLock(workspace / ".lock"):
        assert run_monthly(workspace, overrides=["schedule.lock_wait_seconds=0"]).is_failed()
    assert ["Another run is using" in alert["body"] for alert in alerts] == [True]


@pytest.mark.parametrize(("status", "is_lost"), [(200, False), (500, True)])
def test_a_chat_message_that_is_not_delivered_is_logged(monkeypatch, status, is_lost):
    from prefect.blocks.notifications import MattermostWebhook

    from metersift.tasks import notifications

    warnings = []
    monkeypatch.setattr(notifications.log, "warning", lambda *words: warnings.append(words))
    with listening(lambda *_: status) as url:
        port = int(url.rpartition(":")[2])
        block = MattermostWebhook(hostname="127.0.0.1", port=port, token="secret", secure=False)
        block.save("ops", overwrite=True)
        settings = NotifySettings(blocks=["mattermost-webhook/ops"], webhook_url=None)
        notifications.notify(settings, "Drift", "Use has shifted.")
    assert bool(warnings) == is_lost
    assert "secret" not in str(warnings)


def test_the_team_server_is_checked_with_the_private_ca_and_the_key(tmp_path):
    from prefect import settings

    from metersift.servers.prefect_client import require_team_server

    certificate, key = tmp_path / "ca.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", *request.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    def guard(headers, _):
        return 200 if headers["Authorization"] == "Bearer the-key" else 401

    with listening(guard, tls) as url:
        given = {settings.PREFECT_API_URL: f"{url}/api", settings.PREFECT_CLIENT_MAX_RETRIES: 0}
        given[settings.PREFECT_CLIENT_CSRF_SUPPORT_ENABLED] = False
        with settings.temporary_settings(given), pytest.raises(MetersiftError, match="not trusted"):
            require_team_server()
        given[settings.PREFECT_API_SSL_CERT_FILE] = str(certificate)
        with settings.temporary_settings(given), pytest.raises(MetersiftError, match="401"):
            require_team_server()
        with settings.temporary_settings(given | {settings.PREFECT_API_KEY: "the-key"}):
            require_team_server()

import base64
import json
import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from metersift.common.errors import TrackingError
from metersift.tracking.embedded import embedded_uri
from metersift.tracking.location import champion_version
from metersift.tracking.tracker import Run, Tracker


def test_the_champion_found_by_sql_is_the_one_that_mlflow_names(old_job, new_job, monkeypatch):
    assert champion_version(new_job.workspace) is None
    for number in (1, 2):
        old_job.registry.promote(number)
        assert champion_version(old_job.workspace) == number
    monkeypatch.setenv("MLFLOW_TRACKING_URI", embedded_uri(old_job.workspace))
    assert champion_version(new_job.workspace) == 2


class Proxy(BaseHTTPRequestHandler):
    """Answers as MLflow does behind a proxy that wants a login and takes no uploads."""

    logins = ("Bearer secret", "Basic " + base64.b64encode("ana:contraseña".encode()).decode())

    def do_GET(self):
        if self.headers["Authorization"] not in self.logins:
            return self.send_error(401)
        run = {"info": {"run_id": "r", "artifact_uri": "mlflow-artifacts:/0/r/artifacts"}}
        self.send_response(200)
        self.end_headers()
        model = {"name": "metersift", "aliases": [{"alias": "champion", "version": "7"}]}
        answers = {"registered_models": [model], "registered_model": model, "run": run}
        return self.wfile.write(json.dumps(answers).encode())

    def do_PUT(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_error(413)

    def log_message(self, *_):
        pass


@pytest.fixture
def certificate(tmp_path, monkeypatch):
    """That of a team's server, which is running."""
    if not shutil.which("openssl"):
        pytest.skip("openssl makes the certificate")
    certificate, key = tmp_path / "authority.pem", tmp_path / "key.pem"
    request = "req -x509 -nodes -newkey ed25519 -subj /CN=team -addext subjectAltName=IP:127.0.0.1"
    files = ["-out", certificate, "-keyout", key]
    subprocess.run(["openssl", *request.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with HTTPServer(("127.0.0.1", 0), Proxy) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"https://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        monkeypatch.setenv("HOME", str(tmp_path))
        yield str(certificate)
        server.shutdown()


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
@pytest.mark.parametrize(
    ("settings", "is_let_in"),
    [
        ({"SERVER_CERT_PATH": "{certificate}", "TOKEN": "secret"}, True),
        ({"SERVER_CERT_PATH": "{certificate}", "USERNAME": "ana", "PASSWORD": "contraseña"}, True),
        ({"SERVER_CERT_PATH": "{certificate}", "USERNAME": "ana"}, True),
        ({"INSECURE_TLS": "true", "TOKEN": "secret"}, True),
        ({"SERVER_CERT_PATH": "{certificate}", "TOKEN": "wrong"}, False),
        ({"TOKEN": "secret"}, False),
    ],
)
def test_the_champion_check_gets_in_where_mlflows_client_does(
    settings, is_let_in, certificate, new_job, monkeypatch, tmp_path
):
    (tmp_path / ".mlflow").mkdir()
    (tmp_path / ".mlflow/credentials").write_text("[mlflow]\nmlflow_tracking_password=contraseña")
    for name, value in settings.items():
        monkeypatch.setenv(f"MLFLOW_TRACKING_{name}", value.format(certificate=certificate))
    if is_let_in:
        assert champion_version(new_job.workspace) == 7
    else:
        with pytest.raises(TrackingError, match=r"401|not trusted"):
            champion_version(new_job.workspace)


def test_an_upload_refused_as_too_large_says_so(certificate, new_job, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_SERVER_CERT_PATH", certificate)
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", "secret")
    tracker = Tracker(new_job.workspace)
    with pytest.raises(TrackingError, match=r"too large.*Raise that limit"), tracker.explaining():
        Run(tracker, "0", "r", "").attach({"report.html": "A report."})

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

BIN = Path(sys.executable).parent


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


def answers(url):
    try:
        return httpx.get(url, verify=False).is_success
    except httpx.TransportError:
        return False


@contextmanager
def listening(answer, tls=None):
    """A server that replies to every POST with the status that `answer(headers, body)` gives."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(answer(self.headers, body))
            self.send_header("Content-Length", "2")
            self.end_headers()
            self.wfile.write(b"[]")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        server.shutdown()


class Alerts(list):
    """What a webhook at `url` has received."""

    url = ""

    @property
    def subjects(self):
        return [alert["subject"].removeprefix("metersift: ") for alert in self]


@contextmanager
def webhook():
    alerts = Alerts()

    def keep(_, body):
        alerts.append(body)
        return 200

    with listening(keep) as alerts.url:
        yield alerts

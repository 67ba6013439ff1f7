"""Putting the app together, and serving it."""

import socket
import threading
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

import waitress
from flask import Flask, Response, request
from flask_wtf import CSRFProtect

from metersift.pipelines.office.directory import keep_ready
from metersift.pipelines.served import ServedWorkspace
from metersift.pipelines.users import signing_key
from metersift.web import (
    board,
    cases,
    crew,
    customers,
    errors,
    home,
    inbox,
    logins,
    published,
    users,
)
from metersift.web.access import SIGNED_IN, access_to, allow, guard

IDLE_DAYS = 7
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; "
    "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_THREADS, _CONNECTIONS = 16, 900


def create_app(
    root: Path, overrides: Sequence[str] = (), first_admin_token: str | None = None
) -> Flask:
    """The app of a workspace. While it has no admin, /welcome/`first_admin_token` makes one."""
    app, jobs = Flask("metersift.web"), ServedWorkspace(root, overrides)
    settings = jobs.job().settings.serve
    app.extensions["jobs"] = jobs
    app.config.update(
        SECRET_KEY=signing_key(jobs.job()),
        FIRST_ADMIN_TOKEN=first_admin_token,
        # Browsers share a host's cookies among its ports.
        SESSION_COOKIE_NAME=f"metersift-{settings.port_of_outputs}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=settings.outputs_address.startswith("https:"),
        PERMANENT_SESSION_LIFETIME=timedelta(days=IDLE_DAYS),
        WTF_CSRF_TIME_LIMIT=None,
    )
    # The guard comes before the check of the token, which reads the request's body.
    app.before_request(guard)
    CSRFProtect(app)
    logins.add_logins(app)
    allow(SIGNED_IN)(app.view_functions["static"])
    for module in (logins, home, crew, board, customers, cases, inbox, published, users):
        app.register_blueprint(module.blueprint)
    app.register_error_handler(Exception, errors.explain)
    app.after_request(_add_headers)
    return app


def _add_headers(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    # Flask lets a browser keep any file that it sends. Only our own scripts and styles may be kept.
    if request.endpoint not in ("static", "crew.worker"):
        response.headers["Cache-Control"] = "no-store"
    return response


def serve(app: Flask, listener: socket.socket) -> None:
    """Answers, and keeps the search ready, until the process ends."""
    threading.Thread(target=keep_ready, args=[app.extensions["jobs"].job], daemon=True).start()
    server_of(app, listener).run()


def server_of(app: Flask, listener: socket.socket) -> Any:
    """Waitress's server on the socket. It answers from when its `run` is called."""
    is_behind_proxy = app.extensions["jobs"].job().settings.serve.outputs_url is not None
    proxy = {"trusted_proxy": "*", "trusted_proxy_headers": "x-forwarded-for x-forwarded-proto"}
    return waitress.create_server(
        app,
        sockets=[listener],
        threads=_THREADS,
        connection_limit=_CONNECTIONS,
        asyncore_use_poll=True,
        max_request_body_size=max(access_to(v).max_bytes for v in app.view_functions.values()),
        **(proxy if is_behind_proxy else {}),
    )

"""Published outputs over HTTP, so that a link in Prefect or in an alert opens them."""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import (
    FileResponse,
    HTMLResponse,
    PlainTextResponse,
    RedirectResponse,
    Response,
)
from starlette.routing import Route

from metersift.reports.pages import render

_FOLDERS = ("queue", "campaigns", "reports")
# No JSON: a manifest holds the settings.
_KINDS = (".html", ".xlsx", ".csv", ".parquet")
# A rerun puts a new queue at the same address.
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


def is_published(root: Path, path: Path) -> bool:
    """Judged by where the path really leads, so neither '..' nor a link gets out."""
    real = path.resolve()
    if not real.is_relative_to(root):
        return False
    names = real.relative_to(root).parts
    if names and names[0] not in _FOLDERS:
        return False
    if any(name.startswith(("_", ".")) for name in names):
        return False
    return real.is_dir() or (real.is_file() and real.suffix in _KINDS)


def _once_replaced(root: Path, name: str, revision: str) -> str | None:
    """Where a queue's file is now, if a later revision has taken that one's place."""
    in_a_queue = re.fullmatch(r"(queue|campaigns/\w[\w .-]{0,59})/(\d{4}-\d\d)/(.*)", name)
    if not (in_a_queue and re.fullmatch(r"[0-9]{1,3}", revision)):
        return None
    series, month, file = in_a_queue.groups()
    folder = f"{series}/revisions/{month}/{int(revision):03d}"
    return f"{folder}/{file}" if (root / folder).is_dir() else None


def outputs_app(root: Path, hosts: Sequence[str]) -> Starlette:
    """It answers only to the given host names, or any web page could read it by DNS rebinding."""

    def answer(request: Request) -> Response:
        name = request.path_params["name"]
        if replaced := _once_replaced(root, name, request.query_params.get("revision", "")):
            return RedirectResponse("../" * name.count("/") + quote(replaced))
        path = root / name
        try:
            is_found = is_published(root, path)
        except (OSError, ValueError):
            is_found = False
        if not is_found:
            return PlainTextResponse("Nothing is published here.", 404)
        if path.is_file():
            download_as = None if path.suffix == ".html" else path.name
            return FileResponse(path, headers=_HEADERS, filename=download_as)
        if name and not name.endswith("/"):
            return RedirectResponse(f"./{path.name}/")
        entries = [each for each in path.iterdir() if is_published(root, each)]
        folders = sorted((each.name for each in entries if each.is_dir()), reverse=True)
        files = sorted(each.name for each in entries if each.is_file())
        page = render("outputs.html", here=name.strip("/"), folders=folders, files=files)
        return HTMLResponse(page, headers=_HEADERS)

    return Starlette(
        routes=[Route("/{name:path}", answer)],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=hosts)],
    )

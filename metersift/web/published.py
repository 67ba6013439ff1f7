"""The published queues and reports, at the addresses that alerts and Prefect link to."""

from pathlib import Path

from flask import Blueprint, abort, redirect, request, send_file, url_for
from flask.typing import ResponseReturnValue

from metersift.pipelines.office import published
from metersift.web.access import OFFICE, allow
from metersift.web.context import acting, current_job, page

# A report is one file, with its script and styles inside it.
REPORT_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    "script-src 'unsafe-inline'; form-action 'none'; frame-ancestors 'none'"
}
_FOLDER = f"/<any({', '.join(published.FOLDERS)}):folder>/"

blueprint = Blueprint("published", __name__)


def address_of(name: str) -> str:
    """Of a published file, by its name in the workspace."""
    folder, _, rest = name.partition("/")
    return url_for("published.file", folder=folder, name=rest)


@blueprint.get(_FOLDER, defaults={"name": ""})
@blueprint.get(f"{_FOLDER}<path:name>")
@allow(OFFICE)
def file(folder: str, name: str) -> ResponseReturnValue:
    job, name = current_job(), f"{folder}/{name}"
    if replaced := published.once_replaced(job, name, request.args.get("revision", "")):
        return redirect(address_of(replaced))
    path = published.published_path(job, name) or abort(404)
    if not _may_open(path):
        abort(403)
    if path.is_file():
        response = send_file(path, as_attachment=path.suffix != ".html")
        response.headers.update(REPORT_HEADERS)
        return response
    if not name.endswith("/"):
        return redirect(address_of(f"{name}/"))
    offered = [p for p in path.iterdir() if published.published_path(job, p) and _may_open(p)]
    folders = sorted((f"{each.name}/" for each in offered if each.is_dir()), reverse=True)
    files = sorted(each.name for each in offered if each.is_file())
    return page("files.html", here=name.strip("/").split("/"), names=[*folders, *files])


def _may_open(path: Path) -> bool:
    return acting().role == "admin" or not published.has_source_rows(path)

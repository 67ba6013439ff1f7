"""Uploading exports, and their findings. The next run stores them; this page stores nothing."""

import multiprocessing
from collections.abc import Hashable
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor

from flask import Blueprint, abort, current_app, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from metersift.common.errors import UsageError
from metersift.language import Language
from metersift.pipelines.job import Job
from metersift.pipelines.office import inbox
from metersift.tables import TABLES
from metersift.web.access import OFFICE, allow
from metersift.web.context import acting, current_job, language, page, workspace_job
from metersift.web.published import address_of

UPLOAD_MB = 250

blueprint = Blueprint("inbox", __name__, url_prefix="/inbox")


class _Checks:
    """Checks the inbox in the background, one check at a time, and remembers the latest."""

    def __init__(self) -> None:
        self._turns = ThreadPoolExecutor(1)
        self._latest: dict[Hashable, Future[tuple[bool, str]]] = {}

    def start(self, job: Job, language: Language) -> None:
        for outdated in self._latest.values():
            outdated.cancel()
        self._latest = {inbox.inbox_version(job): self._turns.submit(self._check, job, language)}

    def latest(self, job: Job) -> Future[tuple[bool, str]] | None:
        """None if anything has changed since."""
        return self._latest.get(inbox.inbox_version(job))

    @staticmethod
    def _check(job: Job, language: Language) -> tuple[bool, str]:
        """In a process of its own, so that a huge file cannot slow or stop the server."""
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            root = job.workspace.root
            return process.submit(inbox.check_inbox, root, job.settings, language).result()


blueprint.record_once(lambda state: state.app.extensions.update(checks=_Checks()))


@blueprint.get("/")
@allow(OFFICE)
def index() -> str:
    job = workspace_job()
    return page(
        "inbox.html",
        files=inbox.waiting(job),
        check=current_app.extensions["checks"].latest(job),
        pages=inbox.findings_pages(job),
        upload_mb=UPLOAD_MB,
        address_of=address_of,
    )


@blueprint.post("/")
@allow(OFFICE, max_bytes=(UPLOAD_MB + 1) * 10**6)  # The form itself takes some room.
def upload() -> ResponseReturnValue:
    if (table := request.form.get("table", "")) not in ("", *TABLES):
        abort(400)
    for file in request.files.getlist("files"):
        try:
            inbox.put_in(current_job(), file.filename or "", table, file.stream, acting().name)
        except UsageError as error:
            flash(str(error), "error")
    return check()


@blueprint.post("/delete")
@allow(OFFICE)
def delete() -> ResponseReturnValue:
    inbox.take_out(current_job(), request.form["name"], acting().name)
    return check()


@blueprint.post("/check")
@allow(OFFICE)
def check() -> ResponseReturnValue:
    if inbox.waiting(workspace_job()):
        current_app.extensions["checks"].start(workspace_job(), language())
    return redirect(url_for(".index"))

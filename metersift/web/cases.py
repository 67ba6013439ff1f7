"""The cases by state and age, and the page on which one is worked from notice to payment."""

import hashlib
import threading
from datetime import date
from io import BytesIO

from flask import Blueprint, abort, flash, redirect, request, send_file, url_for
from flask.typing import ResponseReturnValue

from metersift.cases.case_file import CaseFile
from metersift.cases.life import Standing
from metersift.common.errors import UsageError
from metersift.fieldwork.records import Subject
from metersift.pipelines.field.cases import Move, record_move
from metersift.pipelines.field.visits import record_visit
from metersift.pipelines.job import Job
from metersift.pipelines.office import cases
from metersift.pipelines.results.case import gather_case
from metersift.reports import case as reports
from metersift.reports.case_workbook import case_workbook
from metersift.reports.case_working import METHODS
from metersift.web.access import OFFICE, allow
from metersift.web.context import acting, current_job, language, optional, page, workspace_job
from metersift.web.published import REPORT_HEADERS

_ROWS_A_PAGE = 50
_EARLIEST_START = date(1970, 1, 1)
# The order of the page's forms, in each state.
MOVES = {
    "draft": ("notice", "payment", "reversal", "drop"),
    "notified": ("payment", "appeal", "instalments", "reversal", "write-off", "drop"),
    "appealed": ("decision", "payment", "reversal", "drop"),
    "settled": ("appeal", "reversal"),
    "dropped": ("reversal",),
}
_one_move_at_a_time = threading.Lock()

blueprint = Blueprint("cases", __name__, url_prefix="/cases")


@blueprint.get("/")
@allow(OFFICE)
def index() -> str:
    job, listed = current_job(), request.args.get("list", "draft")
    if listed not in cases.LISTS:
        abort(404)
    # Among those that wait for someone the oldest matter most. Drafts go back years.
    usual = "oldest" if listed in ("notified", "overdue", "appealed") else "newest"
    order, counts = request.args.get("first", usual), cases.case_counts(job)
    skipped = min(max(request.args.get("after", 0, int), 0), counts[listed])
    rows = slice(skipped, skipped + _ROWS_A_PAGE)
    found = cases.cases_listed(job, listed, order == "oldest", rows)
    return page("cases.html", listed=listed, order=order, counts=counts, rows=rows, cases=found)


@blueprint.get("/one")
@allow(OFFICE)
def one() -> str:
    standing, words = _standing(), language()
    file = _file()
    return page(
        "case_work.html",
        file=file,
        standing=standing,
        seen=_fingerprint(standing),
        moves=MOVES[standing.case.state],
        methods=METHODS,
        has_currency=bool(current_job().settings.case.currency),
        conclusion=reports.case_in_words(file, words),
        warning=reports.reissues_in_words(file, words),
        state=reports.state_in_words(file, standing, words),
        sums=reports.sums_of(standing, file.rule.currency, words),
    )


@blueprint.post("/one")
@allow(OFFICE)
def move() -> ResponseReturnValue:
    """Only on the case as its page showed it, so that a second click pays nothing twice."""
    say = language().say
    with _one_move_at_a_time:
        standing, refusal = _standing(), None
        if request.form["seen"] != _fingerprint(standing):
            refusal = say("The case has changed since you opened it. Look at it again.")
        else:
            try:
                _record(request.form["move"], standing)
            except UsageError as error:
                # The form has the same limits, so few readers ever meet the cause's English.
                refusal = say("Check the date and the amount. ({cause})", cause=error.cause)
    if refusal:
        flash(" ".join([say("Nothing was recorded."), refusal]), "error")
    else:
        flash(say("Recorded."))
    return redirect(url_for(".one", **request.args.to_dict()))  # type: ignore[arg-type]


@blueprint.get("/file")
@allow(OFFICE)
def printable() -> ResponseReturnValue:
    standing = _standing()
    return reports.case_report(_file(), standing), REPORT_HEADERS


@blueprint.get("/workbook")
@allow(OFFICE)
def workbook() -> ResponseReturnValue:
    name = f"case-{_standing().case.id}.xlsx"
    return send_file(BytesIO(case_workbook(_file())), as_attachment=True, download_name=name)


@blueprint.get("/notice")
@allow(OFFICE)
def letter() -> ResponseReturnValue:
    if not _standing().case.claim:
        abort(404)
    return reports.notice_letter(_file()), REPORT_HEADERS


def _record(kind: str, standing: Standing) -> None:
    customer_id, visit, by = request.args["id"], standing.visit.inspected_on, acting().name
    if kind == "confirm":
        record_visit(current_job(), Subject.of(customer_id), visit, by=by, is_confirmed=True)
    elif kind in MOVES[standing.case.state]:
        on, amount = optional("on", date.fromisoformat), optional("amount", float)
        made = Move(kind, on, amount, optional("instalments", _instalments))
        record_move(_billing_job(), customer_id, made, _start(), visit, by)
    else:
        abort(400)


def _instalments(text: str) -> int:
    return int(text) if 1 <= int(text) <= 600 else abort(400)


def _standing() -> Standing:
    visit = optional("visit", date.fromisoformat)
    return cases.standing_today(current_job(), request.args["id"], visit) or abort(404)


def _start() -> date | None:
    start = optional("start", date.fromisoformat)
    if start and not _EARLIEST_START <= start < _standing().visit.inspected_on:
        raise UsageError(language().say("The loss must start after 1969, and before the visit."))
    return start


def _billing_job() -> Job:
    """With the method that the page chose. A file is in the workspace's language for everyone."""
    job, method = workspace_job(), request.args.get("method")
    if method not in METHODS:
        return job
    return Job(job.workspace, job.settings.changed({"case": {"method": method}}), may_write=False)


def _file() -> CaseFile:
    visit = optional("visit", date.fromisoformat)
    return gather_case(_billing_job(), request.args["id"], _start(), visit)


def _fingerprint(standing: Standing) -> str:
    """With what a claim is worked out from, so that a notice freezes the sum that was shown."""
    job = current_job()
    records = (
        standing.case,
        standing.visit,
        standing.payments,
        job.dataset.digest,
        job.settings.case,
    )
    return hashlib.sha256(repr(records).encode()).hexdigest()

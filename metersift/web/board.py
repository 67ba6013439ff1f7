"""The dispatcher's board. Each page is of one round, which `month` and `campaign` name."""

from datetime import date
from io import BytesIO
from typing import Any

import pandas as pd
from flask import Blueprint, abort, flash, redirect, request, send_file, url_for
from flask.typing import ResponseReturnValue

from metersift.common.arrays import as_records
from metersift.common.errors import UsageError
from metersift.common.months import Month
from metersift.fieldwork.orders import Round
from metersift.fieldwork.records import Subject
from metersift.pipelines.field import board, dispatch
from metersift.pipelines.field.orders import AlreadyOrderedError, order_visit
from metersift.pipelines.field.visits import is_known
from metersift.reports import field as words
from metersift.reports.drawing import MapFrame
from metersift.reports.vocabulary import OUTCOMES
from metersift.web.access import OFFICE, allow
from metersift.web.context import acting, current_job, language, page

_MOST_STOPS, _MOST_CONFLICTS, _HIGHEST_NUMBER = 1000, 20, 999
_OUTCOMES = {code: title for code, title in OUTCOMES.items() if code != "pending"}

blueprint = Blueprint("board", __name__, url_prefix="/board")


def _round(rounds: list[Round] | None = None) -> Round:
    named = (request.args.get("month"), request.args.get("campaign"))
    rounds = rounds or board.rounds(current_job())
    found = (each for each in rounds if named == (str(Month(each.month)), each.campaign))
    return next(found, None) or (abort(404) if any(named) else rounds[0])


def _url(view: str, of: Round, **others: Any) -> str:
    named: dict[str, Any] = (
        {} if of.is_main else {"month": str(Month(of.month)), "campaign": of.campaign}
    )
    return url_for(f"board.{view}", **(named | others))


def _page(template: str, /, **values: Any) -> str:
    crews = current_job().settings.field.crews
    return page(f"board/{template}", url=_url, words=words, crews=crews, **values)


def _map(stops: pd.DataFrame) -> tuple[MapFrame | None, dict[str, tuple[list[str], list[str]]]]:
    """A frame round the stops, and by crew the "x y" of all its stops and of the open ones."""
    placed = stops.dropna(subset="latitude")
    if placed.empty:
        return None, {}
    frame = MapFrame.around(placed["latitude"], placed["longitude"], 560, 400)
    routes: dict[str, tuple[list[str], list[str]]] = {}
    x, y = (each.tolist() for each in frame.place(placed["latitude"], placed["longitude"]))
    points = map("{:.0f} {:.0f}".format, x, y)
    for crew, point, state in zip(
        placed["crew"].tolist(), points, placed["state"].tolist(), strict=True
    ):
        every, still_open = routes.setdefault(crew, ([], []))
        every.append(point)
        if state == "open":
            still_open.append(point)
    return frame, routes


@blueprint.get("/")
@allow(OFFICE)
def index() -> str:
    rounds, on = board.rounds(current_job()), request.args.get("on", type=date.fromisoformat)
    of, on = _round(rounds), on or date.today()
    shown = board.board_of(current_job(), of, on)
    frame, routes = _map(shown.stops)
    return _page("index.html", of=of, rounds=rounds, on=on, board=shown, frame=frame, routes=routes)


@blueprint.get("/stops")
@allow(OFFICE)
def stops() -> str:
    """Of one `crew`, or else those that have none."""
    of, crew = _round(), request.args.get("crew", "")
    rows = board.stops_of(current_job(), of, crew)
    shown, more = as_records(rows.head(_MOST_STOPS)), max(len(rows) - _MOST_STOPS, 0)
    return _page("stops.html", of=of, crew=crew, stops=shown, more=more)


@blueprint.post("/stops")
@allow(OFFICE)
def change() -> ResponseReturnValue:
    """Does one `action` to the ticked orders."""
    job, of, by, say = current_job(), _round(), acting().name, language().say
    ids = [each for each in request.form.getlist("order", type=int) if 0 < each < 2**31]
    action, reason = request.form["action"], request.form.get("reason", "").strip()
    try:
        if not ids:
            raise UsageError(say("Tick the stops first."))
        if action == "move":
            changed = dispatch.move_stops(job, of, ids, *_crew_and_day(), by)
        elif action == "replan":
            changed = dispatch.replan_stops(job, of, ids, by)
        elif reason:
            changed = dispatch.cancel_stops(job, ids, reason, by)
        else:
            raise UsageError(say("Give a reason for cancelling."))
    except UsageError as error:
        flash(str(error), "error")
    else:
        _tell_what_changed(action, changed, len(ids) - changed)
    # A round whose last stop was cancelled is over.
    if of not in board.rounds(job):
        return redirect(url_for("board.index"))
    return redirect(_url("stops", of, crew=request.args.get("crew")))


def _crew_and_day() -> tuple[int, int]:
    crew, day = (request.form.get(name, 0, int) for name in ("crew", "day"))
    crews = current_job().settings.field.crews or _HIGHEST_NUMBER
    if not (1 <= crew <= crews and 1 <= day <= _HIGHEST_NUMBER):
        raise UsageError(language().say("Give a crew from 1 to {last}, and a day.", last=crews))
    return crew, day


def _tell_what_changed(action: str, changed: int, left: int) -> None:
    say, say_count = language().say, language().say_count
    if changed and action == "cancel":
        flash(say_count("{count} stop was cancelled.", "{count} stops were cancelled.", changed))
    elif changed:
        flash(say_count("{count} stop was moved.", "{count} stops were moved.", changed))
    if left:
        text = say(
            "Left as they were: {count}. They are already visited or closed, or are rechecks of "
            "that crew's own visits.",
            count=left,
        )
        flash(text, "error")


@blueprint.route("/order", methods=["GET", "POST"])
@allow(OFFICE)
def order() -> ResponseReturnValue:
    """One visit outside the queue, as for a tip."""
    form, problem = request.form or {"name": request.args.get("customer", "")}, None
    if request.method == "POST":
        try:
            crew = _order_visit()
        except UsageError as error:
            problem = str(error)
        else:
            flash(language().say("The visit is ordered."))
            return redirect(url_for("board.stops", crew=crew))
    return _page("order.html", form=form, problem=problem), 422 if problem else 200


def _order_visit() -> str | None:
    """Gives the crew that has it."""
    job, say, form = current_job(), language().say, request.form
    name, kind = form["name"].strip(), form["kind"]
    subject = Subject.of(
        name if kind == "customer" else None, name if kind == "asset" else None, name
    )
    if not is_known(job, subject):
        raise UsageError(say("There is no '{name}'. Check the number.", name=name))
    crew, day = _crew_and_day() if form.get("crew") or form.get("day") else (None, None)
    note = form.get("note", "").strip() or None
    try:
        return order_visit(job, subject, note, str(crew) if crew else None, day, acting().name).crew
    except AlreadyOrderedError:
        raise UsageError(say("A visit is already ordered there, and is still open.")) from None


@blueprint.get("/conflicts")
@allow(OFFICE)
def conflicts() -> str:
    shown, count = board.conflicts(current_job(), _MOST_CONFLICTS)
    return _page("conflicts.html", conflicts=shown, more=count - len(shown), outcomes=_OUTCOMES)


@blueprint.post("/conflicts")
@allow(OFFICE)
def settle() -> ResponseReturnValue:
    form: Any = request.form
    subject, day = Subject(form["kind"], form["name"]), form.get("on", type=date.fromisoformat)
    if form["outcome"] not in _OUTCOMES or not day:
        abort(400)
    if board.settle(current_job(), subject, day, form["outcome"], acting().name):
        flash(language().say("The visit is settled."))
    else:
        flash(language().say("That visit was already settled, so nothing changed."), "error")
    return redirect(url_for("board.conflicts"))


@blueprint.get("/print")
@allow(OFFICE)
def printed() -> str:
    crew, day = request.args.get("crew"), request.args.get("day", type=int)
    return dispatch.printed_days(current_job(), _round(), crew, day and min(day, _HIGHEST_NUMBER))


@blueprint.get("/workbook")
@allow(OFFICE)
def workbook() -> ResponseReturnValue:
    of = _round()
    file, name = BytesIO(dispatch.workbook(current_job(), of)), f"queue-{Month(of.month)}.xlsx"
    return send_file(file, as_attachment=True, download_name=name)

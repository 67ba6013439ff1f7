"""A crew's phone. The page holds no data: its script keeps the work, and the unsent reports."""

from flask import Blueprint, abort, current_app, request, send_file
from flask.typing import ResponseReturnValue
from pydantic import ValidationError

from metersift.common.errors import UsageError
from metersift.pipelines.field import phone
from metersift.reports.field import KINDS_OF_FINDING
from metersift.reports.vocabulary import OUTCOMES
from metersift.web.access import CREW, SIGNED_IN, allow
from metersift.web.context import acting, current_job, language, page

blueprint = Blueprint("crew", __name__, url_prefix="/crew")


@blueprint.get("/")
@allow(CREW)
def index() -> str:
    return page("crew.html", outcomes=OUTCOMES, kinds=KINDS_OF_FINDING, most=phone.MOST_PHOTOS)


@blueprint.get("/worker.js")
@allow(CREW)
def worker() -> ResponseReturnValue:
    """A service worker looks after the addresses beside its own, so it is not served as static."""
    return current_app.send_static_file("crew/worker.js")


@blueprint.get("/work")
@allow(CREW)
def work() -> ResponseReturnValue:
    user = acting()
    assert user.crew
    return {"user": user.name, "crew": user.crew, **phone.work_of(current_job(), user.crew)}


@blueprint.post("/reports")
@allow(CREW, max_bytes=(phone.MOST_PHOTOS + 1) * phone.PHOTO_BYTES)
def report() -> ResponseReturnValue:
    """Takes a `report` as JSON, the `user` who made it, and a file for each new photo's id."""
    user = acting()
    assert user.crew
    if request.form["user"] != user.name:
        abort(409)
    try:
        sent = phone.PhoneReport.model_validate_json(request.form["report"])
    except ValidationError as error:
        fields = ", ".join(str(each["loc"][0]) for each in error.errors() if each["loc"])
        raise UsageError(language().say("This cannot be read: {fields}.", fields=fields)) from None
    photos = {name: request.files[name].read() for name in sent.photos if name in request.files}
    phone.take_report(current_job(), sent, photos, user.crew, user.name)
    return {"id": sent.id, "version": sent.version}


@blueprint.get("/photos/<int(max=2147483647):report_id>/<name>")
@allow(SIGNED_IN)
def photo(report_id: int, name: str) -> ResponseReturnValue:
    """The office sees every photo, and a crew its own."""
    user = acting()
    path = phone.photo_path(
        current_job(), report_id, name, user.crew if user.role in CREW else None
    )
    return send_file(path or abort(404), "image/jpeg", conditional=False)

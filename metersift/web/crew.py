"""A crew's phone page."""

from flask import Blueprint

from metersift.web.access import CREW, allow
from metersift.web.context import page

blueprint = Blueprint("crew", __name__, url_prefix="/crew")


@blueprint.get("/")
@allow(CREW)
def index() -> str:
    return page("app.html")

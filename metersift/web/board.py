"""The dispatcher's board."""

from flask import Blueprint

from metersift.web.access import OFFICE, allow
from metersift.web.context import page

blueprint = Blueprint("board", __name__, url_prefix="/board")


@blueprint.get("/")
@allow(OFFICE)
def index() -> str:
    return page("app.html")

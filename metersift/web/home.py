"""The home page: what needs attention, and where everything else is."""

from flask import Blueprint, redirect, url_for
from flask.typing import ResponseReturnValue

from metersift.web.access import SIGNED_IN, allow
from metersift.web.context import acting

blueprint = Blueprint("home", __name__)


@blueprint.get("/")
@allow(SIGNED_IN)
def index() -> ResponseReturnValue:
    return redirect(url_for("crew.index" if acting().role == "crew" else "board.index"))

"""The home page: what needs attention, and where everything else is."""

from flask import Blueprint, redirect, url_for
from flask.typing import ResponseReturnValue

from metersift.common.errors import UsageError
from metersift.pipelines.office.overview import overview_of
from metersift.pipelines.results.pipeline import gather_results, write_results
from metersift.web.access import OFFICE, SIGNED_IN, allow
from metersift.web.context import acting, current_job, language, page, workspace_job
from metersift.web.published import address_of

blueprint = Blueprint("home", __name__)


@blueprint.get("/")
@allow(SIGNED_IN)
def index() -> ResponseReturnValue:
    if acting().role == "crew":
        return redirect(url_for("crew.index"))
    return page("home.html", now=overview_of(current_job()), address_of=address_of)


@blueprint.post("/results")
@allow(OFFICE)
def results() -> ResponseReturnValue:
    """Writes the results of the last twelve months as they stand, and opens them."""
    job = workspace_job()
    try:
        found = gather_results(job, None, None, [])
    except UsageError:
        raise UsageError(language().say("No visit has an outcome yet.")) from None
    return redirect(address_of(f"reports/{write_results(job, found).name}/report.html"))

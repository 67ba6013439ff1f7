"""The admin's page of users."""

from flask import Blueprint, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from metersift.common.errors import UsageError
from metersift.pipelines import users
from metersift.web.access import ADMIN, allow
from metersift.web.context import acting, current_job, language, page

blueprint = Blueprint("users", __name__, url_prefix="/users")


@blueprint.get("/")
@allow(ADMIN)
def index(name: str = "", token: str = "") -> str:
    """With the one-time link that was just made for `name`, which is shown this once."""
    job = current_job()
    link = token and users.link_of(job, token)
    return page(
        "users.html", users=users.all_users(job), name=name, link=link, days=users.LINK_DAYS
    )


@blueprint.post("/")
@allow(ADMIN)
def change() -> ResponseReturnValue:
    job, form, by = current_job(), request.form, acting().name
    name = users.plain_name(form["name"])
    try:
        if form["action"] == "add":
            crew = form.get("crew", type=int)
            return index(name, users.add_user(job, name, form["role"], crew, by))
        if form["action"] == "reset":
            return index(name, users.reset_password(job, name, by))
        if form["action"] == "remove" and name != by:
            users.remove_user(job, name, by)
            flash(language().say("{name} was removed, and is signed out.", name=name))
    except UsageError as error:
        flash(str(error), "error")
    return redirect(url_for(".index"))

"""What a view works with: the job, the reader's language, who is acting, and the templates."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import jinja2
from flask import abort, current_app, g, get_flashed_messages, request, session, url_for
from flask_security import current_user
from flask_wtf.csrf import generate_csrf

from metersift.language import Language
from metersift.pipelines.job import Job
from metersift.pipelines.users import User
from metersift.reports.outcomes import TITLES, shown_outcome
from metersift.reports.pages import environment

Value = TypeVar("Value")

LANGUAGES = {"en": "English", "es": "Español", "pt": "Português"}


def current_job() -> Job:
    """A reader's job on today's settings, in the reader's language."""
    if "job" not in g:
        if request.args.get("language") in LANGUAGES:
            session["language"] = request.args["language"]
        g.job = current_app.extensions["jobs"].job(session.get("language"))
    return g.job


def workspace_job() -> Job:
    """The same in the workspace's language, for what is stored or that others will read."""
    return current_app.extensions["jobs"].job()


def optional(name: str, parse: Callable[[str], Value]) -> Value | None:
    """A field of the form or the address. A blank is None, and a malformed one is refused."""
    try:
        return parse(text) if (text := request.values.get(name)) else None
    except ValueError:
        abort(400)


def language() -> Language:
    """The one that the reader chose, or else the workspace's."""
    return current_job().language


def acting() -> User:
    """Who is signed in. Their `name` goes into the ledger's events."""
    return current_user.user


def page(template: str, /, **values: Any) -> str:
    """Fills one of templates/ here or of the reports', with the reports' filters and `say`."""
    user = acting() if current_user.is_authenticated else None
    return _environment(language()).get_template(template).render(values, user=user)


@cache
def _environment(language: Language) -> jinja2.Environment:
    reports = environment(language)
    assert reports.loader
    both = jinja2.ChoiceLoader([jinja2.PackageLoader("metersift.web"), reports.loader])
    ours = reports.overlay(loader=both)
    ours.globals = reports.globals | {
        "url_for": url_for,
        "request": request,
        "csrf_token": generate_csrf,
        "get_flashed_messages": get_flashed_messages,
        "languages": LANGUAGES,
        "outcome_title": lambda *visit: language.say(TITLES[shown_outcome(*visit)]),
    }
    return ours

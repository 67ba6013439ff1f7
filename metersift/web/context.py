"""What a view works with: the job, the reader's language, who is acting, and the templates."""

from functools import cache
from typing import Any

import jinja2
from flask import current_app, g, get_flashed_messages, request, session, url_for
from flask_security import current_user
from flask_wtf.csrf import generate_csrf

from metersift.language import Language
from metersift.pipelines.job import Job
from metersift.pipelines.users import User
from metersift.reports.pages import environment

LANGUAGES = {"en": "English", "es": "Español", "pt": "Português"}


def current_job() -> Job:
    """A reader's job on today's settings, in the reader's language."""
    if "job" not in g:
        if request.args.get("language") in LANGUAGES:
            session["language"] = request.args["language"]
        g.job = current_app.extensions["jobs"].job(session.get("language"))
    return g.job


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
    }
    return ours

"""Signing in, which Flask-Security does on the ledger's users, and choosing a password."""

import secrets
import threading
from datetime import timedelta
from typing import Any

from cachetools import TTLCache
from flask import Blueprint, Flask, abort, current_app, redirect, request, session
from flask.typing import ResponseReturnValue
from flask_security import LoginForm, RoleMixin, Security, UserMixin, hash_password, login_user
from flask_security.datastore import Datastore, UserDatastore
from flask_wtf.csrf import generate_csrf
from wtforms import StringField

from metersift.common.errors import UsageError
from metersift.pipelines import users
from metersift.web.access import ANYONE, SIGNED_IN, allow
from metersift.web.context import acting, current_job, language, page

SHORTEST_PASSWORD = 10
PAUSE_MINUTES, TRIES_A_NAME, TRIES_AN_ADDRESS = 15, 10, 100
_CONFIG = {
    "SECURITY_USER_IDENTITY_ATTRIBUTES": [{"username": {"mapper": users.plain_name}}],
    "SECURITY_LOGIN_USER_TEMPLATE": "login.html",
    "SECURITY_RETURN_GENERIC_RESPONSES": True,
    "SECURITY_API_ENABLED_METHODS": ["session"],
    "SECURITY_PASSWORD_LENGTH_MIN": SHORTEST_PASSWORD,
    # Argon2 alone, with no key of this server's, so that passwords survive a restore.
    "SECURITY_PASSWORD_SINGLE_HASH": True,
    "SECURITY_PASSWORD_SCHEMES": ["argon2"],
    "SECURITY_FRESHNESS": timedelta(seconds=-1),
    "SECURITY_FLASH_MESSAGES": False,
    "SECURITY_STATIC_FOLDER": None,
    "SECURITY_POST_LOGOUT_VIEW": "security.login",
}

blueprint = Blueprint("logins", __name__)


class Account(UserMixin):
    """One of the ledger's users, as Flask-Security knows them."""

    active, roles, fs_uniquifier = True, [], ""

    def __init__(self, user: users.User) -> None:
        self.user, self.role, self.username = user, user.role, user.name
        self.password, self.fs_uniquifier = user.password_hash, user.session_key


class _Accounts(Datastore, UserDatastore):
    """Every request reads its user afresh, so a removed user's sessions end at once."""

    def __init__(self) -> None:
        UserDatastore.__init__(self, Account, RoleMixin)

    def find_user(self, case_insensitive: bool = False, **wanted: Any) -> Account | None:
        user = users.find_user(current_job(), session_key=wanted["fs_uniquifier"])
        return Account(user) if user else None

    def put(self, model: Account) -> Account:
        """A hash of an older strength stays as it is, until its password is reset."""
        return model


class _Tries:
    """Counts tries that failed or are under way, and forgets them after a pause."""

    def __init__(self) -> None:
        self._counts: TTLCache[str, int] = TTLCache(100_000, PAUSE_MINUTES * 60)
        self._lock = threading.Lock()

    def begin(self, limits: dict[str, int]) -> bool:
        """False, and nothing is counted, if any of the keys has reached its limit."""
        with self._lock:
            if any(self._counts.get(key, 0) >= most for key, most in limits.items()):
                return False
            self._counts.update({key: self._counts.get(key, 0) + 1 for key in limits})
            return True

    def take_back(self, limits: dict[str, int]) -> None:
        with self._lock:
            self._counts.update({key: self._counts.get(key, 1) - 1 for key in limits})


class _LoginForm(LoginForm):
    # Users have no email, and every session outlives its browser.
    username, email, remember = StringField(), StringField(), None

    def validate(self, **options: Any) -> bool:
        name = users.plain_name(str(self.username.data or ""))[:100]
        user = users.find_user(current_job(), name=name) if name.isprintable() else None
        # A reset gives a new key, and with it new tries.
        who = user.session_key if user else f"name {name}"
        limits = {who: TRIES_A_NAME, f"address {request.remote_addr}": TRIES_AN_ADDRESS}
        if not current_app.extensions["tries"].begin(limits):
            abort(429)
        self.user, self.ifield = Account(user) if user else None, self.username
        if is_valid := super().validate(**options):
            current_app.extensions["tries"].take_back(limits)
            session.permanent = True
        return is_valid


def add_logins(app: Flask) -> None:
    app.config.update(_CONFIG)
    app.extensions["tries"] = _Tries()
    Security(app, _Accounts(), login_form=_LoginForm, render_template=page)
    for endpoint in ("security.login", "security.logout"):
        allow(ANYONE)(app.view_functions[endpoint])


@blueprint.get("/session")
@allow(SIGNED_IN)
def who() -> ResponseReturnValue:
    """For a page that outlives its login: who is signed in now, and a token for their posts."""
    user = acting()
    return {"name": user.name, "role": user.role, "crew": user.crew, "csrf_token": generate_csrf()}


@blueprint.route("/welcome/<token>", methods=["GET", "POST"])
@allow(ANYONE)
def welcome(token: str) -> ResponseReturnValue:
    """A one-time link. Opening it uses nothing up, since chat programs open links to show them."""
    job, first = current_job(), current_app.config["FIRST_ADMIN_TOKEN"]
    is_first = bool(first) and secrets.compare_digest(token.encode(), first.encode())
    invited = users.invited_by(job, token)
    if not (invited or (is_first and not users.has_admin(job))):
        abort(410)
    problem = None
    if request.method == "POST":
        try:
            return _let_in(invited, _chosen_password())
        except UsageError as error:
            problem = str(error)
    text = page("welcome.html", invited=invited, problem=problem, shortest=SHORTEST_PASSWORD)
    return text, 400 if problem else 200


def _chosen_password() -> str:
    rules, say = current_app.extensions["security"].password_util, language().say
    faults, password = rules.validate(request.form["password"], True)
    if faults:
        raise UsageError(say("Use at least {n} characters.", n=SHORTEST_PASSWORD))
    if request.form["password"] != request.form["again"]:
        raise UsageError(say("The two passwords differ."))
    return password


def _let_in(invited: users.User | None, password: str) -> ResponseReturnValue:
    job = current_job()
    if invited is None:
        name = users.plain_name(request.form["username"])
        invited = users.invited_by(job, users.add_user(job, name, "admin", by=name))
        current_app.config["FIRST_ADMIN_TOKEN"] = None
    if not (user := invited and users.set_password(job, invited, hash_password(password))):
        abort(410)
    login_user(Account(user))
    session.permanent = True
    return redirect("/")

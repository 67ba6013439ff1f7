"""Who may open what. A view that does not say so with `allow` is closed to everyone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from flask import abort, current_app, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_security import current_user

View = TypeVar("View", bound=Callable[..., Any])

ADMIN, CREW, OFFICE = ("admin",), ("crew",), ("admin", "office")
SIGNED_IN = (*OFFICE, *CREW)
ANYONE = (*SIGNED_IN, "anonymous")
_FORM_BYTES = 100_000


@dataclass(frozen=True)
class Access:
    roles: tuple[str, ...] = ()
    max_bytes: int = _FORM_BYTES


def allow(roles: tuple[str, ...], max_bytes: int = _FORM_BYTES) -> Callable[[View], View]:
    """Opens a view to these roles, for requests of up to `max_bytes`."""

    def declare(view: View) -> View:
        vars(view)["access"] = Access(roles, max_bytes)
        return view

    return declare


def access_to(view: Callable[..., Any]) -> Access:
    return getattr(view, "access", Access())


def is_from_script() -> bool:
    """A script asks for JSON, and is never sent to a page that it would take for success."""
    return request.is_json or request.accept_mimetypes.best == "application/json"


def guard() -> ResponseReturnValue | None:
    """Runs before every request, and before its body is read."""
    if request.endpoint is None:
        raise request.routing_exception or AssertionError
    access = access_to(current_app.view_functions[request.endpoint])
    request.max_content_length = access.max_bytes
    role = current_user.role if current_user.is_authenticated else "anonymous"
    if role in access.roles:
        return None
    if role != "anonymous":
        abort(403)
    if is_from_script() or request.endpoint == "static":
        abort(401)
    wanted = request.full_path.removesuffix("?") if request.method == "GET" else None
    return redirect(url_for("security.login", next=wanted))

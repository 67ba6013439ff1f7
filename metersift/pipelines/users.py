"""Who may use the web app. Nobody is told a password: each chooses one through a one-time link."""

import hashlib
import re
import secrets
import unicodedata
from datetime import datetime, timedelta

from metersift.common.errors import UsageError
from metersift.ledger.transaction import Transaction
from metersift.ledger.users import User as User
from metersift.ledger.users import delete_user, store_user, users_with
from metersift.pipelines.job import Job
from metersift.store.files import now, write_text

ROLES = ("admin", "office", "crew")
LINK_DAYS = 7
DEMO_LOGINS = "demo-logins.txt"
_SIGNING_KEY = ".web-key"


def plain_name(name: str) -> str:
    """A name is the same in any letter case, since a phone's keyboard starts with a capital."""
    return unicodedata.normalize("NFKC", name).strip().lower()


def all_users(job: Job) -> list[User]:
    return users_with(job.ledger)


def find_user(job: Job, **values: str) -> User | None:
    return next(iter(users_with(job.ledger, **values)), None)


def has_admin(job: Job) -> bool:
    return any(user.password_hash for user in users_with(job.ledger, role="admin"))


def add_user(job: Job, name: str, role: str, crew: int | None = None, by: str = "") -> str:
    """Gives the token of the link with which the new user chooses a password."""
    say, name = job.language.say, plain_name(name)
    if not re.fullmatch(r"\w[\w.@-]{0,59}", name):
        raise UsageError(say("A name has up to 60 letters, digits and . @ - _, and no spaces."))
    if role not in ROLES:
        raise UsageError(say("The role is one of admin, office and crew."))
    if (role == "crew") != (crew is not None) or (crew is not None and crew < 1):
        raise UsageError(say("A crew's user needs the crew's number, and no other user has one."))
    with job.ledger.changing(by) as changes:
        if users_with(changes, name=name):
            raise UsageError(say("There is already a user {name}.", name=name))
        return _invite(changes, User(name, role, str(crew) if crew else None), "added")


def reset_password(job: Job, name: str, by: str = "") -> str:
    """Ends the user's password and sessions, and gives the token of a new link."""
    with job.ledger.changing(by) as changes:
        return _invite(changes, _named(job, changes, name), "password reset")


def remove_user(job: Job, name: str, by: str = "") -> None:
    with job.ledger.changing(by) as changes:
        delete_user(changes, _named(job, changes, name).name)


def link_of(job: Job, token: str) -> str:
    return f"{job.app_address}/welcome/{token}"


def invited_by(job: Job, token: str) -> User | None:
    """Whose link it is, unless it has been used, replaced or left too long."""
    user = find_user(job, link_hash=_hash_of(token))
    return user if user and user.link_expires_at and user.link_expires_at > _utc_now() else None


def set_password(job: Job, user: User, password_hash: str) -> User | None:
    """Uses up the link and ends other sessions. None if `user` has changed since it was read."""
    with job.ledger.changing(user.name) as changes:
        if not users_with(changes, session_key=user.session_key):
            return None
        changed = User(user.name, user.role, user.crew, password_hash=password_hash)
        store_user(changes, changed, "password set")
    return changed


def demo_logins(job: Job) -> str:
    """The names and password that `demo` left in its workspace. Empty in any other."""
    path = job.workspace / DEMO_LOGINS
    return path.read_text().strip() if path.exists() else ""


def signing_key(job: Job) -> str:
    """What the app signs its cookies with. It is made on first use."""
    path = job.workspace / _SIGNING_KEY
    if not path.exists():
        write_text(path, secrets.token_hex())
        path.chmod(0o600)
    return path.read_text()


def _named(job: Job, changes: Transaction, name: str) -> User:
    if not (found := users_with(changes, name=plain_name(name))):
        raise UsageError(job.language.say("There is no user {name}.", name=name))
    return found[0]


def _invite(changes: Transaction, user: User, action: str) -> str:
    token, expiry = secrets.token_urlsafe(24), _utc_now() + timedelta(days=LINK_DAYS)
    invited = User(
        user.name, user.role, user.crew, link_hash=_hash_of(token), link_expires_at=expiry
    )
    store_user(changes, invited, action)
    return token


def _hash_of(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _utc_now() -> datetime:
    return now().replace(tzinfo=None)

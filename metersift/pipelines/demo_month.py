"""The demo's present: users, and simulated crews halfway through their second day."""

import io
import secrets
from contextlib import suppress
from datetime import date, timedelta
from uuid import uuid4

import pandas as pd
from argon2 import PasswordHasher
from PIL import Image, ImageDraw

from metersift.common.arrays import as_records
from metersift.common.errors import UsageError
from metersift.pipelines import users
from metersift.pipelines.field.cases import Move, record_move
from metersift.pipelines.field.phone import PhoneReport, take_report
from metersift.pipelines.job import Job
from metersift.pipelines.office.cases import cases_listed
from metersift.store.files import write_text
from metersift.store.queues import Manifest, entries_in, folder_of

_OFFICE = "office"
_STOPS_MADE_TODAY, _ONE_LOCKED_DOOR_IN = 5, 11


def begin_the_month(job: Job, queue: Manifest) -> str:
    """Gives the logins, in words. It begins once."""
    if not users.all_users(job):
        stops = entries_in(folder_of(job.workspace, queue)).dropna(subset="crew")
        _add_users(job, sorted(stops["crew"].unique()))
        _work_two_cases(job)
        _make_visits(job, stops)
    return users.demo_logins(job)


def _add_users(job: Job, crews: list[str]) -> None:
    password = secrets.token_hex(6)
    hashed, crew_of = PasswordHasher().hash(password), {f"crew{n}": int(n) for n in crews}
    for name in (_OFFICE, *crew_of):
        token = users.add_user(job, name, name.rstrip("0123456789"), crew_of.get(name))
        if invited := users.invited_by(job, token):
            users.set_password(job, invited, hashed)
    logins = f"{', '.join([_OFFICE, *crew_of])}, all with the password {password}"
    write_text(job.workspace / users.DEMO_LOGINS, f"{logins}\n")


def _work_two_cases(job: Job) -> None:
    """One is notified and partly paid, and one is under appeal."""
    drafts = cases_listed(job, "draft", is_oldest_first=False, rows=slice(0, 50))
    next_moves = [Move("payment", amount=10), Move("appeal")]
    for case in (each for each in drafts if each["is_confirmed"] is not False):
        customer_id, found_on = case["subject"], case["inspected_on"]
        notice = Move("notice", min(found_on + timedelta(3), date.today()))
        with suppress(UsageError):  # Its bills show nothing to claim.
            record_move(job, customer_id, notice, visit=found_on, by=_OFFICE)
            record_move(job, customer_id, next_moves.pop(), visit=found_on, by=_OFFICE)
        if not next_moves:
            return


def _make_visits(job: Job, stops: pd.DataFrame) -> None:
    truth = pd.read_parquet(job.workspace / "truth.parquet").set_index("customer_id")
    today = date.today()
    days = {1: max(today - timedelta(1), today.replace(day=1)), 2: today}
    is_made = (stops["day"] == 1) | ((stops["day"] == 2) & (stops["stop"] <= _STOPS_MADE_TODAY))
    for number, stop in enumerate(as_records(stops[is_made]), 1):
        outcome = "fraud" if truth["is_stealing"][stop["customer_id"]] else "clean"
        outcome = outcome if number % _ONE_LOCKED_DOOR_IN else "no_access"
        _report(job, stop["customer_id"], days[stop["day"]], outcome, stop["crew"])
        if number == 1:  # A second report, for the dispatcher to settle.
            _report(job, stop["customer_id"], days[stop["day"]], "fault", stop["crew"])


def _report(job: Job, customer_id: str, day: date, outcome: str, crew: str) -> None:
    photos = {uuid4().hex: _drawing_of_a_meter()} if outcome == "fraud" else {}
    form = {"id": uuid4().hex, "version": 1, "kind": "customer", "name": customer_id}
    found = {"outcome": outcome, "finding": "bypass" if photos else None, "photos": list(photos)}
    sent = PhoneReport.model_validate({**form, **found, "inspected_on": day})
    take_report(job, sent, photos, crew, by=f"crew{crew}")


def _drawing_of_a_meter() -> bytes:
    picture = Image.new("RGB", (480, 360), "#b9b4a8")
    pen = ImageDraw.Draw(picture)
    pen.rounded_rectangle((120, 30, 360, 330), 24, "#eceff1", "#566371", 4)
    pen.rectangle((150, 80, 330, 140), "#17212b")
    pen.text((240, 110), "04217", "#ffffff", font_size=40, anchor="mm")
    pen.text((240, 230), "SIMULATED", "#b91c1c", font_size=32, anchor="mm")
    picture.save(file := io.BytesIO(), "JPEG")
    return file.getvalue()

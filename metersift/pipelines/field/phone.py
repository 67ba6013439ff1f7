"""A crew's phone: the work that it is given, and the reports that it sends back."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import BaseModel, Field

from metersift.cases import life
from metersift.common.arrays import as_records
from metersift.common.errors import UsageError
from metersift.common.months import Month
from metersift.fieldwork import visits
from metersift.fieldwork.orders import Round
from metersift.fieldwork.records import Report, Subject
from metersift.ledger import at_work
from metersift.ledger.photos import MOST_PIXELS, keep_photo, photo_file, saved_again
from metersift.pipelines.field.doors import holders_of, with_doors
from metersift.pipelines.field.visits import is_known
from metersift.pipelines.job import Job
from metersift.reports.field import day_name, round_name
from metersift.reports.queue.days import navigation
from metersift.routing.places import in_street_order
from metersift.store.erased import Erased

MOST_PHOTOS, PHOTO_BYTES = 6, 5_000_000
# A crew can correct its reports of the month that it is working, and any as recent as this.
CORRECTED_WITHIN_DAYS = 14
_THROUGH = "phone "
# Nothing here tells why a stop was chosen. An order's id would: they are given out by rank.
_TOLD = ["subject_kind", "subject", "stop", "state", "name", "address", "zone"]
_TOLD += ["meter_id", "tariff", "facts", "latitude", "longitude"]

Id = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]


class PhoneReport(BaseModel, str_strip_whitespace=True):
    """One form, whole. The phone makes up its `id`, and counts a `version` for each correction.

    Attributes:
        kind, name: The subject, or the meter that a customer has.
        outcome: None takes the report back.
        photos: The ids of all its photos, those that an earlier version brought too.
    """

    id: Id
    version: Annotated[int, Field(ge=1, le=10_000)]
    kind: Literal["customer", "meter", "asset", "place"]
    name: Annotated[str, Field(min_length=1, max_length=1000)]
    inspected_on: date
    outcome: Literal["fraud", "fault", "clean", "no_access"] | None
    finding: Annotated[str | None, Field(max_length=100)] = None
    meter_read: Annotated[float | None, Field(ge=0, lt=1e12)] = None
    seals: Annotated[str | None, Field(max_length=200)] = None
    note: Annotated[str | None, Field(max_length=2000)] = None
    photos: Annotated[list[Id], Field(max_length=MOST_PHOTOS)] = []

    def as_report(self, crew: str) -> Report:
        return Report(
            through=_THROUGH + self.id,
            version=self.version,
            crew=crew,
            inspected_on=self.inspected_on,
            outcome=self.outcome,
            finding=self.finding if self.finding and self.outcome in life.FINDINGS else None,
            meter_read=self.meter_read,
            seals=self.seals or None,
            note=self.note or None,
            photos=" ".join(self.photos) or None,
        )


def take_report(
    job: Job, sent: PhoneReport, photos: Mapping[str, bytes], crew: str, by: str
) -> None:
    """Once this returns, the report and its photos are on the disk. Safe to repeat.

    A refusal is a UsageError in the job's language, and stores nothing.
    """
    say, subject, report = job.language.say, _subject_of(job, sent), sent.as_report(crew)
    if sent.outcome:
        _require_plausible(job, sent.inspected_on, subject)
    jpegs = {name: _decoded(job, photos[name]) for name in sent.photos if name in photos}
    with job.ledger.changing(by) as changes:
        # Under the ledger's lock, so that an erasure finds all that got past this check.
        _require_not_erased(job, subject)
        named_before = changes.subjects(Report, through=report.through)
        for history in changes.histories([*named_before, subject]):
            if any(r.through == report.through and r.crew != crew for r in history.all(Report)):
                raise UsageError(
                    say("Another crew made this report. Ask the office to correct it.")
                )
            if history.subject == subject and sent.outcome:
                _keep_photos(job, subject, sent.photos, jpegs)
                visits.record_version(history, report)
            elif history.records and history.subject.kind != "erased":
                # It is taken back, or is now about somebody else.
                visits.record_version(history, replace(report, outcome=None, photos=None))
            life.follow(history)


def _subject_of(job: Job, sent: PhoneReport) -> Subject:
    if sent.kind == "customer" or sent.kind == "asset":
        return Subject(sent.kind, sent.name)
    # What is taken back is found by its id, so its meter need not be anybody's.
    if sent.kind == "place" or not sent.outcome:
        return Subject.of(place=sent.name)
    if len(holders := holders_of(job, sent.name)) != 1:
        raise UsageError(
            job.language.say(
                "Meter '{name}' is not that of exactly one customer. Check the number, or give the "
                "customer's number or the address.",
                name=sent.name,
            )
        )
    return Subject.of(holders[0])


def _require_plausible(job: Job, day: date, subject: Subject) -> None:
    say, earliest = job.language.say, Month(at_work.rounds(job.ledger)[0].month - 12).first_day
    # The phone may be a day ahead of the server. One whose clock was reset is years behind.
    if not earliest <= day <= date.today() + timedelta(1):
        raise UsageError(say("That date cannot be right. Check it, and the phone's clock."))
    if not is_known(job, subject):
        _require_not_erased(job, subject)
        raise UsageError(say("There is no '{name}'. Check the number.", name=subject.name))


def _require_not_erased(job: Job, subject: Subject) -> None:
    if subject.kind == "customer" and Erased.of(job.workspace).among([subject.name]):
        say = job.language.say
        raise UsageError(say("This customer was erased, so nothing about them can be stored."))


def _decoded(job: Job, sent: bytes) -> bytes:
    if len(sent) <= PHOTO_BYTES and (jpeg := saved_again(sent)):
        return jpeg
    raise UsageError(
        job.language.say(
            "A photo must be a JPEG or PNG of at most {mb} MB and {pixels} megapixels.",
            mb=PHOTO_BYTES // 10**6,
            pixels=MOST_PIXELS // 10**6,
        )
    )


def _keep_photos(job: Job, subject: Subject, names: list[str], jpegs: Mapping[str, bytes]) -> None:
    """Those of `names` that are not among `jpegs` must have come with an earlier version."""
    if not all(n in jpegs or photo_file(job.workspace, subject, n).exists() for n in names):
        raise UsageError(job.language.say("A photo did not arrive. Remove it, and take it again."))
    for name, jpeg in jpegs.items():
        keep_photo(job.workspace, subject, name, jpeg)


def work_of(job: Job, crew: str) -> dict[str, Any]:
    """As JSON: the crew's `days` with their stops, and its recent `reports`, to be corrected."""
    rounds, since = at_work.rounds(job.ledger), date.today() - timedelta(CORRECTED_WITHIN_DAYS)
    if rounds[0].month:
        since = min(since, Month(rounds[0].month + 1).first_day)
    return {
        "days": [day for of in rounds for day in _days(job, of, crew)],
        "reports": [_as_sent(row) for row in at_work.phone_reports(job.ledger, crew, since)],
    }


def _days(job: Job, of: Round, crew: str) -> Iterator[dict[str, Any]]:
    """The crew's days in one round, and then the reserve along its routes, in order of place."""
    language, orders = job.language, at_work.orders(job.ledger, of, {crew: None})
    stops = with_doors(job, of, orders[orders["state"] != orders["closed_as"].fillna("")])
    if not (of.is_main or (stops["state"] == "open").any()):
        return
    prefix = "" if of.is_main else f"{round_name(of, language)}: "
    days: dict[int, list[dict[str, Any]]] = {}
    for number, stop in zip(stops["day"], _told(stops), strict=True):
        days.setdefault(number, []).append(stop)
    for number, told in days.items():
        is_route = of.is_main and bool(number)
        yield {"name": prefix + day_name(number, language), "stops": told, "is_route": is_route}
    reserve = with_doors(job, of, at_work.reserve(job.ledger, of))
    near = reserve[reserve["near_crew"].isna() | (reserve["near_crew"].astype("str") == crew)]
    if len(near):
        told = _told(in_street_order(near.assign(customer_id=near["subject"])))
        yield {"name": prefix + language.say("Reserve"), "stops": told, "is_route": False}


def _told(stops: pd.DataFrame) -> list[dict[str, Any]]:
    told = as_records(stops[_TOLD])
    for stop in told:
        place = (stop.pop("latitude"), stop.pop("longitude"), stop["address"], stop["zone"])
        stop["links"] = navigation(*place) if stop["subject_kind"] != "asset" else None
    return told


def _as_sent(row: dict[str, Any]) -> dict[str, Any]:
    """A stored report in the words of `PhoneReport`, with the `report_id` that its photos go by."""
    same = ("version", "outcome", "finding", "meter_read", "seals", "note")
    return {name: row[name] for name in same} | {
        "id": row["through"].removeprefix(_THROUGH),
        "kind": row["subject_kind"],
        "name": row["subject"],
        "inspected_on": row["inspected_on"].isoformat(),
        "photos": (row["photos"] or "").split(),
        "report_id": row["id"],
    }


def photo_path(job: Job, report_id: int, name: str, crew: str | None) -> Path | None:
    """None unless the report has this photo and, where a `crew` asks, is that crew's own."""
    if found := at_work.photos_in_report(job.ledger, report_id):
        subject, taken_by, names = found
        path = photo_file(job.workspace, subject, name)
        return path if name in names and crew in (None, taken_by) and path.exists() else None
    return None

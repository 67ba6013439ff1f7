"""Putting exports into the inbox, and finding out what the next run will make of them."""

import shutil
import tempfile
import threading
from collections.abc import Hashable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO
from zoneinfo import ZoneInfo

from metersift.common.errors import DataRefusedError, UsageError
from metersift.language import Language
from metersift.pipelines.ingest.inbox import upload_for
from metersift.pipelines.job import Job
from metersift.settings import Settings
from metersift.store.files import now, rewriting, unused
from metersift.store.inbox import FileState, waiting_files
from metersift.store.workspace import Workspace

_LONGEST_NAME_BYTES, _PAGES_LISTED = 200, 8
_one_upload_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Waiting:
    """`name` is relative to the inbox. `table` is None if nothing says which table it is."""

    name: str
    table: str | None
    state: FileState


def waiting(job: Job) -> list[Waiting]:
    inbox = job.workspace / "inbox"
    return [
        Waiting(path.relative_to(inbox).as_posix(), _table_of(job, path), state)
        for path in waiting_files(job.workspace)
        if (state := FileState.of(path))
    ]


def inbox_version(job: Job) -> Hashable:
    """Changes whenever a check of the inbox might come out otherwise."""
    return tuple(waiting(job)), job.dataset.digest, job.settings.model_dump_json()


def put_in(job: Job, name: str, table: str, content: IO[bytes], by: str) -> None:
    """It appears whole, and replaces nothing. With no `table`, its name must say which it is."""
    say, inbox = job.language.say, job.workspace / "inbox"
    unusable = UsageError(say("{name} cannot be the name of an export. Rename it.", name=name))
    is_plain = name.strip(".") and name.isprintable() and not {"/", "\\"} & set(name)
    if not is_plain or len(name.encode()) > _LONGEST_NAME_BYTES:
        raise unusable
    path = inbox / table / name
    if not _table_of(job, path):
        raise UsageError(say("The name {name} does not say what it holds. Choose it.", name=name))
    with _one_upload_at_a_time:
        if path.exists():
            raise UsageError(say("{name} is already waiting. Delete that one first.", name=name))
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with rewriting(path) as draft, draft.open("wb") as file:
            shutil.copyfileobj(content, file)
    if path not in waiting_files(job.workspace):  # A run would pass it over, as half copied.
        path.unlink()
        raise unusable
    with job.ledger.changing(by) as changes:
        changes.note("inbox", path.relative_to(inbox).as_posix(), action="uploaded")


def take_out(job: Job, name: str, by: str) -> None:
    """Deletes a waiting file, since one that is refused stops the whole run."""
    if name in (each.name for each in waiting(job)):
        with job.ledger.changing(by) as changes:
            changes.note("inbox", name, action="deleted")
            (job.workspace / "inbox" / name).unlink(missing_ok=True)


def check_inbox(root: Path, settings: Settings, language: Language) -> tuple[bool, str]:
    """Whether a run would accept the waiting files, and the name of the page of findings."""
    # Great Expectations takes seconds to load, and only the process that checks needs it.
    from metersift.pipelines.ingest.checking import check_files
    from metersift.pipelines.ingest.review import Review, Unreadable, write_report

    job = Job(Workspace(root), settings, may_write=False)
    uploads, nameless = [], []
    for path in waiting_files(job.workspace):
        try:
            uploads.append(upload_for(path, settings.sources))
        except DataRefusedError as error:
            nameless.append(Unreadable.of(path, error))
    page = unused(job.workspace / "reports" / f"ingest-{now():%Y%m%d-%H%M%S}-check.html")
    with tempfile.TemporaryDirectory() as scratch:
        review = Review(unreadable=nameless)
        if not nameless:
            review = check_files(job, uploads, job.dataset.deliveries, Path(scratch), True)
        write_report(review, page, review.forecast, language)
    return not review.objections, f"reports/{page.name}"


def findings_pages(job: Job) -> list[tuple[datetime, str]]:
    """The latest runs' and checks' pages, newest first, each after its time."""
    named = (job.workspace / "reports").glob(f"ingest-{'[0-9]' * 8}-{'[0-9]' * 6}*.html")
    pages = sorted(named, reverse=True)[:_PAGES_LISTED]
    times = (datetime.strptime(f"{page.name[:22]}Z", "ingest-%Y%m%d-%H%M%S%z") for page in pages)
    zone = ZoneInfo(job.settings.schedule.timezone)
    return [(at.astimezone(zone), f"reports/{p.name}") for at, p in zip(times, pages, strict=True)]


def _table_of(job: Job, path: Path) -> str | None:
    try:
        return upload_for(path, job.settings.sources).table
    except DataRefusedError:
        return None

"""Fetching from databases, as tasks."""

from collections.abc import Iterable
from pathlib import Path

from metersift.pipelines.ingest import database
from metersift.pipelines.job import Job
from metersift.settings.sources import Upload
from metersift.tasks.runners import io_step

fetch_source = io_step(database.fetch_source)


def fetch_sources(job: Job, names: Iterable[str], scratch: Path) -> list[Upload]:
    return [upload for name in names if (upload := fetch_source(job, name, scratch))]

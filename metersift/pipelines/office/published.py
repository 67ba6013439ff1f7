"""Which of the workspace's files may be opened over the web. Names are relative to its root."""

import re
from pathlib import Path

from metersift.pipelines.job import Job

FOLDERS = ("queue", "campaigns", "reports")
# No JSON: a manifest holds the settings.
_KINDS = (".html", ".xlsx", ".csv", ".parquet")


def published_path(job: Job, name: str | Path) -> Path | None:
    """Judged by where the name really leads, so neither '..' nor a link gets out."""
    try:
        real = (job.workspace.root / name).resolve()
        names = real.relative_to(job.workspace.root).parts
        is_offered = real.is_dir() or (real.is_file() and real.suffix in _KINDS)
    except (OSError, ValueError):
        return None
    is_hidden = any(each.startswith(("_", ".")) for each in names)
    return real if is_offered and names and names[0] in FOLDERS and not is_hidden else None


def has_source_rows(path: Path) -> bool:
    """Refused rows are kept as they came, with every column of their file."""
    return path.match("ingest-*-bad-rows-*.csv")


def once_replaced(job: Job, name: str, revision: str) -> str | None:
    """Where a queue's file is now, if a later revision has taken that one's place."""
    in_a_queue = re.fullmatch(r"(queue|campaigns/\w[\w .-]{0,59})/(\d{4}-\d\d)/(.*)", name)
    if not (in_a_queue and re.fullmatch(r"[0-9]{1,3}", revision)):
        return None
    series, month, file = in_a_queue.groups()
    folder = f"{series}/revisions/{month}/{int(revision):03d}"
    return f"{folder}/{file}" if (job.workspace / folder).is_dir() else None

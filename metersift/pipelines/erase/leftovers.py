"""A customer everywhere else: scores, quarantine, reports, logs, and the servers' databases."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from metersift.pipelines.ingest.erased_rows import waiting_with_erased
from metersift.pipelines.job import Job
from metersift.store.erased import FOLDER as RECEIPTS
from metersift.store.files import digest_of
from metersift.store.redaction import (
    Traces,
    drop_from_csv,
    drop_from_parquet,
    is_in_csv,
    mentions,
    redact_database,
    redact_file,
    redacted_json,
)
from metersift.store.workspace import Workspace
from metersift.tracking.embedded import BACKUP, DATABASE
from metersift.tracking.location import team_server

_DATABASES = (DATABASE, BACKUP, "prefect/prefect.db")


def _files(workspace: Workspace, *left_to_others: str) -> Iterator[Path]:
    for folder, inner, names in os.walk(workspace.root):
        at_top = Path(folder) == workspace.root
        skipped = (RECEIPTS, *left_to_others) if at_top else _untouched_in(Path(folder))
        inner[:] = sorted(name for name in inner if name not in skipped)
        yield from (
            Path(folder, name) for name in sorted(names) if not Path(folder, name).is_symlink()
        )


def _untouched_in(folder: Path) -> tuple[str, ...]:
    """Prefect's copy of its own UI, and a model, which must stay as it was fitted."""
    return {"prefect": ("ui",), "artifacts": ("model",)}.get(folder.name, ())


def is_in_bad_rows(workspace: Workspace, traces: Traces) -> bool:
    paths = [*(workspace / "quarantine").glob("*.csv"), *(workspace / "reports").rglob("*.csv")]
    return any(is_in_csv(path, traces) for path in paths)


def erase_from_tables(job: Job, traces: Traces) -> int:
    dropped = 0
    for path in _files(job.workspace, "data", "inbox"):
        if path.name.endswith(".draft"):  # What a crash left of a file that was being written.
            path.unlink()
        elif path.suffix == ".parquet":
            dropped += drop_from_parquet(path, traces.customer_id)
        elif path.suffix == ".csv":
            dropped += drop_from_csv(path, traces)
    return dropped


def erase_from_texts(job: Job, traces: Traces) -> int:
    prose = partial(traces.redacted, is_prose=True)
    by_suffix: dict[str, Callable[[str], str]] = {
        ".html": traces.redacted_page,
        ".json": partial(redacted_json, traces=traces),
        ".log": prose,
        ".1": prose,  # The log before the current one.
        ".md": prose,
    }
    for path in (job.workspace / "reports" / "cases").glob("*.html"):
        if path.stem in (traces.customer_id, digest_of(traces.customer_id)):
            path.unlink()
    paths = (path for path in _files(job.workspace, "inbox") if path.suffix in by_suffix)
    return sum(redact_file(path, by_suffix[path.suffix]) for path in paths)


def erase_from_databases(job: Job, traces: Traces) -> int:
    paths = (job.workspace / name for name in _DATABASES)
    return sum(redact_database(path, traces) for path in paths if path.exists())


def what_remains(job: Job, traces: Traces) -> list[str]:
    """In words that do not name the customer."""
    remains = [
        "Backups of the workspace, and files that were sent to crews or saved elsewhere.",
        "Registered models, which may have been fitted on the customer's visits. They hold no id. "
        "A model trained from now on owes nothing to the customer.",
        "Totals that included the customer, such as an area's billed energy.",
        "A salted digest of the id, in this receipt, which keeps the id out of later deliveries. "
        "Someone who has the receipt and guesses the id can confirm it.",
    ]
    if team_server() or os.environ.get("PREFECT_API_URL"):
        remains.append(
            "The team's MLflow and Prefect servers. They get no customer's rows, but a log line, a "
            "file's name or a campaign's conditions may name one: search them for the id."
        )
    root = job.workspace.root
    named = [path for path in _files(job.workspace, "data") if mentions(path, traces)]
    for path in sorted({*named, *waiting_with_erased(job)}):
        name = traces.redacted(str(path.relative_to(root)))
        remains.append(f"The file {name}, which metersift cannot edit. Edit or delete it.")
    return remains

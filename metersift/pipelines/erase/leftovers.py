"""A customer in reports and in any other table, and what is left once they are erased."""

import html
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from metersift.pipelines.erase.customer import Customer, has_word
from metersift.pipelines.erase.rows import count_in_csv, drop_from_csv, drop_from_parquet
from metersift.pipelines.ingest.erased_rows import waiting_with_erased
from metersift.pipelines.job import Job
from metersift.store.erased import FOLDER as RECEIPTS
from metersift.store.files import digest_of
from metersift.store.workspace import Workspace
from metersift.tracking.location import team_server

_ALWAYS_REMAINS = [
    "Their bills' dates, kWh and register reads, with their transformer, feeder and whether the "
    "account is open, under this receipt's number. Later deliveries add to them. They count in "
    "their area's balance and nowhere else. Someone who has the billing system's own bills, or "
    "knows an area with very few customers, could tell whose they are.",
    "Their orders, visits, cases and payments, under this receipt's number: dates, crew, scores, "
    "outcome, kWh and money. They count in results.",
    "Salted digests of the id, which screens later deliveries, and of the id with each meter's "
    "number. Someone who has this receipt and guesses the id can confirm it.",
    "Registered models, which may have been fitted on their visits, and published totals. They "
    "hold no id. A model trained from now on owes nothing to the customer. A model's leak alarm in "
    "MLflow may quote an attribute's value that 20 or more inspections share.",
    "Whatever people typed about them elsewhere: in another customer's note, a reason, a file's or "
    "campaign's name, or a form or note in Prefect or MLflow.",
    "Backups of the workspace and of the ledger's database server, that server's own logs, and "
    "files that were sent to crews or saved elsewhere. A crew's phone drops them when it next has "
    "a signal and is signed in.",
]


def _files(workspace: Workspace, *left_out: str) -> Iterator[Path]:
    skipped = {workspace / name for name in (RECEIPTS, "prefect/ui", *left_out)}
    for folder, inner, names in os.walk(workspace.root):
        inner[:] = sorted(name for name in inner if Path(folder, name) not in skipped)
        paths = (Path(folder, name) for name in sorted(names))
        yield from (path for path in paths if not path.is_symlink())


def erase_reports(job: Job, customer: Customer) -> int:
    """Deletes those that name the customer. A command makes each of them again."""
    reports = job.workspace / "reports"
    names = (customer.id, digest_of(customer.id))
    files = [path for path in reports.glob("cases/*") if path.name.partition(".")[0] in names]
    for page in reports.glob("ingest-*.html"):
        # The page goes last, so that a repeat still finds its bad rows.
        together = [*reports.glob(f"{page.stem}-bad-rows-*.csv"), page]
        text = "\n".join(html.unescape(each.read_text("utf-8", "replace")) for each in together)
        if has_word(text, customer.id) or customer.is_named_in(text):
            files += together
    for path in files:
        path.unlink()
    folders = [*reports.glob("losses-*/"), *reports.glob("results-*/")]
    folders = [folder for folder in folders if any(_lists(p, customer) for p in folder.iterdir())]
    for folder in folders:
        shutil.rmtree(folder)
    return len(files) + len(folders)


def _lists(path: Path, customer: Customer) -> bool:
    if path.suffix == ".html":
        return f">{customer.id}<" in html.unescape(path.read_text("utf-8", "replace"))
    return path.suffix == ".csv" and bool(count_in_csv(path, customer))


def erase_from_tables(job: Job, customer: Customer) -> int:
    dropped = 0
    for path in _files(job.workspace, "data", "inbox", "quarantine"):
        if path.name.endswith(".draft"):  # What a crash left of a file that was being written.
            path.unlink()
        elif path.suffix == ".parquet":
            dropped += drop_from_parquet(path, customer.id)
        elif path.suffix == ".csv":
            dropped += drop_from_csv(path, customer)
    return dropped


def what_remains(job: Job, customer: Customer) -> list[str]:
    """In words that do not name the customer."""
    remains = list(_ALWAYS_REMAINS)
    if team_server() or os.environ.get("PREFECT_API_URL"):
        remains.append(
            "What an earlier release logged to the team's Prefect server, or to its MLflow, such "
            "as a finding's examples or a campaign's conditions. Search them for the id."
        )
    waiting = waiting_with_erased(job)
    for path in _files(job.workspace):
        name = path.relative_to(job.workspace.root)
        has_it_in_name = customer.has_distinctive_id and has_word(str(name), customer.id)
        if path in waiting:
            why = "waits in the inbox, and loses their rows once it is ingested"
        elif has_it_in_name or (path.suffix != ".parquet" and customer.is_in_bytes_of(path)):
            why = "holds the id in a way that metersift cannot edit"
        else:
            continue
        shown = next(p for p in (name, *name.parents) if not has_word(str(p), customer.id))
        remains.append(f"{'The file' if shown == name else 'A file under'} {shown} {why}.")
    return remains

"""The page that gives the verdict on files, with each one's bad rows beside it."""

import shutil
from pathlib import Path

from metersift.reports.pages import render
from metersift.stages.intake.review import Review
from metersift.store.files import now, unused, write_text
from metersift.store.workspace import Workspace


def new_report_path(workspace: Workspace) -> Path:
    return unused(workspace / "reports" / f"ingest-{now():%Y%m%d-%H%M%S}.html")


def write_report(review: Review, path: Path, verdict: str) -> None:
    """It needs the staged files, so it is written before their scratch folder goes."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    for each in review.staged:
        if each.delivery.rows_quarantined:
            copy = path.with_name(f"{path.stem}-bad-rows-{len(review.bad_rows) + 1}.csv")
            copy.touch(mode=0o600)
            review.bad_rows[each.delivery.id] = shutil.copyfile(each.quarantine, copy)
    write_text(path, render("ingest.html", review=review, verdict=verdict))
    review.report = path

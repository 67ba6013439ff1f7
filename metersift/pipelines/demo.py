"""The demo's past: a few months of queues, each a pilot against the utility's own list."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from metersift.common.errors import UsageError
from metersift.common.months import Month
from metersift.pipelines.ingest.pipeline import ingest_files
from metersift.pipelines.job import Job, log, reading
from metersift.pipelines.queue.pipeline import publish_queue
from metersift.pipelines.results.case import gather_case, write_case
from metersift.pipelines.results.pipeline import gather_results, write_results
from metersift.pipelines.simulate import month_after, write_tables
from metersift.pipelines.train.pipeline import train_and_register
from metersift.settings import CONF, SETTINGS_FILE
from metersift.settings.sources import Upload
from metersift.simulation.playthrough import Playthrough
from metersift.store.dataset import ALL_BUCKETS
from metersift.store.deliveries import all_deliveries
from metersift.store.inbox import waiting_files
from metersift.store.queues import Manifest, folder_of
from metersift.tables import TABLES

_PAST_QUEUES = 3
_DEMO_MARK = ".demo"
_OWN_LIST, _OWN_LIST_LENGTH = "own-list.csv", 400
# The past queues are there for their outcomes, which need no routes.
_PAST_SETTINGS = {
    "pilot": {"against": _OWN_LIST},
    "field": {"crews": None, "visits_per_day": None, "depot": None},
}


def create_workspace(root: Path) -> None:
    """With the demo's settings. Refuses one that holds real data."""
    has_settings = (root / SETTINGS_FILE).exists()
    workspace = reading(root, create=True).workspace
    has_data = all_deliveries(workspace) or waiting_files(workspace)
    if has_data and not (workspace / _DEMO_MARK).exists():
        raise UsageError(
            f"{root} holds data, which the demo must not mix with simulated data.",
            "Name a new folder with --workspace.",
        )
    (workspace / _DEMO_MARK).touch()
    if not has_settings:
        (workspace / SETTINGS_FILE).write_bytes((CONF / "demo.yaml").read_bytes())


def play_past_months(job: Job, customers: int, months: int, last: Month) -> Iterator[Manifest]:
    """Yields each past queue, and leaves the last month's export in the inbox. It plays once."""
    if all_deliveries(job.workspace):
        return
    utility = Playthrough(customers, months, last, seed=0, to_play=_PAST_QUEUES)
    past = Job(job.workspace, job.settings.changed(_PAST_SETTINGS))
    export = utility.history()
    for number in range(_PAST_QUEUES):
        log.info("Playing %s.", utility.month)
        _ingest(past, export)
        if number == 0:
            train_and_register(past, job.recipe())
        utility.largest_falls(_OWN_LIST_LENGTH).to_csv(job.workspace / _OWN_LIST, index=False)
        queue = publish_queue(past, utility.month)
        export = month_after(utility, folder_of(job.workspace, queue) / "queue.csv")
        yield queue
    write_tables([export], job.workspace / "inbox")
    write_tables([{"truth": utility.utility.truth()}], job.workspace.root)


def _ingest(job: Job, export: Mapping[str, pd.DataFrame]) -> None:
    with job.workspace.staging() as folder:
        written = write_tables([export], folder)
        ingest_files(job, [Upload(folder / f"{t}.parquet", t) for t in TABLES if t in written])


def write_results_and_a_case(job: Job) -> tuple[Path, Path | None]:
    """The director's page, and the file of a large recent fraud."""
    results = write_results(job, gather_results(job, None, None, []), None) / "report.html"
    frauds = job.dataset.inspections(ALL_BUCKETS).query("outcome == 'fraud'")
    if frauds.empty:
        return results, None
    largest = frauds.nlargest(40, "inspected_on").nlargest(1, "recovered_kwh")["customer_id"].item()
    return results, write_case(job, gather_case(job, largest, None, None), None)

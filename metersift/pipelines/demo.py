"""The demo's past: a few months of queues, each a pilot against the utility's own list."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pyarrow.csv
import pyarrow.parquet as pq

from metersift.common.errors import UsageError
from metersift.common.months import Month
from metersift.pipelines.ingest.pipeline import ingest_files
from metersift.pipelines.job import Job, log
from metersift.pipelines.queue.pipeline import publish_queue
from metersift.pipelines.results.case import gather_case, write_case
from metersift.pipelines.results.pipeline import gather_results, write_results
from metersift.pipelines.train.pipeline import train_and_register
from metersift.settings.recipes import load_recipe
from metersift.settings.sources import Upload
from metersift.simulation.playthrough import Playthrough
from metersift.store.dataset import ALL_BUCKETS
from metersift.store.parts import as_arrow
from metersift.store.queues import folder_of
from metersift.tables import TABLES

PAST_QUEUES = 3
_OWN_LIST, _OWN_LIST_LENGTH = "own-list.csv", 400
# The past queues are there for their outcomes, which need no routes.
_PAST_SETTINGS = {
    "pilot": {"against": _OWN_LIST},
    "field": {"crews": None, "visits_per_day": None, "depot": None},
}


def play_past_months(job: Job, customers: int, months: int, last: Month) -> None:
    """Leaves the last month's export in the inbox, for the monthly job."""
    utility = Playthrough(customers, months, last, seed=0, to_play=PAST_QUEUES)
    past = Job(job.workspace, job.settings.changed(_PAST_SETTINGS))
    export = utility.history()
    for number in range(PAST_QUEUES):
        log.info("Playing %s.", utility.month)
        _ingest(past, export)
        if number == 0:
            train_and_register(past, load_recipe(job.settings.train.recipe, job.workspace.root))
        utility.largest_falls(_OWN_LIST_LENGTH).to_csv(job.workspace / _OWN_LIST, index=False)
        published = folder_of(job.workspace, publish_queue(past, utility.month))
        export = month_after(utility, published / "queue.csv")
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


def write_tables(
    lots: Iterable[Mapping[str, pd.DataFrame]], folder: Path, as_csv: bool = False
) -> list[str]:
    """A file for each table, to which each lot adds its rows. Gives the tables' names."""
    folder.mkdir(parents=True, exist_ok=True)
    suffix, writer = ("csv", pyarrow.csv.CSVWriter) if as_csv else ("parquet", pq.ParquetWriter)
    writers = {}
    with ExitStack() as stack:
        for number, tables in enumerate(lots, 1):
            for name, rows in tables.items():
                table = as_arrow(rows)
                if name not in writers:
                    opened = writer(folder / f"{name}.{suffix}", table.schema)
                    writers[name] = stack.enter_context(opened)
                writers[name].write_table(table)
            log.debug("Simulated district %d", number)
    return list(writers)


def month_after(playthrough: Playthrough, queue_csv: Path) -> dict[str, pd.DataFrame]:
    """The next export, with the outcomes of visiting everyone in a published queue."""
    try:
        visited = pd.read_csv(queue_csv, usecols=["customer_id"], dtype="str")["customer_id"]
        return playthrough.next_month(visited)
    except (KeyError, ValueError) as error:
        raise UsageError(
            f"{queue_csv} is not a queue of this simulated utility: {error}",
            "Give a queue.csv, with the --customers, --months, --end and --seed that it came from.",
        ) from None

"""A simulated utility's tables as files."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pyarrow.csv
import pyarrow.parquet as pq

from metersift.common.errors import UsageError
from metersift.pipelines.job import log
from metersift.simulation.playthrough import Playthrough
from metersift.store.parts import as_arrow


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

"""What a notebook calls: `metersift.open(path)` gives a `Site`."""

import os
from pathlib import Path

import pandas as pd

from metersift.common.months import Month
from metersift.migrations import read_only_view
from metersift.pipelines.export import monthly_series_in_parts
from metersift.pipelines.job import Job
from metersift.settings import load_settings
from metersift.store.queues import campaign_named, queue_as_published, revision_folder

__all__ = ["Site"]


class Site:
    """One utility's workspace. Every call reads what is there at the time, and writes nothing.

    A month is written as "2025-06", and means the bills read up to its end.

    Examples:
        >>> site = metersift.open("workspace")
        >>> site.scores("2025-06").nlargest(10, "probability")
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._root = Path(path).expanduser().resolve()
        self._job()

    def __repr__(self) -> str:
        return f"metersift.open({str(self._root)!r})"

    def _job(self) -> Job:
        workspace = read_only_view(self._root)
        # Naming a database for the ledger moves field.db there, which a reader must not set off.
        overrides = ["field.database_url=null"] if (workspace / "field.db").exists() else []
        return Job(workspace, load_settings(workspace.root, overrides), may_write=False)

    def consumption(self) -> pd.DataFrame:
        """The bills spread over months: `customer_id`, `month`, `kwh` and `days_covered`."""
        job = self._job()
        count = len(job.dataset.bucket_ranges(job.settings.compute.partition_rows))
        parts = monthly_series_in_parts(job.dataset, count)
        return pd.concat(parts).sort_values(["customer_id", "month"], ignore_index=True)

    def features(self, month: str, model_version: int | None = None) -> pd.DataFrame:
        """`customer_id`, then the columns that the champion takes, for all whom it can score."""
        from metersift.pipelines.queue.preview import model_inputs

        return model_inputs(self._job(), Month.parse(month), model_version)

    def scores(self, month: str, model_version: int | None = None) -> pd.DataFrame:
        """Every customer's score from today's data, as in scores.parquet. Nothing is published."""
        from metersift.pipelines.queue.preview import scores

        return scores(self._job(), Month.parse(month), model_version)

    def queue(self, month: str, campaign: str | None = None) -> pd.DataFrame:
        """The queue as published, with the columns of queue.csv."""
        job = self._job()
        campaign = campaign and campaign_named(job.workspace, campaign)
        folder = revision_folder(job.workspace, Month.parse(month), None, campaign)
        return queue_as_published(folder)

"""What a notebook calls: `metersift.open(path)` gives a `Site`."""

import os
from pathlib import Path

import pandas as pd

from metersift.common.months import Month
from metersift.pipelines.job import Job, reading
from metersift.store.queues import queue_as_published, revision_folder

__all__ = ["Site"]


class Site:
    """One utility's workspace. Every call reads what is there at the time, and changes nothing.

    A month is written as "2025-06", and means the bills read up to its end.

    Examples:
        >>> site = metersift.open("workspace")
        >>> site.scores("2025-06").nlargest(10, "probability")
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._root = reading(Path(path).expanduser()).workspace.root

    def __repr__(self) -> str:
        return f"metersift.open({str(self._root)!r})"

    @property
    def _job(self) -> Job:
        return reading(self._root)

    def consumption(self) -> pd.DataFrame:
        """The bills spread over months: `customer_id`, `month`, `kwh` and `days_covered`."""
        from metersift.pipelines.export import monthly_series_in_parts

        dataset, rows = self._job.dataset, self._job.settings.compute.partition_rows
        parts = monthly_series_in_parts(dataset, len(dataset.bucket_ranges(rows)))
        return pd.concat(parts).sort_values(["customer_id", "month"], ignore_index=True)

    def features(self, month: str, model_version: int | None = None) -> pd.DataFrame:
        """`customer_id`, then the columns that the champion takes, for all whom it can score."""
        from metersift.pipelines.queue.unpublished import model_inputs

        return model_inputs(self._job, Month.parse(month), model_version)

    def scores(self, month: str, model_version: int | None = None) -> pd.DataFrame:
        """Every customer's score from today's data, as in scores.parquet. Nothing is published."""
        from metersift.pipelines.queue.unpublished import scores

        return scores(self._job, Month.parse(month), model_version)

    def queue(self, month: str, campaign: str | None = None) -> pd.DataFrame:
        """The queue as published, with the columns of queue.csv."""
        folder = revision_folder(self._job.workspace, Month.parse(month), None, campaign)
        return queue_as_published(folder)

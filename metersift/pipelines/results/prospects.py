"""What the latest queue expects of further visits, read from the scores that it stored."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from metersift.common.arrays import first_day_of, texts
from metersift.common.months import Month
from metersift.features.customers import CustomerRecords
from metersift.pipelines.job import Job
from metersift.results.budget import PROMISES, Prospects, deepest_visit, worth_a_meter
from metersift.settings.sections import QueueSettings
from metersift.store import queues
from metersift.store.parts import bucket_ranges, buckets_of, naming_damage

# A supply meter that has sent nothing for this long is as good as none.
_SILENT_MONTHS = 12


def prospects_by(job: Job, last: Month) -> Prospects | None:
    """Of the latest monthly queue up to that month. None without one that made promises."""
    months = [month for month in queues.published_months(job.workspace) if month <= last]
    if not months:
        return None
    month, folder = months[-1], queues.queue_folder(job.workspace, months[-1])
    queue = job.settings.changed({"queue": queues.manifest_in(folder).settings["queue"]}).queue
    best, totals, by_transformer = pd.DataFrame(), [], []
    for rows in _candidates(folder / queues.SCORES, job.settings.compute.partition_rows):
        best = _best_first(pd.concat([best, rows]), queue).head(deepest_visit(queue.capacity))
        totals.append(rows[["customers", *PROMISES]].sum())
        left = rows[~rows["selected_as"].isin(queues.VISITS)]
        transformer = _transformers(job, rows["customer_id"], month)
        by_transformer.append(left[["customers", *PROMISES]].groupby(transformer).sum())
    if best.empty:
        return None
    total, price = pd.DataFrame(totals).sum(), job.settings.queue.price_per_kwh
    return Prospects(
        month,
        queue.capacity,
        queue.random_share,
        best[PROMISES],
        total[PROMISES] / total["customers"],
        worth_a_meter(pd.concat(by_transformer), _metered_assets(job, month), price),
    )


def _candidates(scores: Path, rows_at_once: int) -> Iterator[pd.DataFrame]:
    """Those who could be visited and have a probability, some at a time."""
    columns = ["customer_id", "excluded_because", "selected_as", *PROMISES]
    with naming_damage(scores), pq.ParquetFile(scores) as file:
        for batch in file.iter_batches(rows_at_once, columns=columns):
            rows = batch.to_pandas().dropna(subset=PROMISES).query("excluded_because.isna()")
            if len(rows):
                yield rows.assign(customers=1)


def _best_first(rows: pd.DataFrame, queue: QueueSettings) -> pd.DataFrame:
    merit = "expected_kwh" if queue.rank_by == "value" else "probability"
    rows = rows.assign(is_likely=rows["probability"] >= queue.min_probability)
    return rows.sort_values(["is_likely", merit, "customer_id"], ascending=[False, False, True])


def _transformers(job: Job, ids: pd.Series, month: Month) -> pd.Series:
    buckets = buckets_of(pd.Index(ids))
    records = CustomerRecords(job.dataset.customers(range(buckets.min(), buckets.max() + 1)))
    at_the_end = records.at(ids, first_day_of(np.full(len(ids), month + 1)))
    return texts(at_the_end, "transformer").rename("transformer")


def _metered_assets(job: Job, month: Month) -> set[str]:
    since = pd.Timestamp(month.shifted(1 - _SILENT_MONTHS).first_day)
    parts = math.ceil(job.dataset.row_count("supply") / job.settings.compute.partition_rows)
    metered: set[str] = set()
    for buckets in bucket_ranges(parts):
        reads = job.dataset.rows("supply", buckets, ["asset_id", "period_end"])
        metered.update(reads.loc[reads["period_end"] > since, "asset_id"].unique())
    return metered

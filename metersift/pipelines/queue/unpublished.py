"""A month's inputs and scores as frames, for an analyst. Nothing in the workspace changes."""

import tempfile
from pathlib import Path

import pandas as pd

from metersift.common.months import Month
from metersift.pipelines.job import Job
from metersift.pipelines.partitions import unbilled_partition_of
from metersift.pipelines.queue import ranking, scoring
from metersift.pipelines.queue.inputs import gather_inputs


def model_inputs(job: Job, month: Month, model_version: int | None) -> pd.DataFrame:
    inputs = gather_inputs(job, month, model_version)
    model = scoring.load_model(job, inputs.model_version)
    parts = []
    with tempfile.TemporaryDirectory() as scratch:
        scorer, population, _ = scoring.scorer_for(job, inputs, model, Path(scratch))
        for buckets in population.partitions:
            partition = unbilled_partition_of(population.dataset, buckets)
            scored = scorer.score(partition, population.billed(buckets))
            with_ids = scored.rows[["customer_id"]].join(scored.inputs)
            parts.append(with_ids[scored.rows["score"].notna()])
    return pd.concat(parts).sort_values("customer_id", ignore_index=True)


def scores(job: Job, month: Month, model_version: int | None) -> pd.DataFrame:
    inputs = gather_inputs(job, month, model_version)
    model = scoring.load_model(job, inputs.model_version)
    with tempfile.TemporaryDirectory() as scratch:
        scored = scoring.score_customers(job, inputs, model, Path(scratch))
        parts = [
            rows[ranking.SCORE_COLUMNS + ranking.area_columns(scored)]
            for rows in ranking.valued_rows(scored)
        ]
    return pd.concat(parts).sort_values("customer_id", ignore_index=True)

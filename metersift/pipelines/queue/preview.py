"""The first steps of a queue, for an analyst: inputs and scores as frames. Nothing is stored."""

import tempfile
from pathlib import Path

import pandas as pd

from metersift.common.months import Month
from metersift.pipelines.job import Job
from metersift.pipelines.queue import ranking, scoring
from metersift.pipelines.queue.inputs import gather_inputs


def model_inputs(job: Job, month: Month, model_version: int | None) -> pd.DataFrame:
    inputs, parts = gather_inputs(job, month, model_version), []
    with tempfile.TemporaryDirectory() as scratch:
        scorer, population, _ = scoring.scorer_for(job, inputs, Path(scratch))
        for buckets in population.partitions:
            scored = scorer.score(population.tables(buckets), population.billed(buckets))
            with_ids = scored.rows[["customer_id"]].join(scorer.model.conform(scored.inputs))
            parts.append(with_ids[scored.rows["score"].notna()])
    return pd.concat(parts).sort_values("customer_id", ignore_index=True)


def scores(job: Job, month: Month, model_version: int | None) -> pd.DataFrame:
    inputs = gather_inputs(job, month, model_version)
    with tempfile.TemporaryDirectory() as scratch:
        scored = scoring.score_customers(job, inputs, Path(scratch))
        columns = ranking.SCORE_COLUMNS + ranking.area_columns(scored)
        rows = pd.concat(each[columns] for each in ranking.valued_rows(scored))
    return rows.sort_values("customer_id", ignore_index=True)

"""Scoring a queue's customers partition by partition, into scores.parquet."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from metersift.common.errors import MetersiftError
from metersift.common.parallel import Mapper
from metersift.dispatch.scoring import SCORE_COLUMNS, Candidates, Scorer
from metersift.features.gaps import has_gaps
from metersift.features.inputs import why_unscorable
from metersift.modelling.day_one import SAMPLE_CUSTOMERS, day_one_model
from metersift.modelling.model import TheftModel
from metersift.stages.job import Job
from metersift.stages.population import Population, input_spec, partition_of
from metersift.stages.queue_inputs import QueueInputs
from metersift.store.dataset import Dataset

_RARE_GAPS = 0.05


@dataclass(frozen=True)
class Scored:
    scorer: Scorer
    candidates: Candidates
    parts: Path


def load_model(job: Job, version: int | None) -> TheftModel | None:
    return None if version is None else job.registry.load(job.registry.version(version))


def score_customers(
    job: Job, queue_inputs: QueueInputs, model: TheftModel | None, scratch: Path
) -> Scored:
    scorer, population = scorer_for(queue_inputs, model, job.run)
    (parts := scratch / "parts").mkdir()
    return Scored(scorer, score_partitions(scorer, population, parts, job.run), parts)


def scorer_for(
    queue_inputs: QueueInputs, model: TheftModel | None, run: Mapper
) -> tuple[Scorer, Population]:
    """Without a model, one is made from a sample of the customers themselves."""
    settings, cutoff = queue_inputs.settings, queue_inputs.month + 1
    spec = model.spec if model else input_spec(queue_inputs.dataset, settings)
    population = Population.surveyed(
        queue_inputs.dataset, spec, range(cutoff, cutoff + 1), settings, run
    )
    if model is None:
        model = day_one_model(_scorable_sample(queue_inputs, population), spec)
    elif model.gap_share < _RARE_GAPS and not model.ignores_gaps:
        # What a rare gap meant in training, it cannot mean where gaps are everywhere.
        share = has_gaps(_scorable_sample(queue_inputs, population, model)).mean()
        model = replace(model, ignores_gaps=bool(share > 3 * model.gap_share + 0.02))
    scorer = Scorer(
        model,
        population.context,
        queue_inputs.month,
        settings,
        queue_inputs.held_back,
        population.needs_location,
    )
    return scorer, population


def _scorable_sample(
    queue_inputs: QueueInputs, population: Population, model: TheftModel | None = None
) -> pd.DataFrame:
    features, sample = (
        queue_inputs.settings.features,
        population.sample(queue_inputs.month, SAMPLE_CUSTOMERS),
    )
    sample = model.conform(sample) if model else sample
    sample = sample[why_unscorable(sample, features.fewest_months, features.stalest_months).isna()]
    if sample.empty and model is None:
        raise MetersiftError(
            f"No customer has {features.fewest_months} months of recent readings "
            f"by {queue_inputs.month}.",
            "Ingest more history.",
        )
    return sample


def score_partitions(
    scorer: Scorer, population: Population, folder: Path, run: Mapper
) -> Candidates:
    work = partial(_score_partition, scorer, population.dataset, folder)
    of_partitions = run("score", work, population.partitions)
    return reduce(lambda total, each: total.add(each, scorer.settings.queue), of_partitions)


def _score_partition(scorer: Scorer, dataset: Dataset, folder: Path, buckets: range) -> Candidates:
    rows, inputs = scorer.score(partition_of(dataset, buckets))
    rows[SCORE_COLUMNS].to_parquet(folder / f"{buckets.start:04d}.parquet", index=False)
    return scorer.candidates(rows, inputs)


def write_scores(parts: Path, entries: pd.DataFrame, path: Path) -> None:
    """Join the partitions' files, one at a time, marking who was selected and how."""
    selected = entries[["customer_id", "rank", "selected_as"]].astype({"rank": "Int64"})
    selected = selected.assign(rank=selected["rank"].mask(selected["selected_as"] == "desk_review"))
    tables = (
        pa.Table.from_pandas(
            pd.read_parquet(part).merge(selected, "left", "customer_id"), preserve_index=False
        )
        for part in sorted(parts.iterdir())
    )
    first = next(tables)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)

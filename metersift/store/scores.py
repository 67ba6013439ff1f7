"""Scoring a brief's customers partition by partition, into scores.parquet."""

from functools import partial, reduce
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from metersift.dispatch.scoring import SCORE_COLUMNS, Digest, Scorer
from metersift.errors import MetersiftError
from metersift.features.inputs import why_unscorable
from metersift.modelling.day_one import SAMPLE_CUSTOMERS, day_one_model
from metersift.modelling.model import TheftModel
from metersift.parallel import Mapper
from metersift.store.brief import Brief
from metersift.store.dataset import Dataset
from metersift.store.panel import Panel, input_spec


def scorer_for(brief: Brief, model: TheftModel | None, run: Mapper) -> tuple[Scorer, Panel]:
    """Without a model, one is made from a sample of the customers themselves."""
    settings, cutoff = brief.settings, brief.month + 1
    spec = model.spec if model else input_spec(brief.dataset, settings)
    panel = Panel.surveyed(brief.dataset, spec, range(cutoff, cutoff + 1), settings, run)
    if model is None:
        sample = panel.sample(brief.month, SAMPLE_CUSTOMERS)
        features = settings.features
        sample = sample[
            why_unscorable(sample, features.fewest_months, features.stalest_months).isna()
        ]
        if sample.empty:
            raise MetersiftError(
                f"No customer has {features.fewest_months} months of recent readings by {brief.month}.",
                "Ingest more history.",
            )
        model = day_one_model(sample, spec)
    scorer = Scorer(
        model, panel.context, brief.month, settings, brief.held_back, panel.needs_location
    )
    return scorer, panel


def score_partitions(scorer: Scorer, panel: Panel, folder: Path, run: Mapper) -> Digest:
    work = partial(_score_partition, scorer, panel.dataset, folder)
    digests = run("score", work, panel.partitions)
    return reduce(lambda total, each: total.add(each, scorer.settings.queue), digests)


def _score_partition(scorer: Scorer, dataset: Dataset, folder: Path, buckets: range) -> Digest:
    rows, inputs = scorer.score(dataset.partition(buckets))
    rows[SCORE_COLUMNS].to_parquet(folder / f"{buckets.start:04d}.parquet", index=False)
    return scorer.digest(rows, inputs)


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

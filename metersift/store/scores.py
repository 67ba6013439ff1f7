"""Scoring a brief's customers partition by partition, into scores.parquet."""

from dataclasses import replace
from functools import partial, reduce
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from metersift.dispatch.scoring import SCORE_COLUMNS, Digest, Scorer
from metersift.errors import MetersiftError
from metersift.features.gaps import has_gaps
from metersift.features.inputs import why_unscorable
from metersift.modelling.day_one import SAMPLE_CUSTOMERS, day_one_model
from metersift.modelling.model import TheftModel
from metersift.parallel import Mapper
from metersift.store.brief import Brief
from metersift.store.dataset import Dataset
from metersift.store.panel import Panel, input_spec

_RARE_GAPS = 0.05


def scorer_for(brief: Brief, model: TheftModel | None, run: Mapper) -> tuple[Scorer, Panel]:
    """Without a model, one is made from a sample of the customers themselves."""
    settings, cutoff = brief.settings, brief.month + 1
    spec = model.spec if model else input_spec(brief.dataset, settings)
    panel = Panel.surveyed(brief.dataset, spec, range(cutoff, cutoff + 1), settings, run)
    if model is None:
        model = day_one_model(_scorable_sample(brief, panel), spec)
    elif model.gap_share < _RARE_GAPS and not model.ignores_gaps:
        # What a rare gap meant in training, it cannot mean where gaps are everywhere.
        share = has_gaps(_scorable_sample(brief, panel, model)).mean()
        model = replace(model, ignores_gaps=bool(share > 3 * model.gap_share + 0.02))
    scorer = Scorer(
        model, panel.context, brief.month, settings, brief.held_back, panel.needs_location
    )
    return scorer, panel


def _scorable_sample(brief: Brief, panel: Panel, model: TheftModel | None = None) -> pd.DataFrame:
    features, sample = brief.settings.features, panel.sample(brief.month, SAMPLE_CUSTOMERS)
    sample = model.conform(sample) if model else sample
    sample = sample[why_unscorable(sample, features.fewest_months, features.stalest_months).isna()]
    if sample.empty and model is None:
        raise MetersiftError(
            f"No customer has {features.fewest_months} months of recent readings by {brief.month}.",
            "Ingest more history.",
        )
    return sample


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

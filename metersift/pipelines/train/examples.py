"""Labelled examples from the stored deliveries."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from metersift.common.arrays import days_of, month_of
from metersift.common.errors import TooFewLabelsError
from metersift.common.months import Month
from metersift.common.parallel import Mapper
from metersift.evaluation.examples import Examples, concatenated, examples_of
from metersift.features.inputs import Context, ContextShare, InputSpec, context_of, context_share
from metersift.features.inspections import labelled
from metersift.pipelines.job import Job, log
from metersift.pipelines.partitions import input_spec, past_partition_of, within_reach
from metersift.settings import Settings
from metersift.store.dataset import Dataset
from metersift.store.parts import buckets_of


def build_examples(job: Job, until: Month | None, functions: Sequence[str] = ()) -> Examples:
    """An example for each outcome up to `until`, with the inputs of a recipe's own `functions`."""
    spec = input_spec(job.dataset, job.settings, functions, job.workspace / "recipes")
    examples = load_examples(job.dataset, spec, until, job.settings, job.run)
    log.info(f"{len(examples):,} labelled inspections, {examples.is_fraud.sum():,} of them fraud.")
    return examples


def labelled_visits(dataset: Dataset, until: Month | None, settings: Settings) -> pd.DataFrame:
    """The latest `train.max_examples` outcomes, gathered without holding all the others."""
    latest = pd.DataFrame()
    for visits in map(labelled, dataset.inspections_in_parts(settings.compute.partition_rows)):
        is_wanted = month_of(days_of(visits["inspected_on"])) <= (until or np.inf)
        latest = pd.concat([latest, visits[is_wanted]]).sort_values(["inspected_on", "customer_id"])
        latest = latest.tail(settings.train.max_examples)
    return latest


def load_examples(
    dataset: Dataset, spec: InputSpec, until: Month | None, settings: Settings, run: Mapper
) -> Examples:
    visits = labelled_visits(dataset, until, settings)
    if visits.empty or not dataset.has("readings"):
        raise TooFewLabelsError(
            "There are no inspection outcomes with readings to learn from"
            + (f" up to {until}." if until else "."),
            "Ingest both. Until then, 'metersift score' gives an uncalibrated queue.",
        )
    first, last = (Month.of(day) for day in visits["inspected_on"].iloc[[0, -1]])
    cutoffs = range(first, last + 1)
    dataset, months = within_reach(dataset, spec, cutoffs), spec.months(first, last)
    partitions = dataset.bucket_ranges(settings.compute.partition_rows)
    shares = run("sum up peers", partial(_context_share, dataset, spec, months), partitions)
    context = context_of(shares, months)

    bucket = buckets_of(pd.Index(visits["customer_id"]))
    lots = [(each, visits[(bucket >= each.start) & (bucket < each.stop)]) for each in partitions]
    work = partial(_examples, dataset, spec, context)
    return concatenated(list(run("build examples", work, [lot for lot in lots if len(lot[1])])))


def _context_share(
    dataset: Dataset, spec: InputSpec, months: range, buckets: range
) -> ContextShare:
    return context_share(past_partition_of(dataset, buckets).without(spec.exclude), months)


def _examples(
    dataset: Dataset, spec: InputSpec, context: Context, lot: tuple[range, pd.DataFrame]
) -> Examples:
    buckets, visits = lot
    partition = past_partition_of(dataset.of_customers(visits["customer_id"]), buckets)
    return examples_of(partition, context, visits, spec)

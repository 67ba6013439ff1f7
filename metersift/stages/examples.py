"""Labelled examples from the stored deliveries."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from metersift.common.arrays import days_of, month_of
from metersift.common.errors import TooFewLabelsError
from metersift.common.months import Month
from metersift.common.parallel import Mapper
from metersift.evaluation.examples import Examples, examples_of, joined, labelled
from metersift.features.inputs import InputSpec
from metersift.settings import Settings
from metersift.stages.job import Job, log
from metersift.stages.population import Population, input_spec, partition_of
from metersift.store.dataset import Dataset
from metersift.store.parts import buckets_of


def build_examples(job: Job, until: Month | None) -> Examples:
    dataset = job.dataset
    examples = load_examples(
        dataset, input_spec(dataset, job.settings), until, job.settings, job.run
    )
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
    population = Population.surveyed(dataset, spec, range(first, last + 1), settings, run)
    bucket = buckets_of(pd.Index(visits["customer_id"]))
    shares = [
        (each, visits[(bucket >= each.start) & (bucket < each.stop)])
        for each in population.partitions
    ]
    work = partial(_examples, replace(population, partitions=[]))
    return joined(list(run("build examples", work, [share for share in shares if len(share[1])])))


def _examples(population: Population, share: tuple[range, pd.DataFrame]) -> Examples:
    buckets, visits = share
    return examples_of(
        partition_of(population.dataset, buckets), population.context, visits, population.spec
    )

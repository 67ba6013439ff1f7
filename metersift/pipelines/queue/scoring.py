"""Scoring's second pass: every customer's score, a partition at a time, into scratch files."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path

import pandas as pd

from metersift.balance.areas import AreaMap, Balance
from metersift.balance.sharing import share_out, suspects_of
from metersift.common.errors import MetersiftError
from metersift.evaluation.drift import Profile, add_profiles, profile_of
from metersift.features import columns
from metersift.features.inputs import why_unscorable
from metersift.features.series import are_gaps_unfamiliar
from metersift.features.signals import kinds_among
from metersift.modelling.day_one import SAMPLE_CUSTOMERS, day_one_model
from metersift.modelling.model import TheftModel
from metersift.pipelines.job import Job
from metersift.pipelines.partitions import input_spec
from metersift.pipelines.queue.bills import bill_source
from metersift.pipelines.queue.campaign import membership_of
from metersift.pipelines.queue.inputs import QueueInputs
from metersift.pipelines.queue.population import Population, read_population
from metersift.ranking.scoring import Scorer, with_balance


@dataclass(frozen=True)
class Scored:
    """Every customer's row is in a scratch file; `profile` sums up their inputs, for drift.

    With a balance, `shares` holds each partition's part in their areas' losses.
    """

    scorer: Scorer
    population: Population
    profile: Profile
    balance: Balance | None
    shares: list[pd.DataFrame]

    def rows(self) -> Iterator[pd.DataFrame]:
        """A partition at a time."""
        for number, buckets in enumerate(self.population.partitions):
            rows = pd.read_feather(_rows_file(self.population, buckets), use_threads=False)
            if self.balance:
                rows = with_balance(rows, self.shares[number], self.scorer.model)
            yield rows


def score_customers(job: Job, inputs: QueueInputs, scratch: Path) -> Scored:
    scorer, population, balance = scorer_for(job, inputs, scratch)
    work = partial(_score_partition, scorer, population, balance.area_map if balance else None)
    profiles, claims = zip(*job.run("score", work, population.partitions), strict=True)
    shares = share_out(balance, claims, job.run) if balance else []
    return Scored(scorer, population, reduce(add_profiles, profiles), balance, shares)


def scorer_for(
    job: Job, inputs: QueueInputs, scratch: Path
) -> tuple[Scorer, Population, Balance | None]:
    """Reads the bills. Without a model, one is made from a sample of the customers themselves."""
    settings, campaign = inputs.settings, inputs.campaign
    membership = campaign and membership_of(campaign, inputs.dataset, inputs.month)
    model = job.io_step(job.load_model, inputs.model_version)
    spec = model.spec if model else input_spec(inputs.dataset, settings)
    bills = bill_source(job, inputs.dataset, spec, inputs.month)
    population, balance = read_population(bills, spec, inputs.month, settings, job.run, scratch)
    if model is None:
        model = _day_one_model(inputs, population)
    elif not model.ignores_gaps:
        sample = _scorable(model.conform(population.sample(SAMPLE_CUSTOMERS)), inputs)
        model = replace(model, ignores_gaps=are_gaps_unfamiliar(model.gap_share, sample))
    scorer = Scorer(
        model,
        replace(population.context, event_kinds=kinds_among(model.typical)),
        inputs.month,
        settings,
        inputs.exclusions,
        population.needs_location,
        membership,
        inputs.pilot_list,
    )
    return scorer, population, balance


def _day_one_model(inputs: QueueInputs, population: Population) -> TheftModel:
    sample = _scorable(population.sample(SAMPLE_CUSTOMERS), inputs)
    if sample.empty:
        raise MetersiftError(
            f"No customer has {inputs.settings.features.fewest_months} months of recent readings "
            f"by {inputs.month}.",
            "Ingest more history.",
        )
    return day_one_model(sample, population.spec)


def _scorable(sample: pd.DataFrame, inputs: QueueInputs) -> pd.DataFrame:
    features = inputs.settings.features
    return sample[why_unscorable(sample, features.fewest_months, features.stalest_months).isna()]


def _score_partition(
    scorer: Scorer, population: Population, area_map: AreaMap | None, buckets: range
) -> tuple[Profile, pd.DataFrame | None]:
    """Writes the rows, and gives their profile and their claims on the network's losses."""
    partition = population.tables(buckets)
    scored = scorer.score(partition, population.billed(buckets))
    scored.rows.to_feather(_rows_file(population, buckets))

    is_scored = scored.rows["score"].notna()
    rows, inputs = scored.rows[is_scored], scored.inputs[is_scored]
    probability, score = rows["probability"].to_numpy(), rows["score"].to_numpy()
    is_member = rows["is_member"].to_numpy()
    profile = profile_of(inputs[is_member], probability[is_member])
    if area_map is None:
        return profile, None
    ids, use = rows["customer_id"], columns.series(inputs)
    return profile, suspects_of(area_map, partition.records, ids, use, probability, score)


def _rows_file(population: Population, buckets: range) -> Path:
    return population.scratch / f"scored-{buckets.start:04d}.arrow"

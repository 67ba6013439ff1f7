"""Scoring's second pass: every customer's score, a partition at a time, into scratch files."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path

import numpy as np
import pandas as pd

from metersift.balance.areas import AreaMap, Balance
from metersift.balance.sharing import areas_of, share_out, suspects_of
from metersift.common.errors import MetersiftError
from metersift.evaluation.drift import Profile, add_profiles, profile_of
from metersift.features import columns
from metersift.features.customers import CustomerRecords
from metersift.features.inputs import why_unscorable
from metersift.features.series import are_gaps_unfamiliar
from metersift.features.signals import kinds_among
from metersift.fieldwork.rechecks import with_second_looks
from metersift.modelling.day_one import day_one_model
from metersift.modelling.practice.copies import AreaLosses
from metersift.pipelines.job import Job
from metersift.pipelines.partitions import input_spec
from metersift.pipelines.queue.bills import bill_source
from metersift.pipelines.queue.campaign import membership_of
from metersift.pipelines.queue.inputs import QueueInputs
from metersift.pipelines.queue.population import Population, read_population
from metersift.ranking.estimates import estimator_of
from metersift.ranking.scoring import Scorer, with_balance
from metersift.store.dataset import ALL_BUCKETS

# Practice theft needs this many to learn the many ways in which honest use moves.
_SAMPLE_CUSTOMERS = 12_000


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
                rows = with_balance(rows, self.shares[number])
            yield with_second_looks(self.scorer.estimator.concluded(rows))


@dataclass(frozen=True)
class _Areas:
    """What a worker needs of the balance."""

    area_map: AreaMap
    by_area: AreaLosses

    @classmethod
    def of(cls, balance: Balance) -> "_Areas":
        unexplained = balance.unexplained
        days = balance.network.month_days[-unexplained.kwh.shape[1] :]
        # The extra last area is `NOWHERE`.
        daily = (
            np.vstack([kwh / days, np.full(len(days), np.nan)]).T
            for kwh in (unexplained.kwh, unexplained.load, unexplained.noise, unexplained.bias)
        )
        return cls(balance.area_map, AreaLosses(*daily))

    def losses(self, records: CustomerRecords, ids: pd.Series) -> AreaLosses:
        return self.by_area[areas_of(self.area_map, records, ids)]


def score_customers(job: Job, inputs: QueueInputs, scratch: Path) -> Scored:
    scorer, population, balance = scorer_for(job, inputs, scratch)
    areas = _Areas.of(balance) if balance else None
    work = partial(_score_partition, scorer, population, areas)
    profiles, claims = zip(*job.run("score", work, population.partitions), strict=True)
    shares = share_out(balance, claims, job.run) if balance else []
    return Scored(scorer, population, reduce(add_profiles, profiles), balance, shares)


def scorer_for(
    job: Job, inputs: QueueInputs, scratch: Path
) -> tuple[Scorer, Population, Balance | None]:
    """Reads the bills. Without a model, one is made from a sample of the customers themselves."""
    settings, campaign = inputs.settings, inputs.campaign
    membership = membership_of(campaign, inputs.dataset, inputs.month) if campaign else None
    model = job.io_step(job.load_model, inputs.model_version)
    spec = model.spec if model else input_spec(inputs.dataset, settings)
    bills = bill_source(job, inputs.dataset, spec, inputs.month)
    population, balance = read_population(
        bills, spec, inputs.month, settings, job.run, scratch, inputs.patrols
    )
    sample = _scorable(population.sample(_SAMPLE_CUSTOMERS), inputs)
    ids = sample.pop("customer_id")
    model = model or day_one_model(sample, spec)
    sample = model.with_older_months(sample)
    if are_gaps_unfamiliar(model.gap_share, model.conform(sample)):
        model = replace(model, ignores_gaps=True)
    losses = None
    if balance:
        records = CustomerRecords(inputs.dataset.of_customers(ids).customers(ALL_BUCKETS))
        losses = _Areas.of(balance).losses(records, ids)
    scorer = Scorer(
        estimator_of(model, sample.set_axis(ids), losses, inputs.track_record),
        replace(population.context, event_kinds=kinds_among(model.typical)),
        inputs.month,
        settings,
        inputs.exclusions,
        population.needs_location,
        membership,
        inputs.pilot_list,
    )
    return scorer, population, balance


def _scorable(sample: pd.DataFrame, inputs: QueueInputs) -> pd.DataFrame:
    features = inputs.settings.features
    sample = sample[why_unscorable(sample, features.fewest_months, features.stalest_months).isna()]
    if sample.empty:
        raise MetersiftError(
            f"No customer has {features.fewest_months} months of recent readings "
            f"by {inputs.month}.",
            "Ingest more history.",
        )
    return sample


def _score_partition(
    scorer: Scorer, population: Population, areas: _Areas | None, buckets: range
) -> tuple[Profile, pd.DataFrame | None]:
    """Writes the rows, and gives their profile and their claims on the network's losses."""
    partition = population.tables(buckets)
    scored = scorer.score(partition, population.billed(buckets))
    inputs = scored.inputs[scored.rows["score"].notna()]
    ids = scored.rows.loc[inputs.index, "customer_id"]
    losses = areas.losses(partition.records, ids) if areas else None
    rows = scorer.estimator.with_opinions(scored.rows, inputs, losses)
    rows.to_feather(_rows_file(population, buckets))

    rows = rows.loc[inputs.index]
    is_member = rows["is_member"].to_numpy()
    members = scorer.model.conform(inputs[is_member])
    profile = profile_of(members, rows["probability"].to_numpy()[is_member])
    if areas is None:
        return profile, None
    prior, use = scorer.estimator.chance_before_the_balance(rows), columns.series(inputs)
    return profile, suspects_of(areas.area_map, partition.records, ids, use, prior)


def _rows_file(population: Population, buckets: range) -> Path:
    return population.scratch / f"scored-{buckets.start:04d}.arrow"

"""A pilot's list, how many visits the pilot needs, and its verdict."""

from dataclasses import replace
from itertools import dropwhile, takewhile
from pathlib import Path

import pandas as pd

from metersift.common.months import Month
from metersift.features.inspections import labelled
from metersift.ledger import frames
from metersift.pipelines.field.visits import visits_made
from metersift.pipelines.job import Job
from metersift.results.pilot import Verdict, size_in_words, verdict_in_words, verdict_of
from metersift.settings import Settings
from metersift.settings.sources import source_for
from metersift.sources.own_list import read_own_list

_FEWEST_PAST_FRAUDS = 5


def own_list_in(path: Path, settings: Settings) -> pd.DataFrame:
    return read_own_list(path, source_for(path, settings.sources), settings.limits)


def pilot_list(job: Job) -> pd.DataFrame | None:
    """The list that `pilot.against` names, relative to the workspace."""
    against = job.settings.pilot.against
    return own_list_in(job.workspace / against, job.settings) if against else None


def pilot_size(job: Job, visits_a_month: int) -> str:
    """A sentence on how many visits a pilot needs."""
    pilot, language = job.settings.pilot, job.language
    hit_rate = pilot.hit_rate or _past_hit_rate(job)
    if hit_rate is None:
        return language.say(
            "There are too few past outcomes to size a pilot. Set pilot.hit_rate to the share of "
            "your list's visits that find fraud."
        )
    return size_in_words(hit_rate, pilot.lift, visits_a_month, language)


def _past_hit_rate(job: Job) -> float | None:
    frauds = visits = 0
    for inspections in job.dataset.inspections_in_parts(job.settings.compute.partition_rows):
        reached = labelled(inspections)
        frauds += int((reached["outcome"] == "fraud").sum())
        visits += len(reached)
    return frauds / visits if _FEWEST_PAST_FRAUDS <= frauds < visits else None


def pilot_months(orders: pd.DataFrame) -> list[Month]:
    """The latest pilot's queue months. A month whose queues had no pilot ends one."""
    queued = _queued(orders)
    piloted = set(queued.loc[queued["pilot_arm"].notna(), "month"])
    newest_first = sorted(map(Month, queued["month"].unique()), reverse=True)
    since_it_ended = dropwhile(lambda month: month not in piloted, newest_first)
    return sorted(takewhile(piloted.__contains__, since_it_ended))


def _queued(orders: pd.DataFrame) -> pd.DataFrame:
    return orders[orders["revision"].notna() & (orders["state"] != "cancelled")]


def pilot_verdict(
    job: Job, orders: pd.DataFrame, visits: pd.DataFrame, months: list[Month]
) -> Verdict:
    """Of these queue months, from every order and the `visits_made` that are to count."""
    is_in_pilot = visits["queue"].isin(months) & visits["pilot_arm"].notna()
    counted = visits[is_in_pilot & visits["is_answer"] & visits["is_reached"]]
    ordered = orders[orders["month"].isin(months) & orders["pilot_arm"].notna()]
    later = _queued(orders[orders["month"] > months[-1]])
    is_over = bool((later.groupby("month")["pilot_arm"].count() == 0).any())
    verdict = verdict_of(ordered, counted, job.settings.pilot.lift)
    return replace(verdict, queues=tuple(months), is_over=is_over)


def pilot_in_words(job: Job) -> list[str]:
    """The latest pilot's verdict; until its outcomes say anything, the size that one needs."""
    sentences, language, orders = [], job.language, frames.orders(job.ledger)
    if months := pilot_months(orders):
        verdict = pilot_verdict(job, orders, visits_made(job), months)
        sentences.append(verdict_in_words(verdict, language))
        if verdict.winner != "undecided" or verdict.more_visits or verdict.is_over:
            return sentences
    queue = job.settings.queue
    visits_a_month = max(round(queue.capacity * (1 - queue.random_share)), 1)
    return [*sentences, pilot_size(job, visits_a_month)]

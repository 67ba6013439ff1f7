"""A pilot's list, and how many visits the pilot needs."""

from pathlib import Path

import pandas as pd

from metersift.evaluation.examples import labelled
from metersift.language import Language
from metersift.results.trial import size_in_words
from metersift.settings import Settings
from metersift.settings.sources import source_for
from metersift.sources.own_list import read_own_list
from metersift.stages.job import Job

_FEWEST_PAST_FRAUDS = 5


def own_list_in(path: Path, settings: Settings) -> pd.DataFrame:
    return read_own_list(path, source_for(path, settings.sources), settings.limits)


def pilot_list(job: Job) -> pd.DataFrame | None:
    """The list that `pilot.against` names, relative to the workspace."""
    against = job.settings.pilot.against
    return own_list_in(job.workspace / against, job.settings) if against else None


def pilot_size(job: Job, visits_a_month: int) -> str:
    """A sentence on how many visits a pilot needs."""
    pilot, language = job.settings.pilot, Language(job.settings.readers_language)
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

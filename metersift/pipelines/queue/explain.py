"""One customer's place in a published queue, in words."""

import tempfile
from pathlib import Path

import pandas as pd

from metersift.common.errors import UsageError
from metersift.common.months import Month
from metersift.fieldwork.eligibility import EXCLUSIONS
from metersift.fieldwork.records import Subject, Visit
from metersift.language import Language, message
from metersift.pipelines.job import Job
from metersift.reports.outcomes import shown_outcome
from metersift.reports.pages import DISCLAIMER
from metersift.store.parts import naming_damage
from metersift.store.queues import (
    SCORES,
    campaign_named,
    entries_in,
    published_months,
    revision_folder,
)

_PLACES = {
    "ranked": message("is in the queue, at rank {rank}"),
    "random": message("is in the queue, at rank {rank}, as one of the random visits"),
    "reserve": message("is on the reserve list, at rank {rank}"),
}
_FOUND = {
    "fraud": message("The visit of {day} found fraud."),
    "fault": message("The visit of {day} found a faulty meter."),
    "clean": message("The visit of {day} found nothing wrong."),
    "unconfirmed fraud": message("Unconfirmed: the visit of {day} reported a suspected fraud."),
    "unconfirmed fault": message("Unconfirmed: the visit of {day} reported a suspected fault."),
    "unsettled": message("The reports of the visit of {day} disagree, and it is not yet settled."),
    "overturned": message("What the visit of {day} found was overturned on appeal."),
}
_INNOCENT = {
    "solar": message("It may be innocent: solar."),
    "stuck_meter": message("It may be innocent: stuck meter."),
    "empty_home": message("It may be innocent: empty home."),
}


def explanation(
    job: Job, customer_id: str, month: Month | None = None, campaign: str | None = None
) -> list[str]:
    """Sentences on why a customer is, or is not, in a month's queue; by default the latest."""
    campaign = campaign and campaign_named(job.workspace, campaign)
    if not (month := month or max(published_months(job.workspace, campaign), default=None)):
        raise UsageError("No queue is published yet.", "Publish one with 'metersift run'.")
    language = job.language
    folder = revision_folder(job.workspace, month, None, campaign)
    row = _scored_row(folder, customer_id)
    heading = language.say(
        "For {month}, customer {customer} {standing}.",
        month=month,
        customer=customer_id,
        standing=_place(row, language),
    )
    # What a crew has found since, or just before, takes the place of what was expected.
    was_just_visited = row.get("excluded_because") == "recent_visit"
    months_back = job.settings.queue.revisit_after_months if was_just_visited else 0
    visit = _latest_visit(job, customer_id, month.shifted(1 - months_back))
    if visit is not None:
        return [heading, *_findings(visit, language), *_reasons_given(folder, customer_id)]

    lines = [heading, *_estimate(row, language), *_reasons_given(folder, customer_id)]
    if "score" in row and "selected_as" not in row:
        lines.append(_reasons_worked_out(job, customer_id, month, campaign))
    if "flags" in row:
        lines.append(language.say(_INNOCENT[row["flags"]]))
    return [*lines, language.say(DISCLAIMER)]


def _scored_row(folder: Path, customer_id: str) -> pd.Series:
    with naming_damage(folder / SCORES) as path:
        found = pd.read_parquet(path, filters=[("customer_id", "==", customer_id)])
    if found.empty:
        raise UsageError(
            f"Customer '{customer_id}' is not known to the queue for {folder.name}.",
            "Ids are text: check for leading zeros.",
        )
    return found.iloc[0].dropna()


def _place(row: pd.Series, language: Language) -> str:
    if code := row.get("excluded_because"):
        why = f"{language.say(EXCLUSIONS[code])} ({code})"
    elif "selected_as" in row:
        return language.say(_PLACES[row["selected_as"]], rank=row["rank"])
    else:
        why = language.say("others rank higher, or filled the zone's quota")
    return language.say("is not in the queue: {why}", why=why)


def _estimate(row: pd.Series, language: Language) -> list[str]:
    if "probability" in row:
        sentence = language.say(
            "Probability {probability}; {kwh} kWh to recover if it is theft; "
            "expected value of a visit {value}.",
            probability=language.percent(row["probability"], 1),
            kwh=language.number(row["recoverable_kwh"]),
            value=language.number(row["expected_value"]),
        )
        return [sentence]
    if "score" in row:
        return [
            language.say("Score {score}, uncalibrated.", score=language.number(row["score"], 3))
        ]
    return []


def _latest_visit(job: Job, customer_id: str, since: Month) -> Visit | None:
    visits = job.ledger.history(Subject.of(customer_id)).visits
    reached = [v for v in visits if v.outcome != "no_access" and v.inspected_on >= since.first_day]
    return reached[-1] if reached else None


def _findings(visit: Visit, language: Language) -> list[str]:
    found = _FOUND[shown_outcome(str(visit.outcome), visit.is_confirmed)]
    lines = [language.say(found, day=language.day(visit.inspected_on))]
    if visit.recovered_kwh is not None and visit.outcome != "overturned":
        kwh = language.number(visit.recovered_kwh)
        lines.append(language.say("{kwh} kWh were recorded as recovered.", kwh=kwh))
    return lines


def _reasons_given(folder: Path, customer_id: str) -> list[str]:
    entries = entries_in(folder)
    return list(entries.loc[entries["customer_id"] == customer_id, "reasons"])


def _reasons_worked_out(job: Job, customer_id: str, month: Month, campaign: str | None) -> str:
    """From the queue's own deliveries and model. Only the unlisted need these slow imports."""
    from metersift.pipelines.queue.inputs import recall_inputs
    from metersift.pipelines.queue.listing import listing_of
    from metersift.pipelines.queue.scoring import scorer_for

    inputs = recall_inputs(job, month, None, campaign)
    with tempfile.TemporaryDirectory() as scratch:
        scorer, population, _ = scorer_for(job, inputs, Path(scratch))
    listing = listing_of(scorer, population.bills, pd.DataFrame({"customer_id": [customer_id]}))
    return listing.details.loc[customer_id, "reasons"]

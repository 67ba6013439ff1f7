"""Visits that the office records or settles, and all visits as results read them."""

from datetime import date
from typing import Any

import pandas as pd

from metersift.cases import life
from metersift.common.arrays import days_of, month_of
from metersift.common.errors import UsageError
from metersift.fieldwork import orders, visits
from metersift.fieldwork.records import History, Report, Subject, Visit
from metersift.ledger import frames
from metersift.pipelines.job import Job
from metersift.store.dataset import ALL_BUCKETS


def visits_made(job: Job, since: date = date.min) -> pd.DataFrame:
    """`frames.visits`, with each one's `month`, and `is_reached` where its outcome is known.

    A crew has one spelling, its commonest. Where no report names it, it is the order's.
    """
    rows = frames.visits(job.ledger, since)
    rarest_first = rows["crew"].dropna().sort_values().value_counts().index[::-1]
    spellings = {visits.crew_key(name): name for name in rarest_first}
    crews = rows["crew"].fillna(rows["planned_crew"])
    rows["crew"] = crews.replace(
        {n: spellings.get(visits.crew_key(n), n) for n in crews.dropna().unique()}
    )
    is_reached = ~rows["outcome"].isin(["no_access", visits.UNSETTLED])
    return rows.assign(month=month_of(days_of(rows["inspected_on"])), is_reached=is_reached)


def record_visit(
    job: Job, subject: Subject, day: date | None, by: str = "", **observed: Any
) -> Visit:
    """The office's word on a visit, new or known. It stands over what was reported before."""
    require_known(job, subject)
    if day and day > date.today():
        raise UsageError(f"{day} has not come yet.", "Give the day on which the visit was made.")
    with job.ledger.changing(by) as changes:
        for history in changes.histories([subject]):
            day = day or _day_meant(history, observed.get("outcome"))
            report = Report(
                inspected_on=day,
                through="office" if by else "command",
                is_decision=True,
                **observed,
            )
            if not (report.outcome or visits.visit_for(history, report)):
                raise UsageError(f"No visit of {day} is on record.", "Give its --outcome.")
            visit = visits.record(history, report)
            life.follow(history)
    return visit


def _day_meant(history: History, outcome: str | None) -> date:
    """An outcome settles a visit that needs one, or else is today's. Details are of the latest."""
    meant = [each for each in history.visits if not outcome or each.outcome == visits.UNSETTLED]
    if meant:
        return meant[-1].inspected_on
    today = date.today()
    reached = [each.inspected_on for each in history.visits if each.outcome != "no_access"]
    # Taking a correction for a new visit would count one finding twice.
    if reached and reached[-1] < today and not orders.order_for(history, today):
        raise UsageError(
            f"A visit of {reached[-1]} is on record, and no order is waiting for another.",
            f"To correct it, add --on {reached[-1]}. For a new visit, give its day with --on.",
        )
    return today


def require_known(job: Job, subject: Subject) -> None:
    """Refuses a customer or asset that no delivery names, since that is most likely a slip."""
    if not is_known(job, subject):
        raise UsageError(
            f"There is no {subject.kind} '{subject.name}'.",
            "Ids are text: check for leading zeros.",
        )


def is_known(job: Job, subject: Subject) -> bool:
    """The ledger is asked first, since it is quick and knows everyone who has had an order."""
    if job.ledger.history(subject).records:
        return True
    if subject.kind == "customer":
        dataset = job.dataset.of_customers([subject.name])
        return bool(len(dataset.customers(ALL_BUCKETS)) or len(dataset.readings(ALL_BUCKETS)))
    if subject.kind == "asset" and job.dataset.has("network"):
        return subject.name in job.dataset.in_force("network")["asset_id"].array
    return bool(subject.name)

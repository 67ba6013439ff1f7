"""The cases that the office has to work, by state and age."""

from collections import Counter
from datetime import date
from typing import Any

from metersift.cases import life
from metersift.common.arrays import as_records
from metersift.fieldwork.records import Subject
from metersift.ledger import office
from metersift.pipelines.job import Job
from metersift.pipelines.office.directory import latest_records
from metersift.store.dataset import ALL_BUCKETS

# The ledger's states, the notified cases that are behind, and the drafts billed outside metersift.
LISTS = ("draft", "notified", "overdue", "appealed", "settled", "dropped", "billed")


def case_counts(job: Job) -> Counter[str]:
    """How many cases each of `LISTS` has."""
    return office.case_counts(job.ledger) + Counter(overdue=len(_overdue(job)))


def cases_listed(job: Job, listed: str, is_oldest_first: bool, rows: slice) -> list[dict[str, Any]]:
    """Some rows of one of `LISTS`, with `name`, the age in `days`, and `left` and `overdue`."""
    if listed == "overdue":
        cases = _overdue(job, is_oldest_first)[rows]
    else:
        cases = list(map(_with_sums, office.cases_in(job.ledger, listed, is_oldest_first, rows)))
    theirs = job.dataset.of_customers(case["subject"] for case in cases)
    records = as_records(latest_records(theirs, ALL_BUCKETS))
    names = {record["customer_id"]: record.get("name") for record in records}
    return [case | {"name": names.get(case["subject"])} for case in cases]


def standing_today(job: Job, customer_id: str, visit: date | None) -> life.Standing | None:
    """Of the case opened by that day's visit, if there is one."""
    history = job.ledger.history(Subject.of(customer_id))
    case = visit and life.cases_by_day(history).get(visit)
    return life.standing_of(history, case.id, date.today()) if case else None


def _overdue(job: Job, is_oldest_first: bool = True) -> list[dict[str, Any]]:
    notified = map(_with_sums, office.cases_in(job.ledger, "notified", is_oldest_first))
    return [case for case in notified if case["overdue"]]


def _with_sums(case: dict[str, Any]) -> dict[str, Any]:
    owed, left, late = case["owed_amount"], None, 0.0
    if case["state"] in ("notified", "appealed"):
        left = round(owed - (case["paid"] or 0) - case["written_off"], 2)
        if case["state"] == "notified":
            late = life.overdue(owed, left, case["due_on"], case["instalments"], date.today())
    return case | {"left": left, "overdue": late, "days": (date.today() - case["since"]).days}

"""What the dispatcher sees: each crew's progress, its stops, and the reports that disagree."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date

import pandas as pd

from metersift.cases import life
from metersift.fieldwork import moves, visits
from metersift.fieldwork.orders import VISITED, Round
from metersift.fieldwork.records import Report, Subject, Visit
from metersift.ledger import at_work
from metersift.pipelines.field.doors import folder_of_round, with_doors
from metersift.pipelines.job import Job
from metersift.routing.places import in_street_order


@dataclass
class Progress:
    """One crew's. `waiting` and `visited` count its orders by day, and `made` the date's visits.

    Those that were not on its list are under day 0.
    """

    crew: str
    waiting: Counter[int] = field(default_factory=Counter)
    visited: Counter[int] = field(default_factory=Counter)
    made: Counter[int] = field(default_factory=Counter)
    findings: int = 0

    @property
    def day(self) -> int:
        return moves.current_day(self.waiting, self.visited.keys() - {0}, self.made.keys() - {0})


@dataclass(frozen=True)
class Board:
    """`stops` are those of the day that each crew is on, and `no_crew` holds what nobody has."""

    crews: list[Progress]
    no_crew: Progress
    stops: pd.DataFrame
    unsettled: int
    has_queue: bool

    @property
    def in_all(self) -> Progress:
        total = Progress("")
        for each in (*self.crews, self.no_crew):
            total.waiting.update(each.waiting)
            total.visited.update(each.visited)
            total.made.update(each.made)
            total.findings += each.findings
        return total


def rounds(job: Job) -> list[Round]:
    return at_work.rounds(job.ledger)


def board_of(job: Job, of: Round, on: date) -> Board:
    ordered, reported = at_work.day_counts(job.ledger, of), at_work.visit_counts(job.ledger, of, on)
    ordered = ordered[ordered["state"].isin(["open", *VISITED])]
    by_crew = {crew: Progress(crew) for crew in {"", *ordered["crew"].unique(), *reported["crew"]}}
    for crew, day, state, orders in _rows(ordered):
        (by_crew[crew].waiting if state == "open" else by_crew[crew].visited)[day] += orders
    for crew, day, outcome, made in _rows(reported):
        by_crew[crew].made[day] += made
        by_crew[crew].findings += made * (outcome in life.FINDINGS)
    no_crew = by_crew.pop("")
    crews = sorted(by_crew.values(), key=lambda each: (len(each.crew), each.crew))
    days: dict[str, int | None] = {each.crew: each.day for each in crews if each.day}
    stops = at_work.orders(job.ledger, of, days)
    stops = with_doors(job, of, stops[stops["state"].isin(["open", *VISITED])])
    unsettled = len(job.ledger.visits_with(visits.UNSETTLED))
    return Board(crews, no_crew, stops, unsettled, folder_of_round(job, of) is not None)


def _rows(frame: pd.DataFrame) -> "zip[tuple[str, int, str, int]]":
    return zip(*(frame[name].tolist() for name in frame), strict=True)


def stops_of(job: Job, of: Round, crew: str) -> pd.DataFrame:
    """A crew's orders that stand, in order of route; for "", the open ones that no crew has."""
    rows = at_work.orders(job.ledger, of, {crew: None})
    rows = with_doors(job, of, rows[rows["state"].isin(["open", *(VISITED if crew else ())])])
    return rows if crew else in_street_order(rows.assign(customer_id=rows["subject"]))


@dataclass(frozen=True)
class Conflict:
    subject: Subject
    visit: Visit
    reports: list[Report]


def conflicts(job: Job, most: int) -> tuple[list[Conflict], int]:
    """The oldest unsettled visits, each with its reports, and how many there are in all."""
    unsettled, found = job.ledger.visits_with(visits.UNSETTLED), []
    for subject, day in unsettled[:most]:
        history = job.ledger.history(subject)
        found += [
            Conflict(subject, each, visits.reports_of(history, each))
            for each in history.visits
            if (each.inspected_on, each.outcome) == (day, visits.UNSETTLED)
        ]
    return found, len(unsettled)


def settle(job: Job, subject: Subject, day: date, outcome: str, by: str) -> bool:
    """False if that day's visit needs no decision, as when a colleague was quicker."""
    with job.ledger.changing(by) as changes:
        for history in changes.histories([subject]):
            is_settled = visits.settle(history, day, outcome)
            life.follow(history)
    return is_settled

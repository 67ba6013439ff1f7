"""The office's lists of cases, by state and age."""

from collections import Counter
from typing import Any

import sqlalchemy as sql

from metersift.ledger.database import Ledger
from metersift.ledger.schema import CASES, VISITS

_CASE = CASES.c
# An erased customer's case counts in results, but nobody can work it.
_IS_WORKABLE = (_CASE.subject_kind == "customer") & _CASE.dropped_by.is_distinct_from("visit")
# A draft whose visit came with an amount was billed outside metersift, and needs no notice.
_IS_BILLED = (_CASE.state == "draft") & VISITS.c.billed_amount.is_not(None)
_STATE = sql.case((_IS_BILLED, "billed"), else_=_CASE.state).label("listed")
_WITH_VISITS = CASES.join(VISITS, VISITS.c.id == _CASE.visit_id)
# The day from which a case's age is counted, in each state.
_SINCE = {
    "draft": VISITS.c.inspected_on,
    "billed": VISITS.c.inspected_on,
    "notified": sql.func.coalesce(_CASE.decided_on, _CASE.notified_on),
    "appealed": _CASE.appealed_on,
    "settled": sql.func.coalesce(_CASE.decided_on, _CASE.notified_on),
    "dropped": sql.func.coalesce(_CASE.dropped_on, _CASE.decided_on),
}


def case_counts(ledger: Ledger) -> Counter[str]:
    """By state, where a draft may also be `billed`."""
    states = sql.select(_STATE).select_from(_WITH_VISITS).where(_IS_WORKABLE).subquery()
    query = sql.select(states.c.listed, sql.func.count()).group_by(states.c.listed)
    with ledger.snapshot() as connection:
        return Counter(dict(connection.execute(query).all()))


def cases_in(
    ledger: Ledger, state: str, is_oldest_first: bool = True, rows: slice = slice(None)
) -> list[dict[str, Any]]:
    """The cases' columns but for the claim, with their visits' findings and the day `since`."""
    since = _SINCE[state].label("since")
    of_case = (column for column in _CASE if column.name != "claim")
    query = (
        sql.select(*of_case, *VISITS.c["inspected_on", "outcome", "is_confirmed"], since)
        .select_from(_WITH_VISITS)
        .where(_CASE.state == ("draft" if state == "billed" else state))
        .where(_STATE.is_not_distinct_from(state), _IS_WORKABLE)
        .order_by(since if is_oldest_first else since.desc(), _CASE.id)
        .slice(rows.start, rows.stop)
    )
    with ledger.snapshot() as connection:
        return [dict(row) for row in connection.execute(query).mappings()]

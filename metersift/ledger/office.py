"""The office's lists of cases. Each reads one state's cases, or a page of them."""

from collections import Counter
from typing import Any

import sqlalchemy as sql

from metersift.ledger.database import Ledger
from metersift.ledger.schema import CASES, VISITS

_CASE = CASES.c
# An erased customer's case counts in results, but nobody can work it.
_IS_WORKABLE = (_CASE.subject_kind == "customer") & _CASE.dropped_by.is_distinct_from("visit")
# The day from which a case's age is counted, in each state.
_SINCE = {
    "draft": VISITS.c.inspected_on,
    "notified": sql.func.coalesce(_CASE.decided_on, _CASE.notified_on),
    "appealed": _CASE.appealed_on,
    "settled": sql.func.coalesce(_CASE.decided_on, _CASE.notified_on),
    "dropped": sql.func.coalesce(_CASE.dropped_on, _CASE.decided_on),
}
STATES = tuple(_SINCE)


def case_counts(ledger: Ledger) -> Counter[str]:
    query = sql.select(_CASE.state, sql.func.count()).where(_IS_WORKABLE).group_by(_CASE.state)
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
        .join_from(CASES, VISITS, VISITS.c.id == _CASE.visit_id)
        .where(_CASE.state == state, _IS_WORKABLE)
        .order_by(since if is_oldest_first else since.desc(), _CASE.id)
        .slice(rows.start, rows.stop)
    )
    with ledger.snapshot() as connection:
        return [dict(row) for row in connection.execute(query).mappings()]

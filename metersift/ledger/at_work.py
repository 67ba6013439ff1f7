"""The orders that crews are working, and their latest reports. No read here grows with the past."""

from datetime import date
from typing import Any

import pandas as pd
import sqlalchemy as sql

from metersift.fieldwork.orders import AWAITED_MONTHS, Round
from metersift.fieldwork.records import Subject
from metersift.fieldwork.visits import crew_key
from metersift.ledger.database import Ledger
from metersift.ledger.frames import frame_of
from metersift.ledger.schema import ORDERS, REPORTS, VISITS

_ORDER = ORDERS.c
_OF_A_STOP = ("id", "subject_kind", "subject", "crew", "day", "stop", "state", "closed_as")
_IS_PLANNED = _ORDER.selected_as != "reserve"


def rounds(ledger: Ledger) -> list[Round]:
    """The latest monthly queue's, and then those of other recent queues that have open orders."""
    months = sql.select(_ORDER.month).where(_ORDER.revision.is_not(None))
    months = months.order_by(_ORDER.month.desc()).limit(1)
    with ledger.snapshot() as connection:
        latest = connection.scalar(months.filter_by(campaign=None)) or 0
        # Once later queues are out, earlier orders have lapsed.
        recent = sql.select(_ORDER.month, _ORDER.campaign).distinct()
        recent = recent.where(_ORDER.month > (connection.scalar(months) or 0) - AWAITED_MONTHS)
        found = [Round(*row) for row in connection.execute(recent) if row != (latest, None)]
        is_open = sql.select(_ORDER.id).where(_ORDER.state == "open", _IS_PLANNED).limit(1)
        others = [each for each in found if connection.scalar(is_open.where(_of_queue(each)))]
    others.sort(key=lambda each: (-each.month, each.campaign or ""))
    return [Round(latest, None, is_main=True), *others]


def _of_queue(of: Round) -> sql.ColumnElement[bool]:
    is_its_own = (_ORDER.month == of.month) & (_ORDER.campaign == of.campaign)
    return is_its_own & _ORDER.revision.is_not(None)


def _in_round(of: Round, query: Any, *of_the_queue: Any) -> Any:
    """The query of the queue's orders, and for the main round, the same of the office's.

    Each part has an index of its own. The office may spell a crew in any way, so `of_the_queue`
    does not narrow its orders.
    """
    is_listed = _IS_PLANNED & (_ORDER.subject_kind != "erased")
    own = query.where(_of_queue(of), is_listed, *of_the_queue)
    is_recent = (_ORDER.state == "open") | (_ORDER.month >= of.month)
    office = query.where(_ORDER.revision.is_(None), is_recent, is_listed)
    return sql.union_all(own, office) if of.is_main else own


def _with_crews(rows: pd.DataFrame) -> pd.DataFrame:
    """Each crew by its key. No crew is "", and no day is 0."""
    keys = {name: crew_key(name) for name in rows["crew"].dropna().unique()}
    return rows.assign(
        crew=rows["crew"].map(keys).astype("str").fillna(""), day=rows["day"].fillna(0)
    )


def day_counts(ledger: Ledger, of: Round) -> pd.DataFrame:
    """By `crew`, `day` and `state`, the number of `orders`."""
    grouped = _ORDER["crew", "day", "state"]
    query = sql.select(*grouped, sql.func.count().label("orders")).group_by(*grouped)
    return _with_crews(frame_of(ledger, _in_round(of, query)))


def orders(ledger: Ledger, of: Round, days: dict[str, int | None] | None = None) -> pd.DataFrame:
    """In order of route. `days` narrows them to some crews, each to one day or, by None, to all."""
    query, narrowing = sql.select(*_ORDER[*_OF_A_STOP]), []
    if days is not None:
        narrowing = [_ORDER.crew.in_(days) if "" not in days else _ORDER.crew.is_(None)]
        if all(days.values()):
            narrowing.append(sql.tuple_(_ORDER.crew, _ORDER.day).in_(days.items()))
    rows = _with_crews(frame_of(ledger, _in_round(of, query, *narrowing)))
    if days is not None:
        wanted = rows["crew"].map(days).astype("Int64")
        rows = rows[rows["crew"].isin(days) & (wanted.fillna(rows["day"]) == rows["day"])]
    return rows.sort_values(["crew", "day", "stop", "subject"], ignore_index=True)


def next_stop(ledger: Ledger, of: Round, crew: str, day: int) -> int:
    """The number for a stop that is added to the end of a crew's day."""
    stops = orders(ledger, of, {crew_key(crew) or "": day})["stop"]
    return int(stops.fillna(0).to_numpy().max(initial=0)) + 1


def reserve(ledger: Ledger, of: Round) -> pd.DataFrame:
    """The stand-ins that nobody has visited."""
    query = sql.select(*_ORDER[*_OF_A_STOP]).where(_of_queue(of), _ORDER.crew.is_(None))
    return frame_of(ledger, query.where(_ORDER.state == "open", ~_IS_PLANNED))


def visit_counts(ledger: Ledger, of: Round, on: date) -> pd.DataFrame:
    """That date's `visits` by `crew` and `outcome`, and by their order's `day` in this round."""
    crew = sql.func.coalesce(VISITS.c.crew, _ORDER.crew).label("crew")
    is_of_round = _of_queue(of) & (_ORDER.crew == VISITS.c.crew)
    grouped = [crew, sql.case((is_of_round, _ORDER.day)).label("day"), VISITS.c.outcome]
    query = sql.select(*grouped).select_from(VISITS)
    query = query.outerjoin(ORDERS, _ORDER.id == VISITS.c.order_id)
    made = query.where(VISITS.c.inspected_on == on, ~VISITS.c.is_withdrawn).subquery()
    counts = sql.select(made, sql.func.count().label("visits")).group_by(*made.c)
    return _with_crews(frame_of(ledger, counts))


def phone_reports(ledger: Ledger, crew: str, since: date) -> list[dict[str, Any]]:
    """Those of a crew's phones that stand, oldest first."""
    query = REPORTS.select().filter_by(crew=crew, is_withdrawn=False).order_by(REPORTS.c.id)
    query = query.where(REPORTS.c.version.is_not(None), REPORTS.c.inspected_on >= since)
    with ledger.snapshot() as connection:
        rows = connection.execute(query.where(REPORTS.c.subject_kind != "erased"))
        return [dict(row) for row in rows.mappings()]


def photos_in_report(ledger: Ledger, report_id: int) -> tuple[Subject, str, list[str]] | None:
    """Whom a report is about, its crew, and the names of its photos. None if it has none."""
    query = sql.select(*REPORTS.c["subject_kind", "subject", "crew", "photos"])
    with ledger.snapshot() as connection:
        row = connection.execute(query.filter_by(id=report_id)).first()
    return (Subject(*row[:2]), row.crew, row.photos.split()) if row and row.photos else None

"""Reading subjects' histories from the ledger, and storing what the rules did to them."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import fields
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sql

from metersift.fieldwork.records import History, Record, Subject, Visit
from metersift.ledger.schema import COUNTER, DELIVERIES, EVENTS, ORDERS, TABLE_OF, UNCOPIED

_SUBJECTS_AT_ONCE = 2000


def histories_of(connection: sql.Connection, subjects: list[Subject]) -> list[History]:
    """One for each subject, empty if the ledger has nothing on it."""
    histories = {subject: History(subject) for subject in subjects}
    for kind, table in TABLE_OF.items():
        names = [each.name for each in fields(kind)]
        of_subjects = table.c.subject.in_([subject.name for subject in subjects])
        for *values, subject_kind, name in connection.execute(
            table.select().where(of_subjects).order_by(table.c.id)
        ):
            if history := histories.get(Subject(subject_kind, name)):
                history.records.append(kind(**dict(zip(names, values, strict=True))))
    return list(histories.values())


class Transaction:
    """Changes that are stored together or not at all, each with an event that names its author."""

    def __init__(self, connection: sql.Connection, by: str) -> None:
        self.connection, self._by = connection, by
        connection.execute(COUNTER.update().values(next_id=COUNTER.c.next_id))
        self._next_id: int = connection.scalars(COUNTER.select()).one()

    def histories(self, subjects: Iterable[Subject]) -> Iterator[History]:
        """Yields each subject's history to be changed in place. Run the loop to its end."""
        distinct = list(dict.fromkeys(subjects))
        for start in range(0, len(distinct), _SUBJECTS_AT_ONCE):
            lot = histories_of(self.connection, distinct[start : start + _SUBJECTS_AT_ONCE])
            before = {each.id: vars(each).copy() for history in lot for each in history.records}
            for history in lot:
                history.new_id = self._new_id
                yield history
            self._store(lot, before)

    def subjects(self, kind: type[Record], **values: object) -> list[Subject]:
        """Those that have a record of this kind with these values."""
        table = TABLE_OF[kind]
        query = sql.select(table.c.subject_kind, table.c.subject).filter_by(**values)
        return sorted({Subject(*row) for row in self.connection.execute(query)})

    def subjects_of_orders(self, ids: Collection[int]) -> list[Subject]:
        query = sql.select(ORDERS.c.subject_kind, ORDERS.c.subject).where(ORDERS.c.id.in_(ids))
        return sorted({Subject(*row) for row in self.connection.execute(query)})

    def latest_queue_month(self) -> int:
        query = sql.select(ORDERS.c.month).where(ORDERS.c.revision.is_not(None))
        return self.connection.scalar(query.order_by(ORDERS.c.month.desc()).limit(1)) or 0

    def note_delivery(self, delivery_id: str, is_on_record: bool) -> None:
        self.connection.execute(DELIVERIES.delete().filter_by(id=delivery_id))
        if is_on_record:
            self.connection.execute(DELIVERIES.insert().values(id=delivery_id))

    def note_uncopied(self, subjects: Iterable[Subject]) -> None:
        rows = [{"customer_id": each.name} for each in set(subjects) if each.kind == "customer"]
        if rows:
            self.connection.execute(UNCOPIED.insert(), rows)

    def take_uncopied(self) -> list[str]:
        """The customers whose visits have changed since the last call."""
        ids = sorted(set(self.connection.scalars(UNCOPIED.select())))
        self.connection.execute(UNCOPIED.delete())
        return ids

    def note(self, record: str, name: str, **values: object) -> None:
        """Adds an event for a change to something that has no history, such as a user."""
        event = {"id": self._new_id(), "at": datetime.now(UTC).replace(tzinfo=None), "by": self._by}
        changes = _changes(dict.fromkeys(values), values)
        what = {"record": record, "record_id": 0, "subject_kind": record, "subject": name}
        self.connection.execute(EVENTS.insert().values(**event, **what, changes=changes))
        self.connection.execute(COUNTER.update().values(next_id=self._next_id))

    def _new_id(self) -> int:
        self._next_id += 1
        return self._next_id - 1

    def _store(self, lot: list[History], before: dict[int, dict[str, Any]]) -> None:
        new: dict[sql.Table, list[dict[str, Any]]] = defaultdict(list)
        changed: dict[sql.Table, list[dict[str, Any]]] = defaultdict(list)
        now, with_news = datetime.now(UTC).replace(tzinfo=None), []
        for history in lot:
            subject = {"subject_kind": history.subject.kind, "subject": history.subject.name}
            for record in history.records:
                table, values, old = TABLE_OF[type(record)], vars(record), before.get(record.id)
                if values == old:
                    continue
                if old:
                    changed[table].append({**values, "key": record.id})
                else:
                    new[table].append(values | subject)
                event = {"id": self._new_id(), "at": now, "by": self._by, "record": table.name}
                what = {"record_id": record.id, "changes": old and _changes(old, values)}
                new[EVENTS].append(event | what | subject)
                if isinstance(record, Visit):
                    with_news.append(history.subject)
        for table, rows in new.items():
            self.connection.execute(table.insert(), _without_blank_columns(rows))
        for table, rows in changed.items():
            self.connection.execute(table.update().filter_by(id=sql.bindparam("key")), rows)
        self.note_uncopied(with_news)
        self.connection.execute(COUNTER.update().values(next_id=self._next_id))


def _without_blank_columns(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Most files fill in only a few, and a blank takes as long to send as a value."""
    filled = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    return [{name: row[name] for name in filled} for row in rows]


def _changes(old: dict[str, Any], new: dict[str, Any]) -> str:
    changes = {name: [old[name], new[name]] for name in new if old[name] != new[name]}
    return json.dumps(changes, default=str, ensure_ascii=False)

"""Taking a customer's name off their records, which stay in the totals."""

import json
from contextlib import closing

import sqlalchemy as sql

from metersift.fieldwork import orders
from metersift.fieldwork.records import Case, Order, Subject
from metersift.ledger.database import Ledger
from metersift.ledger.schema import EVENTS, METADATA, TABLE_OF, UNCOPIED

# What people wrote, and what leads to a meter, a door or a bank account.
_PERSONAL = {"note", "finding", "seals", "meter_read", "reference", "claim", "stop", "photos"}


def erase_subject(ledger: Ledger, customer_id: str, receipt: int) -> int:
    """Files the records under the receipt's number, and gives their count. Safe to repeat."""
    theirs = {"subject_kind": "customer", "subject": customer_id}
    nameless = {"subject_kind": "erased", "subject": str(receipt)}
    with ledger.changing() as changes:
        for history in changes.histories([Subject.of(customer_id)]):
            for record in history.records:
                if isinstance(record, Order) and record.state == "open":
                    orders.cancel(record, "erased")
                if isinstance(record, Case) and record.state == "draft":
                    record.state, record.dropped_by = "dropped", "office"
        run = changes.connection.execute
        for event in run(EVENTS.select().filter_by(**theirs)).all():
            if event.changes:
                kept = {k: v for k, v in json.loads(event.changes).items() if k not in _PERSONAL}
                text = json.dumps(kept, ensure_ascii=False)
                run(EVENTS.update().filter_by(id=event.id).values(changes=text))
        for table in (*TABLE_OF.values(), EVENTS):
            blanks = dict.fromkeys(_PERSONAL.intersection(table.c.keys()))
            run(table.update().filter_by(**theirs).values(nameless | blanks))
        run(UNCOPIED.delete().filter_by(customer_id=customer_id))
    _compact(changes.connection.engine)
    return len(history.records)


def _compact(engine: sql.Engine) -> None:
    """Writes the tables afresh: a database keeps old rows in free space, and in its statistics."""
    with closing(engine.raw_connection()) as connection:
        cursor = connection.cursor()
        if engine.name == "sqlite":
            cursor.execute("VACUUM")
        else:
            assert connection.dbapi_connection is not None
            engine.dialect.set_isolation_level(connection.dbapi_connection, "AUTOCOMMIT")
            cursor.execute(f"VACUUM (FULL, ANALYZE) {', '.join(METADATA.tables)}")

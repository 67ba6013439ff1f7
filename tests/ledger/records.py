from datetime import date

from metersift.cases import life
from metersift.fieldwork import visits
from metersift.fieldwork.records import Report, Subject
from metersift.ledger.schema import METADATA, OWNER

DAY = date(2025, 6, 3)


def report(ledger, customer_id, by="ana", day=DAY, **observed):
    with ledger.changing(by) as changes:
        for history in changes.histories([Subject.of(customer_id)]):
            visits.record(history, Report(inspected_on=day, through="command", **observed))
            life.follow(history)


def rows_of(ledger):
    """Everything in it, by table."""
    with ledger.snapshot() as connection:
        return {
            table.name: sorted(map(tuple, connection.execute(table.select())))
            for table in METADATA.sorted_tables
            if table is not OWNER
        }

"""The input tables. Each is declared once, in a module of its own, and listed here."""

from metersift.tables.customers import CUSTOMERS
from metersift.tables.declaration import Declaration, Kind, Table
from metersift.tables.events import EVENTS
from metersift.tables.inspections import INSPECTIONS, LABELLED_OUTCOMES
from metersift.tables.network import NETWORK
from metersift.tables.payments import PAYMENTS
from metersift.tables.readings import READINGS
from metersift.tables.supply import SUPPLY

__all__ = [
    "BOOKKEEPING",
    "COLUMNS",
    "DECLARATIONS",
    "LABELLED_OUTCOMES",
    "TABLES",
    "Declaration",
    "Table",
]

# A table's ids are checked against the tables before it.
DECLARATIONS: dict[Table, Declaration] = {
    each.name: each
    for each in (NETWORK, CUSTOMERS, READINGS, SUPPLY, INSPECTIONS, EVENTS, PAYMENTS)
}
TABLES = tuple(DECLARATIONS)
COLUMNS: dict[Table, dict[str, Kind]] = {
    table: {name: column.kind for name, column in declaration.columns.items()}
    for table, declaration in DECLARATIONS.items()
}

# What the store adds to every row: where it stood in its file, its partition, its delivery.
BOOKKEEPING = ("line", "bucket", "delivery")

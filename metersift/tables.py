"""The three input tables: their columns, and what kind of value each holds."""

from typing import Literal

Table = Literal["readings", "customers", "inspections"]
Kind = Literal["text", "date", "number", "flag", "word"]

# Customers come first: the other two tables are checked against their ids.
COLUMNS: dict[Table, dict[str, Kind]] = {
    "customers": {
        "customer_id": "text",
        "valid_from": "date",
        "is_active": "flag",
        "zone": "text",
        "tariff": "text",
        "property_type": "text",
        "transformer": "text",
        "latitude": "number",
        "longitude": "number",
        "name": "text",
        "address": "text",
    },
    "readings": {
        "customer_id": "text",
        "meter_id": "text",
        "period_start": "date",
        "period_end": "date",
        "kwh": "number",
        "register_start": "number",
        "register_end": "number",
        "multiplier": "number",
        "direction": "word",
        "is_estimated": "flag",
        "meter_status": "text",
        "reader_remark": "text",
        "payment_rating": "number",
    },
    "inspections": {
        "customer_id": "text",
        "inspected_on": "date",
        "outcome": "word",
        "is_confirmed": "flag",
        "recovered_kwh": "number",
    },
}
TABLES = tuple(COLUMNS)

# What the store adds to every row: where it stood in its file, its partition, its delivery.
BOOKKEEPING = ("line", "bucket", "delivery")

# Visits that reached the meter. A fault is a loss, but it is not fraud.
LABELLED_OUTCOMES = ("fraud", "fault", "clean")

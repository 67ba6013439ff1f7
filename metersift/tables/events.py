"""Tips, readers' codes, tamper alarms and cut-offs."""

from metersift.tables.declaration import CUSTOMER_ID, KNOWN_ON, Column, Declaration

EVENTS = Declaration(
    "events",
    columns={
        "customer_id": CUSTOMER_ID,
        "occurred_on": Column("date", "event date, fecha evento, data evento, date, fecha, data"),
        "kind": Column("text", "event, event type, type, evento, tipo evento, tipo"),
        "note": Column("text", "notes, comment, nota, observacion, observacao"),
        "known_on": KNOWN_ON,
    },
    required=(("customer_id",), ("occurred_on",), ("kind",)),
    key=("customer_id", "occurred_on", "kind"),
    id_column="customer_id",
    file_words=("event", "tips", "alarm", "denuncia"),
)

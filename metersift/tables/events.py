"""Tips, readers' codes, tamper alarms and cut-offs."""

from metersift.tables.declaration import KNOWN_ON, NOTE, SUBJECTS, Column, Declaration

EVENTS = Declaration(
    "events",
    columns={
        **SUBJECTS,
        "occurred_on": Column("date", "event date, fecha evento, data evento, date, fecha, data"),
        "kind": Column("text", "event, event type, type, evento, tipo evento, tipo"),
        "note": NOTE,
        "known_on": KNOWN_ON,
    },
    required=(tuple(SUBJECTS), ("occurred_on",), ("kind",)),
    key=("customer_id", "occurred_on", "kind"),
    id_column="customer_id",
    file_words=("event", "tips", "alarm", "denuncia"),
)

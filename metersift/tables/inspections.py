"""Visits, what they found, and what came of them."""

from metersift.tables.declaration import CUSTOMER_ID, KNOWN_ON, Column, Declaration

# Visits that reached the meter. A fault is a loss, but it is not fraud.
LABELLED_OUTCOMES = ("fraud", "fault", "clean")
VISIT_DATE_HEADERS = """inspection date, visit date, date inspected, fecha inspeccion,
    fecha visita, data inspecao, data visita"""

INSPECTIONS = Declaration(
    "inspections",
    columns={
        "customer_id": CUSTOMER_ID,
        "inspected_on": Column("date", f"{VISIT_DATE_HEADERS}, date, fecha, data"),
        "outcome": Column(
            "word",
            """result, inspection result, inspection outcome, finding, resultado, resultado
            inspeccion, resultado inspecao, target, is fraud, fraud, fraude""",
        ),
        "is_confirmed": Column("flag", "confirmed, confirmado, confirmada"),
        "recovered_kwh": Column(
            "number",
            """recovered, recovered energy, energy recovered, energia recuperada, recuperado,
            recuperados""",
            "energy",
        ),
        "crew": Column("text", "team, cuadrilla, brigada, equipo, equipe"),
        "billed_amount": Column(
            "number", "amount billed, importe facturado, valor faturado", "money"
        ),
        "collected_amount": Column(
            "number", "amount collected, importe cobrado, valor recebido", "money"
        ),
        "cost": Column("number", "visit cost, costo, coste, custo", "money"),
        # Printed on each row of a crews' sheet, so that a sheet sent again is known.
        "sheet_code": Column("text"),
        "known_on": KNOWN_ON,
    },
    required=(("customer_id",), ("inspected_on",), ("outcome",)),
    key=("customer_id", "inspected_on"),
    id_column="customer_id",
    file_words=("inspec", "outcome", "visit", "queue"),
)

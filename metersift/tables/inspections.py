"""Visits, what they found, and what came of them."""

from metersift.tables.declaration import KNOWN_ON, NOTE, SUBJECTS, Column, Declaration

# Visits that reached the meter. A fault is a loss, but it is not fraud.
LABELLED_OUTCOMES = ("fraud", "fault", "clean")
VISIT_DATE_HEADERS = """inspection date, visit date, date inspected, fecha inspeccion,
    fecha visita, data inspecao, data visita"""
_FRAUD_FLAGS = """is fraud, fraud, fraude, fraud found, fraud detected, theft found, theft detected,
    fraude detectado, fraude detectada, fraude encontrado, fraude constatada"""

INSPECTIONS = Declaration(
    "inspections",
    columns={
        **SUBJECTS,
        "inspected_on": Column("date", f"{VISIT_DATE_HEADERS}, date, fecha, data"),
        "outcome": Column(
            "word",
            f"""result, inspection result, inspection outcome, resultado, resultado
            inspeccion, resultado inspecao, target, {_FRAUD_FLAGS}, finding""",
        ),
        "is_confirmed": Column("flag", "confirmed, confirmado, confirmada"),
        "finding": Column(
            "text", "findings, kind of finding, hallazgo, tipo hallazgo, constatacao, achado"
        ),
        "meter_read": Column(
            "number", "meter reading, lectura medidor, leitura medidor, lectura, leitura"
        ),
        "seals": Column("text", "seal, sellos, precintos, lacres, selos"),
        "note": NOTE,
        "connections_removed": Column(
            "number",
            """illegal connections removed, conexiones retiradas, conexiones eliminadas, ligacoes
            removidas, ligacoes retiradas""",
        ),
        "accounts_opened": Column(
            "number", "new accounts, cuentas abiertas, cuentas nuevas, contas abertas, contas novas"
        ),
        "recovered_kwh": Column(
            "number",
            """recovered, recovered energy, energy recovered, energia recuperada, recuperado,
            recuperados""",
            "energy",
            telltales="recover\\w* [km]?wh, [km]?wh recover\\w*, [km]?wh (?:a )?recupera\\w*",
        ),
        "crew": Column("text", "team, cuadrilla, brigada, equipo, equipe", is_code=True),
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
    aids={"is_fraud": Column("flag", _FRAUD_FLAGS)},
    required=(tuple(SUBJECTS), ("inspected_on",), ("outcome",)),
    key=("customer_id", "inspected_on"),
    id_column="customer_id",
    file_words=("inspec", "outcome", "visit", "queue"),
)
# What a crew or the office writes in. The rest may be on a sheet before anyone has gone out.
FILLED_IN = tuple(
    name
    for name in INSPECTIONS.columns
    if name not in (*SUBJECTS, "crew", "sheet_code", "known_on")
) + tuple(INSPECTIONS.aids)

"""Bills: the energy that a customer's meter recorded in a period."""

from itertools import product

from metersift.tables.declaration import CUSTOMER_ID, KNOWN_ON, Column, Declaration
from metersift.tables.inspections import VISIT_DATE_HEADERS

_PERIOD_WORDS = (
    "period",
    "billing period",
    "service period",
    "billing",
    "bill",
    "service",
    "usage",
)


def _period_edge(*edges: str) -> str:
    """'Service Start Date', 'Billing Period From' and their like."""
    dated = [f"{edge} date" for edge in edges]
    return ", ".join([*dated, *map(" ".join, product(_PERIOD_WORDS, [*dated, *edges]))])


READINGS = Declaration(
    "readings",
    columns={
        "customer_id": CUSTOMER_ID,
        "meter_id": Column(
            "text",
            """meter number, meter no, meter serial, portfolio manager meter id, counter
            number, id medidor, numero medidor, no medidor, n medidor, nro medidor, numero
            contador, no contador, meter, medidor, contador""",
            is_code=True,
        ),
        "period_start": Column(
            "date",
            f"""{_period_edge("start", "from", "begin")}, date from, previous read date, fecha
            desde, fecha inicio, fecha inicial, inicio periodo, periodo desde, fecha lectura
            anterior, fecha anterior, data inicio, data inicial, data leitura anterior,
            start, from, desde, inicio""",
        ),
        "period_end": Column(
            "date",
            f"""{_period_edge("end", "to")}, date to, current read date, read date, reading
            date, meter read date, mr date, fecha hasta, fecha fin, fecha final, fin
            periodo, periodo hasta, fecha lectura actual, fecha lectura, fecha actual, data
            fim, data final, fim periodo, data leitura atual, data leitura, end, to, hasta,
            fin, fim, ate, date, fecha, data""",
        ),
        "kwh": Column(
            "number",
            """consumption, usage, use, energy, usage quantity, energy used, active energy,
            used, consumed, energy consumption, electricity consumption, electricity usage,
            consumo, energia, energia activa, energia ativa, consumo activa, consumo ativo,
            consumo medido, consumo energia, consumo mensual, consumo mensal, billed,
            consumo facturado, consumo faturado, total consumption, consumo total, quantity,
            electricity use, electric use, electric usage, energy use, electricity, kwhh,
            kwh hh, interval usage""",
            "energy",
        ),
        "register_start": Column(
            "number",
            """previous reading, previous read, start reading, opening read, opening reading,
            old index, lectura anterior, lectura inicial, leitura anterior, leitura inicial""",
        ),
        "register_end": Column(
            "number",
            """current reading, current read, present reading, end reading, closing read,
            closing reading, new index, meter read, meter reading, lectura actual, lectura
            final, leitura atual, leitura final, reading, lectura, leitura, register read,
            register reading, cumulative, register""",
        ),
        "multiplier": Column(
            "number",
            """meter multiplier, meter constant, counter coefficient, multiplicador, factor
            multiplicacion, multiplying factor, multiplication factor, mf, billing multiplier,
            factor medida, constante medidor,
            fator multiplicacao, constante, factor, fator""",
            "ratio",
        ),
        "direction": Column("word", "flow, flow direction, sentido"),
        "is_estimated": Column(
            "flag",
            """estimated, estimate, estimation, read type, reading type, mr type, estimado,
            estimada, tipo lectura, tipo leitura""",
        ),
        "meter_status": Column(
            "text", "counter status, counter statue, estado medidor, situacao medidor"
        ),
        "reader_remark": Column(
            "text",
            """remark, remarks, reading remark, reading remarque, observacion, observaciones,
            observacao, ocorrencia, notes""",
        ),
        "payment_rating": Column("number", "credit rating, calificacion pago, nota pagamento"),
        "band": Column(
            "text",
            """time band, time of use, tou, tou band, tou period, rate period, tariff period,
            franja, franja horaria, banda horaria, periodo tarifario, posto, posto tarifario,
            posto horario""",
        ),
        "is_cancelled": Column(
            "flag",
            """cancelled, canceled, is canceled, void, voided, is void, reversed, is reversed,
            anulada, anulado, estornada, estornado""",
        ),
        "known_on": Column(
            "date",
            f"""{KNOWN_ON.headers}, invoice date, bill date, billing date, issue date, issued on,
            statement date, fecha factura, fecha emision, fecha facturacion, data emissao,
            data faturamento, data fatura""",
        ),
    },
    aids={
        "month": Column(
            "date",
            """billing month, bill month, revenue month, year month, mes, mes referencia, mes
            ano, ano mes, mes facturacion, competencia, referencia, billing period, service
            period, periodo facturacion, periodo facturado, periodo faturamento, period,
            periodo""",
        ),
        "inspected_on": Column("date", VISIT_DATE_HEADERS),
        "timestamp": Column(
            "date",
            """time stamp, datetime, read time, reading time, read datetime, reading datetime, fecha
            hora, fecha y hora, data hora, data e hora, day, dia""",
        ),
        "start_time": Column(
            "date",
            """interval start, interval start time, start datetime, start timestamp, from time, hora
            inicio, hora inicial, hour beginning""",
        ),
        "end_time": Column(
            "date",
            """interval end, interval end time, end datetime, end timestamp, to time, hora fin, hora
            fim, hora final, interval ending""",
        ),
        "time": Column("date", "hour, hora, interval, intervalo, hour ending, settlement period"),
        "year": Column("number", "ano, anio, anyo, ejercicio"),
        "days": Column(
            "number",
            """days in bill, billing days, days billed, number of days, no of days, num days, days
            of service, service days, days in period, dias, dias facturados, dias faturados, numero
            dias, no dias, nro dias, dias consumo, quantidade dias, qtd dias""",
        ),
        "unit": Column(
            "text",
            "units, usage units, uom, unit measure, unidad, unidades, unidad medida, unidade",
        ),
    },
    required=(("customer_id",), ("period_end", "month"), ("kwh", "register_end")),
    key=("customer_id", "meter_id", "direction", "band", "period_end"),
    id_column="customer_id",
    file_words=("read", "bill", "consum", "lectura", "leitura", "factura", "fatura"),
)

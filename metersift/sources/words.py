"""The words that exports use in English, Spanish and Portuguese, in their `plain` form."""

import re
import unicodedata
from itertools import product

from metersift.tables import Table


def plain(text: str) -> str:
    """Lower case, without accents or punctuation: 'Nº Medidor' and 'no_medidor' are alike."""
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)
    )
    return " ".join(re.findall(r"[^\W_]+", letters.casefold()))


def header_key(text: str) -> str:
    """A header without its spaces and small words: 'Fecha de Inicio' is 'fechainicio'."""
    small = ("de", "del", "do", "da", "la", "of", "the")
    return "".join(word for word in plain(text).split() if word not in small)


def _listed(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]


def _meanings(**lists: str) -> dict[str, str]:
    return {word: meaning for meaning, text in lists.items() for word in _listed(text)}


def _period_edge(*edges: str) -> str:
    """'Service Start Date', 'Billing Period From' and their like."""
    kinds = _listed("period, billing period, service period, billing, bill, service, usage")
    dated = [f"{edge} date" for edge in edges]
    return ", ".join([*dated, *map(" ".join, product(kinds, [*dated, *edges]))])


_CUSTOMER = """customer id, client id, id cliente, cliente id, customer number, customer no,
    account id, account number, account no, codigo cliente, cod cliente, numero cliente,
    no cliente, n cliente, nro cliente, num cliente, numero cuenta, no cuenta, nro cuenta,
    account, cuenta, conta, unidade consumidora, uc, nis, nic, cups, suministro, instalacao,
    contract account, consumer id, consumer number, consumer no, cons no, acct no, acct,
    service point id, premise id, meter point, mpan, customer, client, cliente, contrato,
    contract, property id, portfolio manager id, id"""

# For each of our columns, the headers that mean it, likeliest first.
_HEADERS: dict[Table, dict[str, str]] = {
    "readings": {
        "customer_id": _CUSTOMER,
        "meter_id": """meter number, meter no, meter serial, portfolio manager meter id,
            counter number, id medidor, numero medidor, no medidor, n medidor, nro medidor,
            numero contador, no contador, meter, medidor, contador""",
        "period_start": f"""{_period_edge("start", "from", "begin")}, date from, previous read date,
            fecha desde, fecha inicio, fecha inicial, inicio periodo, periodo desde,
            fecha lectura anterior, fecha anterior, data inicio, data inicial,
            data leitura anterior, start, from, desde, inicio""",
        "period_end": f"""{_period_edge("end", "to")}, date to, current read date, read date,
            reading date, meter read date, mr date, fecha hasta, fecha fin, fecha final,
            fin periodo, periodo hasta, fecha lectura actual, fecha lectura, fecha actual, data fim,
            data final, fim periodo, data leitura atual, data leitura, end, to, hasta, fin, fim,
            ate, invoice date, bill date, fecha factura, date, fecha, data""",
        "month": """billing month, bill month, revenue month, year month, mes, mes referencia,
            mes ano, ano mes, mes facturacion, competencia, referencia, billing period,
            service period, periodo facturacion, periodo facturado, periodo faturamento, period,
            periodo""",
        "year": "ano, anio, anyo, ejercicio",
        "days": "days in bill, billing days, days billed, dias, dias facturados, dias faturados",
        "kwh": """consumption, usage, use, energy, usage quantity, energy used, active energy, used,
            consumed, energy consumption, electricity consumption, electricity usage, consumo,
            energia, energia activa, energia ativa, consumo activa, consumo ativo, consumo medido,
            consumo energia, consumo mensual, consumo mensal, billed, consumo facturado,
            consumo faturado, total consumption, consumo total, quantity""",
        "register_start": """previous reading, previous read, start reading, opening read,
            opening reading, old index, lectura anterior, lectura inicial, leitura anterior,
            leitura inicial""",
        "register_end": """current reading, current read, present reading, end reading,
            closing read, closing reading, new index, meter read, meter reading, lectura actual,
            lectura final, leitura atual, leitura final, register, reading, lectura, leitura""",
        "multiplier": """meter multiplier, meter constant, counter coefficient, multiplicador,
            factor multiplicacion, fator multiplicacao, constante, factor, fator""",
        "unit": "units, usage units, uom, unit measure, unidad, unidades, unidad medida, unidade",
        "direction": "flow, flow direction, sentido",
        "is_estimated": """estimated, estimate, estimation, read type, reading type, mr type,
            estimado, estimada, tipo lectura, tipo leitura""",
        "meter_status": "counter status, counter statue, estado medidor, situacao medidor",
        "reader_remark": """remark, remarks, reading remark, reading remarque, observacion,
            observaciones, observacao, ocorrencia, notes""",
        "payment_rating": "credit rating, calificacion pago, nota pagamento",
    },
    "customers": {
        "customer_id": _CUSTOMER,
        "valid_from": "effective from, vigente desde, valido desde, vigencia",
        "is_active": "active, activo, activa, ativo, ativa",
        "zone": "zona, region, regiao, district, distrito, sector, setor, barrio, bairro",
        "tariff": "tariff type, rate class, tarifa, tipo tarifa, categoria tarifaria",
        "property_type": """premise type, customer type, tipo propiedad, tipo inmueble,
            tipo imovel, tipo cliente, actividad, atividade, classe""",
        "transformer": "transformer id, transformador, trafo",
        "latitude": "lat, latitud",
        "longitude": "lon, lng, long, longitud",
        "name": "customer name, full name, nombre, nombre cliente, nome, nome cliente, titular",
        "address": "service address, street address, direccion, domicilio, endereco",
    },
    "inspections": {
        "customer_id": _CUSTOMER,
        "inspected_on": """inspection date, visit date, date inspected, fecha inspeccion,
            fecha visita, data inspecao, data visita, date, fecha, data""",
        "outcome": """result, inspection result, inspection outcome, finding, resultado,
            resultado inspeccion, resultado inspecao, target, is fraud, fraud, fraude""",
        "is_confirmed": "confirmed, confirmado, confirmada",
        "recovered_kwh": """recovered, recovered energy, energy recovered, energia recuperada,
            recuperado, recuperados""",
    },
}
HEADERS = {
    table: {ours: [header_key(h) for h in (ours, *_listed(text))] for ours, text in names.items()}
    for table, names in _HEADERS.items()
}
HEADERS["readings"]["inspected_on"] = HEADERS["inspections"]["inspected_on"][:-3]

_YES = "1, 1 0, true, t, yes, y, si, s, sim, verdadero, verdadeiro, x"
_NO = "0, 0 0, false, f, no, n, nao, falso"
FLAGS = {
    "is_estimated": _meanings(
        true=f"{_YES}, e, est, estimated, estimate, estimada, estimado, media, promedio",
        false=f"{_NO}, a, r, actual, real, read, normal, leida, lida, medida, customer, smart",
    ),
    "is_active": _meanings(
        true=f"{_YES}, active, connected, activo, activa, vigente, alta, ativo, ativa, ligado",
        false=f"""{_NO}, inactive, closed, disconnected, inactivo, inactiva, baja, inativo,
            inativa, desligado""",
    ),
    "is_confirmed": _meanings(
        true=f"{_YES}, confirmed, confirmado, confirmada",
        false=f"{_NO}, unconfirmed, no confirmado, nao confirmado",
    ),
}
CHOICES = {
    "direction": _meanings(
        **{"import": "import, i, in, delivered, consumption, importacion, importacao, consumo"},
        export="""export, e, out, received, generation, exportacion, exportacao, inyeccion,
            injecao, injetada, generacion, geracao""",
    ),
    "outcome": _meanings(
        fraud="""fraud, theft, tampering, tampered, bypass, illegal connection, fraude, hurto,
            robo, manipulado, conexion ilegal, furto, roubo, gato, ligacao clandestina,
            meter tampering, direct connection, medidor manipulado, conexion directa,
            conexion clandestina, ligacao direta, desvio, com fraude, con fraude,
            1, 1 0, true, yes, si, sim, verdadero, verdadeiro""",
        fault="""fault, faulty, faulty meter, meter fault, defect, defective, falla, fallo, averia,
            defecto, medidor defectuoso, defeito, falha, avaria""",
        clean="""clean, ok, normal, no fraud, not fraud, nothing found, limpio, sin fraude,
            no fraude, sin novedad, sin anomalia, sin irregularidad, correcto, limpo, regular,
            sem fraude, sem irregularidade, 0, 0 0, false, no, nao, falso""",
        no_access="""no access, noaccess, not home, refused, locked, sin acceso, ausente, cerrado,
            sem acesso, fechado, impedido, impedimento""",
        pending="pending, open, scheduled, pendiente, programada, pendente, agendada",
    ),
}

KWH_A_UNIT = {"kwh": 1.0, "wh": 1e-3, "mwh": 1e3, "kbtu": 0.29307107}
OTHER_UNITS = _listed("""therm, therms, ccf, mcf, kcf, m3, ft3, kvar, kvarh, kva, kvah, kw, gj, mj,
    mmbtu, mbtu, gwh, gallons, litres, litros""")
ELECTRICITY = re.compile(r"\b(elec|electric\w*|eletric\w*|activa|ativa|active)\b")
NOT_ELECTRICITY = re.compile(r"\b(gas|gaz|water|agua|steam|vapor|oil|reac?tiva|reactive)\b")
COMMODITY_HEADERS = _listed("type, tipo, metertype, countertype, fuel, commodity, service, clase")

NO_VALUE = frozenset(
    _listed("""na, n a, nan, null, none, no data, not available, n d, nd, s d, sin dato, sin datos,
        sin lectura, sem dados, sem dado, sem leitura, nat""")
) | {""}
# In a text column, shorter marks such as NA may be real codes.
NULL_TEXT = r"null|nan|#?n/a|\\N|not available|sin datos?|sem dados?"
TOTALS = r"(?i)^\W*(grand |sub ?|gran )?((total(es|s)?|totais)($|[ :(])|(suma|soma|sum):?$)"

_MONTHS = """jan january ene enero janeiro, feb february febrero fev fevereiro,
    mar march marzo marco, apr april abr abril, may mayo mai maio, jun june junio junho,
    jul july julio julho, aug august ago agosto,
    sep sept september septiembre setiembre set setembro, oct october octubre out outubro,
    nov november noviembre novembro, dec december dic diciembre dez dezembro"""
MONTH_NUMBERS = {
    name: number for number, names in enumerate(_listed(_MONTHS), 1) for name in names.split()
}


def unit_named(text: str) -> str | None:
    """The unit that a header or cell mentions, such as 'mwh' in 'Consumo (MWh)'."""
    known = (word for word in plain(text).split() if word in KWH_A_UNIT or word in OTHER_UNITS)
    return next(known, None)

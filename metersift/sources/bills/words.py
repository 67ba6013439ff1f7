"""Words that say what a bill's row or column is: a band, an export, a credit, another fuel."""

import re
from functools import lru_cache

from metersift.sources.words import NO_VALUE, any_of, plain

BAND = any_of(
    r"""(?:super )?(?:on|off|mid|semi|part|critical)? ?peak, shoulder, day, night, daytime,
    nighttime, evening, weekends?, weekdays?, controlled load, high rate, low rate, ht, nt, hp, hc,
    hfp, (?:fuera (?:de )?)?(?:punta|pico), (?:super ?)?valle, llano, resto, dia, noche, noite,
    diurn[oa], nocturn[oa], noturn[oa], (?:fora (?:de )?)?ponta, intermedi(?:o|a|ari[oa]),
    reservado, cheias?, (?:super |fora (?:de )?)?vazio, (?:p|t|f|rate|tier|block|band) ?[1-6]"""
)
TOTAL = any_of("totals?, totales, totais, sum, suma, soma, all, all day, overall, combined")
IMPORT = any_of("import, imported, importad[oa], importacion, importacao")
EXPORT = any_of(
    """exports?, exported, exportad[oa], exportacion, exportacao, feed ?in, injected, injection,
    inyeccion, inyectad[oa], injecao, injetad[oa], excedentes?, vertid[oa]"""
)
ELECTRICITY = any_of(r"elec, electric\w*, eletric\w*, energia ac?tiva, active energy, luz")
NOT_ELECTRICITY = any_of(
    """gas, gaz, water, agua, steam, vapor, oil, propane?, propano, butane?, butano, lpg, glp,
    diesel, gasoleo, gasoil, kerosene, coal, coke, carbon, carvao, wood, lena, lenha, pellets?,
    biomass, biomasa, district heat(?:ing)?, sewer, reac?tiva, reactive, kvarh?, demand, demanda"""
)
_CANCELLED = any_of(
    """cancell?ed, void, voided, reversed, annulled, deleted, superseded, anulad[oa],
    estornad[oa], eliminad[oa]"""
)
_CREDIT = any_of(
    """credit (?:note|memo), credit, reversal, cancell?ation, storno, estorno, anulacion,
    cancelamento, nota (?:de )?(?:credito|abono), abono"""
)
# A 'cancelada' bill is void in Portuguese, and paid in much of Spanish.
_UNCLEAR = any_of("cancelad[oa], solar, pv, net, neto, generation, generated, generacion, geracao")
# These undo the ordinary word beside them, as in 'Corrective invoice'.
_IRREGULAR = any_of(
    r"""(?:not|no|nao) valid\w*, correct(?:ive|ion), rectificativa, duplicate, copy, pro ?forma,
    draft, test, adjustment, ajuste, rejected"""
)
_NEGATED = any_of("not, non, no, nao, sin, sem")
_ORDINARY = any_of(
    """paid, unpaid, open, closed, due, overdue, outstanding, issued, sent, posted, printed, billed,
    invoiced, settled, cleared, pending, current, active, inactive, valid, validated, verified,
    approved, complete, completed, processed, ok, good, normal, regular, standard, original, final,
    initial, first, periodic, monthly, bimonthly, quarterly, cycle, invoice, bill, rebill, rebilled,
    reissued, actual, real, estimated, estimate, read, measured, usage, consumption, delivered,
    energy, kwh, smart, ami, amr, analog, analogue, digital, electronic, manual, prepaid, postpaid,
    residential, domestic, commercial, industrial, business, rural, urban, pagad[oa], pag[oa],
    impag[oa], cobrad[oa], emitid[oa], pendiente, pendente, vencid[oa], vigente, abiert[oa],
    abert[oa], quitad[oa], (?:re)?fac?turad[oa], fac?tura, boleta, recibo, (?:in)?ac?tiv[oa],
    valid[oa], estimad[oa], leida, lida, medid[oa], mensual, mensal, consumo, energia, residencial,
    comercial, ningun[oa], nenhum"""
)
# Words that may stand beside a kind of row without changing it.
_FILLERS = any_of(
    """natural, grid, fuel, heating, district, hot, chilled, billing, bill, invoice, usage, use,
    energy, energia, meter, supply, kwh, consumption, consumo, general, geral, grand,
    fac?tura, de, to, no"""
)
_WHOLE_METER = re.compile("|".join(each.pattern for each in (TOTAL, IMPORT, EXPORT)))
# 1.8.0 is all energy in, 1.8.1 its first band, 2.8.0 all energy out; the rest is not energy.
OBIS = re.compile(r"(?<![\d.])(?:1-\d+:)?(\d{1,2})\.([68])\.(\d)(?:\*\d+)?(?![\d.])")

_IN_ORDER = (
    ("cancelled", _CANCELLED),
    ("credit", _CREDIT),
    ("export", EXPORT),
    ("unclear", _UNCLEAR),
    ("use", ELECTRICITY),
    ("skip", NOT_ELECTRICITY),
    ("use", IMPORT),
)
_QUADRANTS = {"a+": "use", "+a": "use", "a-": "export", "-a": "export"}


@lru_cache(maxsize=4096)
def meaning_of(value: str) -> str | None:
    """'use', 'export', 'credit', 'cancelled' or 'skip'; None if the value is not understood."""
    if code := OBIS.search(value):
        return {("1", "8"): "use", ("2", "8"): "export"}.get((code[1], code[2]), "skip")
    if quadrant := _QUADRANTS.get(value.lower()):
        return quadrant
    words = plain(value)
    meaning = next((meaning for meaning, found in _IN_ORDER if found.search(words)), None)
    if meaning == "use" and re.search(r"reac?tiv|demand", words):
        return "skip"
    if meaning in ("cancelled", "credit", "export") and _NEGATED.match(words):
        return "use"
    if meaning:
        return None if meaning == "unclear" else meaning
    if _IRREGULAR.search(words):
        return None
    is_ordinary = words in NO_VALUE or _ORDINARY.search(words) or is_band_or_total(value)
    return "use" if is_ordinary else None


def names_a_row_kind(value: str) -> bool:
    """Whether the value is wholly a kind of row: 'Natural gas' is, and 'Gas Street' is not."""
    if OBIS.fullmatch(value) or value.lower() in _QUADRANTS:
        return True
    words = plain(value)
    if words in ("demand", "demanda"):  # As often a tariff as a register.
        return False
    patterns = (found for _, found in _IN_ORDER if found.search(words))
    return any(not _FILLERS.sub("", found.sub("", words)).strip() for found in patterns)


def names_only_a_row_kind(value: str) -> bool:
    """Whether the value can only describe a row. 'Gas' or 'Export' may describe a customer."""
    words = plain(value)
    is_of_a_row = any(found.search(words) for found in (_CANCELLED, _CREDIT, ELECTRICITY, IMPORT))
    return names_a_row_kind(value) and (is_of_a_row or bool(OBIS.fullmatch(value)))


def is_total(value: str) -> bool:
    """Whether a band's name stands for the whole meter."""
    if code := OBIS.search(value):
        return code[3] == "0"
    rest, named = _WHOLE_METER.subn("", plain(value))
    return named > 0 and not _FILLERS.sub("", rest).strip()


def is_band_or_total(value: str) -> bool:
    return bool(OBIS.search(value) or BAND.search(plain(value)) or TOTAL.search(plain(value)))


# Headers. A column about one of these says nothing of what its row is, whatever its values.
ABOUT_SOMETHING_ELSE = any_of(
    """account, cuenta, conta, customer, client, cliente, contract, contrato, connection, payment,
    pay, pago, pagamento, collection, cobro, name, nombre, nome, address, street, direccion,
    endereco, heating, cooking, industry, business, activity, actividad, atividade, sector,
    building, property, premise, supplier, retailer, fuel source, green, data quality"""
)
CANCELLATION = any_of(r"cancel\w*, void\w*, revers\w*, anula\w*, estorn\w*, storno")
# 'Meter status' and 'Read status' say how a read went, unless their values say more.
DESCRIBES_A_READ = any_of("meter, medidor, read, reading, lectura, leitura, quality, validation")
MARKS_ROWS = any_of(
    """status, estatus, situacion, situacao, fuel, commodity, combustible, combustivel, obis,
    register, registro, direction, channel, canal, suffix, debit credit, dr cr,
    (?:doc|document|bill|invoice|transaction|record|energy|utility) ?(?:type|kind|class),
    (?:tipo|clase) (?:de )?(?:doc|documento|fac?tura|comprobante|energia|movimiento),
    estado (?:de la |de |da )?(?:fac?tura|documento|recibo)"""
)
# These mark rows only if they change within a customer: 'Estado' may be where the customer lives.
MAY_MARK_ROWS = any_of("type, tipo, kind, class, clase, state, estado, service, servicio, flag")
# Rows of one period differ in these without being different things.
BOOKKEEPING_WORDS = any_of(
    """date, fecha, data, time, stamp, timestamp, amount, total, tax, valor, monto, price, charges?,
    balance, batch, load, loaded, file, run, user, modified, created, updated, row, line, index,
    unnamed, seq, version, days, dias, months, kwh, invoice, bill, fac?tura, doc, document, ref"""
)
# A customer's meters differ in these.
METER_WORDS = any_of(
    """tarif+a?, rate, plan, location, site, place, ubicacion, local, floor, make, model, modelo,
    marca, manufacturer, serial, serie, phases?, fases?, voltage, size, digits, route, ruta, rota,
    reader, cycle, description, label, meter, medidor, counter, contador, id, number, no"""
)

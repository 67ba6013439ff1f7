"""The words that exports use in English, Spanish and Portuguese, in their `plain` form."""

import re
import unicodedata
from functools import lru_cache

from metersift.tables import DECLARATIONS


@lru_cache(maxsize=2**14)
def plain(text: str) -> str:
    """Lower case, without accents or punctuation: 'Nº Medidor' and 'no_medidor' are alike."""
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)
    )
    return " ".join(re.findall(r"[^\W_]+", letters.casefold()))


def header_words(text: str) -> str:
    """The `plain` text, with its capitals as gaps: 'GpsLatitude' is 'gps latitude'."""
    return plain(re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", text))


def header_key(text: str) -> str:
    """A header without its spaces and small words: 'Fecha de Inicio' is 'fechainicio'."""
    small = ("de", "del", "do", "da", "la", "of", "the")
    return "".join(word for word in plain(text).split() if word not in small)


def listed(text: str) -> list[str]:
    return [" ".join(word.split()) for word in text.split(",")]


def _meanings(**lists: str) -> dict[str, str]:
    return {word: meaning for meaning, text in lists.items() for word in listed(text)}


# For each of our columns, the headers that mean it, likeliest first.
HEADERS = {
    table: {
        ours: [header_key(name) for name in (ours, *listed(column.headers)) if name]
        for ours, column in declaration.readable.items()
    }
    for table, declaration in DECLARATIONS.items()
}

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
    "is_cancelled": _meanings(true=_YES, false=_NO),
    "is_fraud": _meanings(true=_YES, false=_NO),
    "is_confirmed": _meanings(
        true=f"{_YES}, confirmed, confirmado, confirmada",
        false=f"{_NO}, unconfirmed, no confirmado, nao confirmado",
    ),
}
CHOICES = {
    "kind": _meanings(
        substation="substation, subestacion, subestacao",
        feeder="feeder, alimentador, circuito",
        transformer="transformer, distribution transformer, dt, dtr, transformador, trafo",
    ),
    "direction": _meanings(
        **{
            "import": """import, i, in, 1 8 0, imported, delivered, consumption, importacion,
            importacao, consumo"""
        },
        export="""export, e, out, 2 8 0, exported, received,
            generation, exportacion, exportacao, inyeccion,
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

KWH_A_UNIT = {"kwh": 1.0, "wh": 1e-3, "mwh": 1e3, "gwh": 1e6, "kbtu": 0.29307107, "lakh": 1e5}
KW_A_UNIT = {"kw": 1.0, "mw": 1e3}
OTHER_UNITS = listed("""therm, therms, ccf, mcf, kcf, m3, ft3, kvar, kvarh, kva, kvah, kw, gj, mj,
    mmbtu, mbtu, gallons, litres, litros, mw, mva, mvar, mvarh, mvah""")
# In South Asia a kWh is a 'unit', and MU is a million of them.
_OF_KWH = "(?: of| de)? (?:kwh|units)"
_HOURS = " ?(?:h|hrs?|hours?|horas?)"
_SPELLINGS = {
    "kwh": f"(?:kw|kilo ?(?:watt|vatio)s?){_HOURS}",
    "gwh": f"(?:gw|giga ?(?:watt|vatio)s?){_HOURS}|m ?us?|mkwh|"
    f"(?:millions?|millones|milhoes|mill|mio|mn){_OF_KWH}",
    "mwh": f"(?:mw|mega ?(?:watt|vatio)s?){_HOURS}|"
    rf"(?:thousands?|miles|mil|milhares|(?<!\d )000s?|x ?1000){_OF_KWH}|kwh x ?1000",
    "lakh": f"la(?:kh|c)s?{_OF_KWH}",
}

NO_VALUE = frozenset(
    listed("""na, n a, nan, null, none, no data, not available, n d, nd, s d, sin dato, sin datos,
        sin lectura, sem dados, sem dado, sem leitura, nat, 00 00 0000, 0000 00 00, 00000000""")
) | {""}
# In a text column, shorter marks such as NA may be real codes.
NULL_TEXT = (
    r"[<(\[]?(?:null|nan|undefined|n[/.][ad]\.?|s/d|\\N|not available|sin datos?|sem dados?)[>)\]]?"
    r"|[-–—?.]+|<na>|\((?:none|blank|en blanco|vazio)\)"
)
ERROR_TEXT = r"#[¡¿]?[A-ZÚ/0_]+[!?]|#N/[AD]|#NV|#GETTING_DATA|Err:\d{3}|#{3,}"
TOTALS = (
    r"(?i)^\W*(?:grand |sub ?|gran )?"
    r"(?:(?:totals?|totales|totais)(?:$|[ :(])|(?:suma|soma|sum):?$)"
)

_MONTHS = """jan january ene enero janeiro, feb february febrero fev fevereiro,
    mar march marzo marco, apr april abr abril, may mayo mai maio, jun june junio junho,
    jul july julio julho, aug august ago agosto,
    sep sept september septiembre setiembre set setembro, oct october octubre out outubro,
    nov november noviembre novembro, dec december dic diciembre dez dezembro"""
MONTH_NUMBERS = {
    name: number for number, names in enumerate(listed(_MONTHS), 1) for name in names.split()
}


def with_plain_units(text: str) -> str:
    """The `plain` text, with a multiple such as 'thousand kWh' as the one word for it."""
    words = plain(text)
    for unit, phrases in _SPELLINGS.items():
        words = re.sub(rf"\b(?:{phrases})\b", unit, words)
    return words


@lru_cache(maxsize=2**12)
def unit_named(text: str) -> str | None:
    """The unit that a header or cell mentions, such as 'mwh' in 'Consumo (MWh)'."""
    words = with_plain_units(text).split()
    known = (word for word in words if word in KWH_A_UNIT or word in OTHER_UNITS)
    return next(known, None)


def any_of(phrases: str) -> re.Pattern[str]:
    """Finds one of these comma-separated patterns as whole words of a `plain` text."""
    longest_first = sorted(listed(phrases), key=len, reverse=True)
    return re.compile(rf"\b(?:{'|'.join(longest_first)})\b")

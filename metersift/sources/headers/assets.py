"""Headers about the grid: the energy into an asset, its meter's ratios, and its level."""

import re
from collections.abc import Sequence

from metersift.sources.bills.words import BAND, ELECTRICITY, EXPORT, IMPORT, NOT_ELECTRICITY, TOTAL
from metersift.sources.headers.matching import MONEY
from metersift.sources.words import (
    KW_A_UNIT,
    KWH_A_UNIT,
    any_of,
    plain,
    unit_named,
    with_plain_units,
)

# From the top of the grid down.
LEVELS = {
    "substation": any_of("substation, sub station, subestacion, subestacao"),
    "feeder": any_of("feeder, fdr, alimentador, circuito, circuit"),
    "transformer": any_of("transformer, transformador, trafo, dt, dtr, dtc, xfmr"),
}
_NAMING = any_of(
    """id, code, codigo, cod, no, n, nro, num, number, numero, name, nombre, nome, de, del, do,
    distribution"""
)
NOT_SUPPLIED = any_of(
    r"""billed, billing, sold, sales?, fac?turad[oa]s?, vendid[oa]s?, ventas?, vendas?, loss,
    losses, lost, perdidas?, perdas?, collected, realised, customers?, consumers?, clientes?,
    max\w*, min"""
)
_SUPPLIED = any_of(
    r"""input, supplied, supply, delivered, received, sent, injected, incoming, entrada, entrante,
    (?:entregad|suministrad|inyectad|injetad|fornecid|recibid|recebid|ingresad)[oa]"""
)
_ENERGY = any_of("energy, energia, units, consumption, consumo")
_A_REGISTER = any_of(r"read\w*, lectura, leitura, regist\w+, index, a?cumul\w+, totali[sz]\w+")
_PLAIN_REMARK = any_of(
    r"""in, en, em, net, gross, active, ac?tiva, actual, metered, per, month(?:ly)?, mes, mensu?al,
    period, [a-z], [0-9], [0-9]{2}"""
)
_RATIO = any_of("ratio, multiplier, factor, fator, relacion, relacao, de, do, del")
_TRANSFORMERS = (
    any_of("ct, c t, ctr, tc, rtc, current transformer, current(?= ratio)"),
    any_of("pt, p t, vt, ptr, vtr, tp, rtp, (?:voltage|potential)(?: transformer|(?= ratio))"),
)


def level_named(header: str) -> int | None:
    """The position in `LEVELS` of what a header such as 'DT Code' or 'Feeder' names."""
    words = _NAMING.sub("", plain(header)).strip()
    return next((at for at, each in enumerate(LEVELS.values()) if each.fullmatch(words)), None)


def may_be_supply(header: str) -> bool:
    """Whether a header speaks of energy, other than what was billed or lost."""
    words, unit = plain(header), unit_named(header)
    if MONEY.search(header) or any(x.search(words) for x in (NOT_SUPPLIED, NOT_ELECTRICITY)):
        return False
    is_named = bool(_ENERGY.search(words) or _SUPPLIED.fullmatch(words))
    return unit in KWH_A_UNIT or (unit is None and is_named)


def has_unknown_remark(header: str) -> bool:
    """Whether its brackets hold what may be a scale, as in 'Energy (LU)' and 'Input [k units]'."""
    words = with_plain_units(" ".join(re.findall(r"[(\[](.*?)[)\]]", header)))
    if re.search(r"\b[km] (?:units|kwh)", words):
        return True
    for known in (BAND, TOTAL, IMPORT, EXPORT, ELECTRICITY, _SUPPLIED, _ENERGY, _PLAIN_REMARK):
        words = known.sub("", words)
    return not all(map(unit_named, words.split()))


def supply_columns(header: Sequence[str]) -> list[int]:
    """Those that say that they hold the energy put in; or else those in a unit of power."""
    words = [plain(name) for name in header]
    supplied = [
        at
        for at, name in enumerate(header)
        if may_be_supply(name) and _SUPPLIED.search(words[at]) and not _A_REGISTER.search(words[at])
    ]
    powers = (at for at, name in enumerate(header) if unit_named(name) in KW_A_UNIT)
    return supplied or [at for at in powers if not NOT_SUPPLIED.search(words[at])]


def ratio_columns(header: Sequence[str]) -> tuple[int, ...]:
    """The current transformer's ratio and the voltage transformer's, as far as they are there."""
    found = []
    for kind in _TRANSFORMERS:
        rests = (kind.subn("", plain(name)) for name in header)
        found += [
            at for at, (rest, n) in enumerate(rests) if n and not _RATIO.sub("", rest).strip()
        ][:1]
    return tuple(found)

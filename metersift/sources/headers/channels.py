"""Columns that each hold one channel of a meter: a time-of-use band, or its export."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from metersift.sources.bills.words import BAND, EXPORT, IMPORT, OBIS, TOTAL, meaning_of
from metersift.sources.headers.matching import MONEY, keys_of
from metersift.sources.words import HEADERS, plain

MEASURES = ("kwh", "register_start", "register_end")
Columns = dict[str, tuple[int, ...]]


@dataclass(frozen=True)
class Channel:
    """The columns of one direction and band. The band of a whole meter is ''."""

    direction: str
    band: str
    columns: Columns


@dataclass(frozen=True)
class ChannelHeader:
    """A header such as 'Off-peak kWh', taken apart. A bare one, 'Off-peak', names only a band."""

    ours: str
    direction: str
    band: str
    is_bare: bool = False


def channel_headers(header: Sequence[str]) -> dict[int, ChannelHeader]:
    """By position, the headers that name a band or a direction."""
    found = {at: each for at, name in enumerate(header) if (each := _channel_header(name))}
    has_bands = len({each.band for each in found.values()} - {""}) > 1
    # Alone, 'Day' is a date and 'kWh/day' a rate.
    return {
        at: each
        for at, each in found.items()
        if has_bands or not (each.is_bare or each.band in ("day", "dia"))
    }


def _channel_header(name: str) -> ChannelHeader | None:
    if MONEY.search(name):
        return None
    if code := OBIS.search(name):
        if meaning_of(code[0]) == "skip":
            return None
        ours = _measure_named(OBIS.sub("", name)) or "register_end"
        return ChannelHeader(ours, "export" if code[1] == "2" else "import", code[3].strip("0"))
    words = rest = plain(name)
    for qualifier in (BAND, TOTAL, IMPORT, EXPORT):
        rest = qualifier.sub("", rest, count=1)
    if rest == words:
        return None
    band = found[0].strip() if (found := BAND.search(words)) else ""
    direction = "export" if EXPORT.search(words) else "import"
    if not rest.strip():
        return ChannelHeader("kwh", direction, band, is_bare=True) if band else None
    measure = _measure_named(re.sub(r"\b(en|em|in|na|no|rate|hours?|horas?)\b", "", rest))
    return ChannelHeader(measure, direction, band) if measure else None


def _measure_named(text: str) -> str | None:
    keys = keys_of(text.strip())
    return next((ours for ours in MEASURES if keys & set(HEADERS["readings"][ours])), None)


def channels_of(qualified: Mapping[int, ChannelHeader], unqualified: Columns) -> list[Channel]:
    """The meter's channels that these columns make up, import first.

    A total stands for its bands. Without one, bands' kWh add up, and their registers stay apart.
    """
    channels = []
    for direction in ("import", "export"):
        bands: dict[str, Columns] = {}
        for at, each in qualified.items():
            if each.direction == direction:
                # 'Peak kWh' is a better reading of a band than a bare 'Peak'.
                is_taken = each.ours in bands.setdefault(each.band, {})
                if not (is_taken and each.is_bare):
                    bands[each.band][each.ours] = (at,)
        whole = bands.pop("", {}) | (unqualified if direction == "import" else {})
        channels += _of_direction(direction, whole, bands)
    return channels if channels and channels[0].direction == "import" else []


def _of_direction(direction: str, whole: Columns, bands: dict[str, Columns]) -> list[Channel]:
    def all_hold(ours: str) -> bool:
        return len(bands) > 1 and all(ours in columns for columns in bands.values())

    energy = tuple(at for columns in bands.values() for at in columns.get("kwh", ()))
    if "kwh" in whole and all_hold("kwh"):
        return [Channel(direction, "", whole | {"kwh_of_bands": energy})]
    if "kwh" in whole or "register_end" in whole:
        return [Channel(direction, "", whole)]
    if all_hold("kwh"):
        return [Channel(direction, "", {"kwh": energy})]
    if all_hold("register_end"):
        return [Channel(direction, band, columns) for band, columns in bands.items()]
    return []

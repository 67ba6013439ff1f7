"""What the balance says of a customer or an area, in the reader's language."""

from typing import Any

import pandas as pd

from metersift.language import Language, message

FINDING_NAMES = {
    "loss": message("loss"),
    "new_loss": message("new loss"),
    "balanced": message("balances"),
    "uncertain": message("uncertain"),
    "misfiled": message("misfiled customers"),
    "overbilled": message("bills exceed supply"),
    "dead_meter": message("dead meter"),
    "meter_reads_low": message("meter reads low"),
    "meter_reads_high": message("meter reads high"),
    "not_read": message("not read"),
    "too_few_bills": message("too few bills"),
}
_FINDINGS = {
    "loss": message("At least {kwh} kWh went missing in the months measured."),
    "new_loss": message("A loss began in {month}. At least {kwh} kWh went missing."),
    "balanced": message("Supply and bills agree, within their uncertainty."),
    "uncertain": message("The figures are too uncertain to show a loss or to rule one out."),
    "misfiled": message("No loss is certain once the misfiled customers are allowed for."),
    "overbilled": message("More was billed than supplied. Check which customers it feeds."),
    "dead_meter": message("The supply meter has recorded next to nothing since {month}."),
    "meter_reads_low": message(
        "Since {month}, the supply meter records far less than is billed. Check its wiring."
    ),
    "meter_reads_high": message(
        "Since {month}, the supply meter shows a greater loss than the meter above it. "
        "Check its multiplier."
    ),
    "not_read": message("The supply meter has no recent reading."),
    "too_few_bills": message("Too many bills are missing for a balance."),
}
_MISFILED = message(
    "Some customers seem to be filed under the wrong one of {area} and {neighbour}."
)
_PATROL = message("No customer is likely to account for this loss: patrol the line.")
# The fall is left undated: the customer's chart dates it, and the balance may differ by a month.
_REASONS = {
    "matches_fall": message(
        "{area} is missing {area_kwh} kWh, and the fall in this customer's bills fits that loss"
    ),
    "matches_use": message(
        "{area} is missing {area_kwh} kWh, and that loss fits this customer's size and monthly use"
    ),
    "lossy_area": message(
        "{area} is missing {area_kwh} kWh, but that loss is not traced to this customer"
    ),
}


def area_reason(share: Any, language: Language) -> str | None:
    """For a row of `share_out`. None where the balance says nothing against the customer."""
    if pd.isna(share.evidence):
        return None
    return language.say(
        _REASONS[share.evidence], area=share.area, area_kwh=language.number(share.area_kwh)
    )


def area_sentences(area: Any, language: Language) -> list[str]:
    """For a row of `tables.by_area`: what was found there, and what to do about it."""
    kwh, month = language.number(area.beyond_doubt_kwh), _month(area.since, language)
    sentences = [language.say(_FINDINGS[area.finding], kwh=kwh, month=month)]
    if pd.notna(area.neighbour_id):
        sentences.append(language.say(_MISFILED, area=area.asset_id, neighbour=area.neighbour_id))
    if area.needs_patrol:
        sentences.append(language.say(_PATROL))
    return sentences


def _month(month: float, language: Language) -> str:
    return "" if pd.isna(month) else language.month(int(month))

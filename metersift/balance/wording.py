"""What the balance says of a customer or an area, in the reader's language."""

from functools import partial
from typing import Any

import pandas as pd

from metersift.language import Language, message

FINDING_NAMES = {
    "loss": message("loss"),
    "new_loss": message("new loss"),
    "ended_loss": message("loss has ended"),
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
STEP_NAMES = {
    "patrol": message("patrol the line"),
    "visit": message("visit its customers"),
    "sweep": message("sweep its customers"),
    "add_meters": message("add meters"),
    "await_bills": message("await the next bills"),
    "check_records": message("check the records"),
}
_FINDINGS = {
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
_CAUSES = {
    "no_account": message("Connections on no account are the likely cause."),
    "customers": message("Its own customers are the likely cause."),
    "caught": message("Customers who were already caught account for most of it."),
    "cannot_tell": message(
        "The data cannot tell whether its customers or connections on no account cause it."
    ),
}
_STEPS = {
    "patrol": message("Patrol the line."),
    "visit": message("Visit the likeliest first."),
    "sweep": message(
        "Sweep its customers ({count} not visited lately), the likeliest first. "
        "If that finds nothing, a patrol usually follows."
    ),
    "add_meters": message("Meter the largest transformers below it, to narrow the loss down."),
    "await_bills": message("The next bills will show whether the visits have ended it."),
    "check_records": message(
        "Its customers were visited. Check whether it feeds any who are filed elsewhere. "
        "If not, patrol the line."
    ),
}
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
    sentences = _loss_sentences(area, language)
    if area.finding in _FINDINGS:
        sentences = [language.say(_FINDINGS[area.finding], month=_month(area.since, language))]
    if pd.notna(area.cause):
        count = language.number(area.unvisited_customers)
        sentences += [
            language.say(_CAUSES[area.cause]),
            language.say(_STEPS[area.next_step], count=count),
        ]
    if pd.notna(area.neighbour_id):
        sentences.append(language.say(_MISFILED, area=area.asset_id, neighbour=area.neighbour_id))
    if area.misfiled_kwh > 0:
        sentences.append(
            language.say(
                "If the records prove right, another {kwh} kWh are missing here.",
                kwh=language.number(area.misfiled_kwh),
            )
        )
    return sentences


def _loss_sentences(area: Any, language: Language) -> list[str]:
    """When a loss began, its size, and how it ended if it has."""
    say, month = language.say, partial(_month, language=language)
    sentences = [
        say("A loss began in {month}.", month=month(area.since))
        if pd.notna(area.since)
        else say(
            "Energy has gone missing since at least {month}.", month=month(area.at_least_since)
        ),
        say(
            "At least {kwh} kWh went missing in the months measured.",
            kwh=language.number(area.beyond_doubt_kwh),
        ),
    ]
    if pd.notna(area.ended_by_visit_on):
        day = language.day(area.ended_by_visit_on)
        sentences.append(
            say(
                "It ended in {month}, which the visit of {day} explains.",
                month=month(area.until),
                day=day,
            )
        )
    elif pd.notna(area.until):
        sentences.append(
            say(
                "It ended in {month}, and no visit on record explains that.",
                month=month(area.until),
            )
        )
    return sentences


def _month(month: float, language: Language) -> str:
    return "" if pd.isna(month) else language.month(int(month))

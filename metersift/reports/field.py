"""The words of the phone and the board for rounds, days and kinds of finding."""

from metersift.fieldwork.orders import Round
from metersift.language import Language, message

# What a phone offers for each outcome. The ledger keeps the codes, whatever the crew's language.
KINDS_OF_FINDING = {
    "fraud": {
        "bypass": message("Meter bypassed"),
        "direct_connection": message("Direct connection"),
        "tampered_meter": message("Meter tampered with"),
        "other_fraud": message("Another kind of fraud"),
    },
    "fault": {
        "stopped_meter": message("Meter stopped"),
        "damaged_meter": message("Meter damaged"),
        "wrong_wiring": message("Wrong wiring"),
        "other_fault": message("Another kind of fault"),
    },
}


def finding_in_words(finding: str | None, language: Language) -> str:
    """A phone's code in the language. What a file gave in its own words stays as it is."""
    names = KINDS_OF_FINDING["fraud"] | KINDS_OF_FINDING["fault"]
    return language.translate(names[finding]) if finding in names else finding or ""


def round_name(of: Round, language: Language) -> str:
    month = language.month(of.month) if of.month else ""
    if of.campaign:
        return language.say("Campaign {campaign} ({month})", campaign=of.campaign, month=month)
    return language.say("Queue of {month}", month=month) if month else language.say("Orders")


def day_name(number: int, language: Language) -> str:
    return language.say("Day {day}", day=number) if number else language.say("Any day")

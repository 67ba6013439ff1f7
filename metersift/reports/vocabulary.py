"""Codes that people read. Each is its own English message, so English files keep their codes."""

from metersift.language import Language, message

# Each outcome with its title. Crews send the codes back, so ingest must read every translation.
OUTCOMES = {
    message("fraud"): message("Fraud"),
    message("fault"): message("Meter fault"),
    message("clean"): message("Nothing found"),
    message("no_access"): message("No access"),
    message("pending"): message("Ordered"),
}
YES_OR_NO = (message("yes"), message("no"))

# Other packages write these codes. They are listed here for the catalogues alone.
FLAGS = (message("solar"), message("stuck_meter"), message("empty_home"))
SOURCES = (message("relapse"), message("recheck"))
DRIFT_NAMES = (
    message("monthly use"),
    message("months at zero"),
    message("missing months"),
    message("recent change"),
    message("probability"),
    message("zone"),
    message("tariff"),
    message("property_type"),
)


def in_words(code: str, language: Language) -> str:
    """A code as a page shows it: 'empty_home' is 'empty home'."""
    return language.translate(code).replace("_", " ")

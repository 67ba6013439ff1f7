"""Codes that people read. Each is its own English message, so English files keep their codes."""

import pandas as pd

from metersift.dispatch.places import zone_names
from metersift.language import Language, message

# The readers must understand every translation of these, as crews send the workbook back.
OUTCOMES = (
    message("fraud"),
    message("fault"),
    message("clean"),
    message("no_access"),
    message("pending"),
)
YES_OR_NO = (message("yes"), message("no"))

FLAGS = (message("solar"), message("stuck_meter"), message("empty_home"))
SOURCES = (message("relapse"),)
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
    """For a page: 'empty_home' is 'empty home'."""
    return language.translate(code).replace("_", " ")


def zone_labels(rows: pd.DataFrame, language: Language) -> pd.Series:
    """The same in the workbook and on every page."""
    return zone_names(rows["zone"]).fillna(language.say("No zone"))

"""A visit's outcome as pages show it, with those that only the ledger gives."""

import pandas as pd

from metersift.common.arrays import flags
from metersift.language import message
from metersift.reports.vocabulary import OUTCOMES

_UNCONFIRMED = {"fraud": message("unconfirmed fraud"), "fault": message("unconfirmed fault")}
# No crew reports these, so they stay out of the workbook's list.
TITLES = OUTCOMES | {
    _UNCONFIRMED["fraud"]: message("Fraud, unconfirmed"),
    _UNCONFIRMED["fault"]: message("Meter fault, unconfirmed"),
    message("unsettled"): message("Unsettled: the reports disagree"),
    message("overturned"): message("Overturned on appeal"),
}


def shown_outcome(outcome: str, is_confirmed: bool | None) -> str:
    """A key of `TITLES`. A finding counts as confirmed unless a report says that it is not."""
    return _UNCONFIRMED.get(outcome, outcome) if is_confirmed is False else outcome


def with_shown_outcomes(visits: pd.DataFrame) -> pd.DataFrame:
    is_confirmed = flags(visits, "is_confirmed", default=True)
    outcomes = visits["outcome"]
    return visits.assign(outcome=outcomes.where(is_confirmed, outcomes.replace(_UNCONFIRMED)))

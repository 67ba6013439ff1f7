"""All that a case file holds of one customer."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from metersift.cases.back_billing import BackBilling, Claim
from metersift.cases.billed_days import BilledDays
from metersift.cases.references import Similar
from metersift.common.arrays import dates_of, texts
from metersift.common.months import Month
from metersift.consumption.bills import ledger_of
from metersift.settings.sections import CaseSettings

_SAME_READING = ["period_end", "kwh", "register_end", "direction"]


@dataclass(frozen=True)
class Choice:
    """An entry in a published queue, and what made that queue."""

    month: Month
    campaign: str | None
    revision: int
    selected_as: str
    source: str
    pilot_arm: str | None
    rank: int
    probability: float
    reasons: str
    recipe: str
    model_version: int | None
    code_version: str
    deliveries: list[int]


@dataclass(frozen=True)
class CaseFile:
    """`bills` stood at the visit, or were first issued after it. `reissued` replaced some later.

    `billing` is None unless a fraud was found. `deliveries` numbers those that hold these rows.
    """

    customer_id: str
    record: Mapping[str, str]
    bills: pd.DataFrame
    reissued: pd.DataFrame
    days: BilledDays
    similar: Similar
    events: pd.DataFrame
    visits: pd.DataFrame
    choices: list[Choice]
    billing: BackBilling | None
    settings: CaseSettings
    deliveries: set[int]

    @property
    def claim(self) -> Claim | None:
        """By the method in the settings."""
        return self.billing.claims[self.settings.method] if self.billing else None


def bills_in(readings: pd.DataFrame) -> pd.DataFrame:
    """One customer's bills, oldest first, each with the delivery and line that it came from."""
    readings = readings.reset_index(drop=True)
    bills = ledger_of(readings.assign(line=readings.index)).bills
    rows = readings.loc[bills["line"]].set_axis(bills.index)
    shown = bills[["kwh", "register_end", "is_estimated", "is_export", "delivery"]].assign(
        start=dates_of(bills["start"].to_numpy()),
        end=dates_of(bills["end"].to_numpy()),
        meter_id=texts(rows, "meter_id").fillna(""),
        line=rows.get("line"),
    )
    return shown.sort_values(["end", "is_export"], ignore_index=True)


def reissued_since(earlier: pd.DataFrame, now: pd.DataFrame) -> pd.DataFrame:
    """The readings of `now` that `earlier` lacks, as bills. A row delivered twice is not one."""
    same = [name for name in _SAME_READING if name in now]
    both = now.merge(earlier[same].drop_duplicates(), how="left", on=same, indicator=True)
    return bills_in(now[(both["_merge"] == "left_only").to_numpy()])

"""All that a case file holds of one customer, and the form in which a notice freezes it.

The fields of `CaseFile`, and of all that it holds, are a stored format: a notified case must print
in every later release. A new field needs a default, and any other change a new `_VERSION`.
"""

import json
from dataclasses import dataclass
from datetime import date
from typing import Literal, cast

import pandas as pd
from pydantic import TypeAdapter

from metersift.cases.back_billing import BackBilling, Claim
from metersift.cases.references import FEWEST_DAYS, FEWEST_SIMILAR, Similar
from metersift.cases.rules import Rules, rules_for
from metersift.cases.stored import ByMonth, Rows
from metersift.common.arrays import dates_of, texts
from metersift.common.errors import MetersiftError
from metersift.consumption.bills import ledger_of
from metersift.language import Language
from metersift.settings.sections import CaseSettings, Method

_VERSION = 1
# What is shown of a customer's record. Other columns, such as a bank account, never are.
SHOWN_OF_RECORD = ("name", "address", "zone", "tariff", "property_type", "transformer", "feeder")
_SAME_READING = ["period_end", "kwh", "register_end", "direction"]


@dataclass(frozen=True)
class Entry:
    """A customer's entry in a published queue, and what made that queue."""

    rank: int
    reasons: str | None
    recipe: str
    model_version: int | None
    code_version: str
    deliveries: list[int]


@dataclass(frozen=True)
class Choice:
    """An order, with its entry in the revision that placed it. The office's has neither."""

    month: int
    campaign: str | None
    revision: int | None
    selected_as: str
    source: str
    pilot_arm: str | None
    probability: float | None
    state: str
    note: str | None
    entry: Entry | None


@dataclass(frozen=True)
class Rule:
    """The settings and limits that a claim was worked out by. Its prices are in its lines."""

    method: Literal["auto", Method]
    look_back_months: int
    months_before: int
    highest_months: int
    months_after: int
    currency: str
    fewest_days: int
    fewest_similar: int
    rules: Rules | None = None

    @classmethod
    def of(cls, settings: CaseSettings, outcome: str) -> "Rule":
        rules = rules_for(settings.rules, outcome)
        chosen = rules.over(settings).model_dump(include=set(cls.__annotations__) - {"rules"})
        return cls(**chosen, fewest_days=FEWEST_DAYS, fewest_similar=FEWEST_SIMILAR, rules=rules)


@dataclass(frozen=True)
class Found:
    """The fraud or fault that opened a case, with the case's id in the ledger."""

    case_id: int
    outcome: str
    is_confirmed: bool | None


@dataclass(frozen=True)
class Notice:
    """What the customer was told. `paid` had been collected before that."""

    on: date
    amount: float
    is_by_hand: bool
    due_on: date
    paid: float


@dataclass(frozen=True)
class SourceFile:
    delivery: int
    name: str
    stored_on: date
    sha256: str


@dataclass(frozen=True)
class CaseFile:
    """Everything that the file and the notice print. `finding` and `billing` need a case.

    Attributes:
        bills: As they stood at the visit, or were first issued after it.
        reissued: Those that replaced some of them later.
        language: The office's. The notice is in `customer_language`.
        plain_spanish: The language that 'es' is printed in. Claims that were frozen without it had
            Spain's numbers, and keep them.
    """

    customer_id: str
    record: dict[str, str]
    bills: Rows
    reissued: Rows
    billed_kwh_a_day: ByMonth
    similar: Similar
    events: Rows
    visits: Rows
    choices: list[Choice]
    finding: Found | None
    billing: BackBilling | None
    rule: Rule
    files: list[SourceFile]
    language: str
    customer_language: str
    prepared_on: date
    code_version: str
    notice: Notice | None = None
    plain_spanish: str = "es-ES"

    @property
    def method(self) -> Method:
        """The one that is used or, if none applies, the last that was tried."""
        tried = self.billing.tried if self.billing else ()
        return tried[-1] if tried else cast(Method, self.rule.method)

    @property
    def claim(self) -> Claim | None:
        return self.billing.claims[self.method] if self.billing else None

    @property
    def citation(self) -> str:
        """The text that the claim follows. A method that the text does not allow follows none."""
        rules = self.rule.rules
        if rules is None or (rules.articles and self.method not in rules.articles):
            return ""
        return rules.citation

    def printed_in(self, code: str) -> Language:
        """The language for one of the file's two codes."""
        return Language(self.plain_spanish if code == "es" else code)


def frozen(file: CaseFile) -> str:
    """As JSON, for the ledger."""
    data = json.loads(TypeAdapter(CaseFile).dump_json(file))
    return json.dumps({"version": _VERSION, "file": data}, ensure_ascii=False)


def thawed(claim: str) -> CaseFile:
    stored = json.loads(claim)
    if stored["version"] > _VERSION:
        raise MetersiftError("This case was notified with a later metersift.", "Upgrade this one.")
    return TypeAdapter(CaseFile).validate_python(stored["file"])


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

"""The ledger's records: what was ordered, what crews reported, and what came of it."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from datetime import date
from itertools import count
from typing import Literal, NamedTuple, TypeVar

OrderState = Literal["open", "done", "no_access", "cancelled", "lapsed"]
CaseState = Literal["draft", "notified", "appealed", "settled", "dropped"]


class Subject(NamedTuple):
    """Whom or what a record is about. An erased customer's name is the number of the receipt."""

    kind: Literal["customer", "asset", "place", "erased"]
    name: str

    @classmethod
    def of(
        cls, customer_id: str | None = None, asset_id: str | None = None, place: str | None = None
    ) -> "Subject":
        """The first that is given. A place is the same in any letter case and spacing."""
        if customer_id:
            return cls("customer", customer_id)
        if asset_id:
            return cls("asset", asset_id)
        return cls("place", " ".join((place or "").split()).lower())


@dataclass(kw_only=True)
class Record:
    id: int = 0


@dataclass(kw_only=True)
class Order(Record):
    """A visit that was asked for. Only the fields from `crew` on ever change.

    Attributes:
        month: The queue's month. Crews work it in the month after.
        revision: Of the queue that first listed it. None for an order that no queue made.
        selected_as: A `reserve` entry is a stand-in, and counts only once it is visited.
        closed_as: Why nobody is waiting for it any more. A late report still answers it.
    """

    month: int
    source: str
    campaign: str | None = None
    revision: int | None = None
    selected_as: str = "ordered"
    pilot_arm: str | None = None
    probability: float | None = None
    expected_kwh: float | None = None
    crew: str | None = None
    day: int | None = None
    stop: int | None = None
    note: str | None = None
    state: OrderState = "open"
    closed_as: Literal["cancelled", "lapsed"] | None = None

    @property
    def is_reserve(self) -> bool:
        return self.selected_as == "reserve"


@dataclass(kw_only=True)
class Observations(Record):
    """What can be said of a visit. None is a blank, which says nothing."""

    inspected_on: date
    outcome: str | None = None
    is_confirmed: bool | None = None
    finding: str | None = None
    meter_read: float | None = None
    seals: str | None = None
    note: str | None = None
    crew: str | None = None
    recovered_kwh: float | None = None
    connections_removed: float | None = None
    accounts_opened: float | None = None
    billed_amount: float | None = None
    collected_amount: float | None = None
    cost: float | None = None
    known_on: date | None = None


OBSERVED = tuple(each.name for each in fields(Observations) if each.name != "id")


@dataclass(kw_only=True)
class Report(Observations):
    """One row or form about a visit, as it came. What it says is never changed.

    Attributes:
        through: The id of its delivery, or the name of another road, such as `command`.
        sheet_code: Of the crews' sheet that it was written on.
        is_decision: The office's word, which settles all that was reported before it.
        version: Of a phone's form, whose id is in `through`. A correction is the next version.
        photos: Their names, with spaces between.
    """

    through: str
    visit_id: int = 0
    sheet_code: str | None = None
    version: int | None = None
    photos: str | None = None
    is_decision: bool = False
    is_withdrawn: bool = False


@dataclass(kw_only=True)
class Visit(Observations):
    """The reports of one visit, merged. Its `outcome` may also be `unsettled` or `overturned`.

    Attributes:
        order_id: The order that sent it, found once, when it was first reported.
        is_answer: It is the order's first visit to reach the meter, or else its first attempt.
        is_withdrawn: All its reports are.
    """

    order_id: int | None = None
    is_answer: bool = False
    is_withdrawn: bool = False


@dataclass(kw_only=True)
class Case(Record):
    """What follows a visit that found a fraud or a fault.

    Attributes:
        claim: The bills, rule and prices as JSON, frozen at notice.
        owed_amount: The notified amount, or what a decision left of it.
        due_on: When the first of the monthly `instalments` falls due.
        paid: All that was collected, less reversals. None until anything is said of it.
        written_off: What was given up, less any of it that was since paid or decided away.
        dropped_on: The day on which the office dropped it.
        dropped_by: A draft that its visit dropped opens again if the finding comes back.
    """

    visit_id: int
    state: CaseState = "draft"
    claim: str | None = None
    notified_on: date | None = None
    notified_amount: float | None = None
    appealed_on: date | None = None
    decided_on: date | None = None
    owed_amount: float | None = None
    due_on: date | None = None
    instalments: int = 1
    paid: float | None = None
    written_off: float = 0
    dropped_on: date | None = None
    dropped_by: Literal["office", "decision", "visit"] | None = None


@dataclass(kw_only=True)
class Payment(Record):
    """A reversal has a negative amount. `case_id` is None until the customer has a case."""

    paid_on: date
    amount: float
    through: str
    reference: str | None = None
    case_id: int | None = None
    is_write_off: bool = False
    is_withdrawn: bool = False


Kind = TypeVar("Kind", bound=Record)


@dataclass
class History:
    """Every record of one subject, oldest first. The rules change it, and the ledger stores it."""

    subject: Subject
    new_id: Callable[[], int] = field(default_factory=lambda: count(1).__next__)
    records: list[Record] = field(default_factory=list)

    def all(self, kind: type[Kind]) -> list[Kind]:
        return [each for each in self.records if isinstance(each, kind)]

    def add(self, record: Kind) -> Kind:
        record.id = self.new_id()
        self.records.append(record)
        return record

    @property
    def visits(self) -> list[Visit]:
        """Those that stand, in the order in which they were made."""
        standing = (each for each in self.all(Visit) if not each.is_withdrawn)
        return sorted(standing, key=lambda visit: visit.inspected_on)

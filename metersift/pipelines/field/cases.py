"""The moves that the office makes in a customer's case."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date

from metersift.cases import life
from metersift.cases.case_file import Notice, frozen
from metersift.common.errors import UsageError
from metersift.fieldwork.records import Case, History, Subject
from metersift.pipelines.field.visits import require_known
from metersift.pipelines.job import Job
from metersift.pipelines.results.case import gather_case

_WITHOUT_AMOUNT = ("appeal", "instalments", "drop")
_WITH_AMOUNT = ("payment", "reversal")
# Beyond it, a float no longer holds every cent of a sum of such amounts.
_LARGEST_AMOUNT = 1e12


@dataclass(frozen=True)
class Move:
    """`on` is today by default; for instalments it is the day on which the first falls due."""

    kind: str
    on: date | None = None
    amount: float | None = None
    instalments: int | None = None

    def __post_init__(self) -> None:
        is_agreement = self.kind == "instalments"
        if self.on and self.on > date.today() and not is_agreement:
            raise UsageError(f"{self.on} has not come yet.", f"Give the day of the {self.kind}.")
        if is_agreement != (self.instalments is not None):
            raise UsageError("--record instalments and --instalments N go together.")
        if self.amount is None:
            if self.kind in _WITH_AMOUNT:
                raise UsageError(f"A {self.kind} needs its --amount.")
        elif self.kind in _WITHOUT_AMOUNT:
            raise UsageError(f"--record {self.kind} takes no --amount.")
        elif not (0 if self.kind == "decision" else 0.01) <= self.amount < _LARGEST_AMOUNT:
            raise UsageError(
                f"{self.amount:g} cannot be the amount of a {self.kind}.",
                "Give a positive sum of money. To undo a payment, use --record reversal.",
            )


def record_move(
    job: Job,
    customer_id: str,
    move: Move,
    start: date | None = None,
    visit: date | None = None,
    by: str = "",
) -> None:
    """In the case of the visit made on `visit`, which a customer with only one case can leave out.

    A notice freezes the case's file as it is now, billed from `start` if that is given. The
    ledger names `by` as who made the move, or else the system's user.
    """
    subject, on, days = (
        Subject.of(customer_id),
        move.on or date.today(),
        job.settings.case.days_to_pay,
    )
    require_known(job, subject)
    amount = move.amount and round(move.amount, 2)

    def notify(history: History, case: Case) -> None:
        claimed = amount or (file.claim.amount if file.claim else 0)
        due_on, paid = life.due_after(on, days), life.paid_by(history, case, on)
        notice = Notice(on, claimed, amount is not None, due_on, paid)
        life.notify(history, case, on, frozen(replace(file, notice=notice)), claimed, days)

    moves: dict[str, Callable[[History, Case], None]] = {
        "notice": notify,
        "appeal": lambda _, case: life.appeal(case, on),
        "decision": lambda history, case: life.decide(history, case, on, amount, days),
        "instalments": lambda _, case: life.agree_instalments(case, move.on, move.instalments or 1),
        "payment": lambda history, case: life.pay(history, case, on, amount or 0, "command"),
        "reversal": lambda history, case: life.pay(history, case, on, -(amount or 0), "command"),
        "write-off": lambda history, case: life.write_off(history, case, on, amount, "command"),
        "drop": lambda history, case: life.drop(history, case, on),
    }
    if move.kind == "notice":
        if not job.settings.case.currency:
            raise UsageError(
                "A notice must name its currency, and none is set.",
                "Set case.currency in metersift.yaml, such as EUR, and check case.prices.",
            )
        # Reading bills takes seconds, and other writers must not wait for it.
        file = gather_case(job, customer_id, start, visit)
    with job.ledger.changing(by) as changes:
        for history in changes.histories([subject]):
            moves[move.kind](history, _case_meant(history, visit))


def is_notified(job: Job, customer_id: str, visit: date | None) -> bool:
    case = life.case_of(job.ledger.history(Subject.of(customer_id)), visit)
    return bool(case and case.claim)


def _case_meant(history: History, visit: date | None) -> Case:
    """A move cannot be undone, so the latest of several cases is never assumed."""
    cases = life.cases_by_day(history)
    if len(cases) > 1 and not visit:
        listed = ", ".join(f"{day} ({case.state})" for day, case in cases.items())
        raise UsageError(f"This customer has several cases: {listed}.", "Pick one with --visit.")
    if not (case := life.case_of(history, visit)):
        raise UsageError("No visit has found a fraud or a fault here, so there is no case.")
    return case

"""Where a file's kWh went: into the months, or left out for a stated reason."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, numbers
from metersift.consumption.bills import Ledger
from metersift.consumption.periods import LONGEST_PERIOD_DAYS, Periods
from metersift.findings import CORRECT_THE_ROWS, Finding, Kind
from metersift.findings.deliveries import ENERGY_LOST, NO_MONTHS
from metersift.findings.registry import BY_CODE

# A few odd rows in a small file are reported, and no more.
FEWEST_LOST_ROWS = 10
# Energy that was used and is in no month. What else is left out was never use, or is counted once.
LOSSES = frozenset(
    {"conflicting_duplicate", "contained_bill", "overlap", "long_gap", "negative_use"}
    | {"incomplete_day"}
)
# A file of nothing but these has done its job without giving a month.
_NEED_NO_MONTH = frozenset(
    {"exported_energy", "superseded_bill", "cancelled_bill", "void_bill", "cut_day"}
)
# These two explain kWh, and are never reported as findings.
_NO_ADVANCE = Kind(
    "no_advance",
    "info",
    "Not spread: a read with no usable read before it.",
    "Ingest the earlier reads with this file, or use --column register_start=NAME.",
)
_SETTLED = Kind("settled", "info", "Settled against other bills: reissues, estimates and credits.")


@dataclass(frozen=True)
class LeftOut:
    """Rows whose kWh is in no month, for one cause."""

    cause: Finding
    rows: int
    kwh: float
    is_lost: bool
    is_stored: bool = True


@dataclass
class EnergyAccount:
    """It adds up across batches and parts."""

    in_months: float = 0
    periods: int = 0
    _left_out: dict[Finding, LeftOut] = field(default_factory=dict)

    @property
    def left_out(self) -> list[LeftOut]:
        return sorted(self._left_out.values(), key=lambda each: -abs(each.kwh))

    @property
    def in_file(self) -> float:
        return self.in_months + sum(each.kwh for each in self.left_out)

    def leave_out(self, more: LeftOut) -> None:
        if known := self._left_out.get(more.cause):
            more = replace(more, rows=known.rows + more.rows, kwh=known.kwh + more.kwh)
        self._left_out[more.cause] = more

    def add(self, other: "EnergyAccount") -> None:
        self.in_months += other.in_months
        self.periods += other.periods
        for each in other.left_out:
            self.leave_out(each)


def bill_finding(code: str) -> Finding:
    """For a code by which the ledger or its periods set rows aside, or flag them."""
    return BY_CODE[code](longest_period=LONGEST_PERIOD_DAYS)


def account_of(rows: pd.DataFrame, ledger: Ledger, periods: Periods) -> EnergyAccount:
    """The fate of new rows, whose `line` counts from 1. Earlier rows in the ledger have line 0."""
    spread = periods.rows[periods.rows["line"] > 0]
    measured = spread["kwh"] * numbers(spread, "measured_share", 1)
    account = EnergyAccount(float(measured.sum()), len(spread))

    def leave_out(cause: Finding, kwh: Array) -> None:
        if len(kwh):
            account.leave_out(LeftOut(cause, len(kwh), float(np.nansum(kwh)), cause.code in LOSSES))

    stated = _stated_kwh(rows)
    bills = ledger.bills.loc[ledger.bills["line"] > 0, ["line", "kwh", "is_export", "is_estimated"]]
    for code, positions in _set_aside(ledger, len(rows)):
        leave_out(bill_finding(code), stated[positions])
    # A register's use is known only along its chain, so there the bills say what the rows hold.
    along_chain = bills["kwh"].sum() + sum(each.kwh for each in account.left_out)
    in_rows = along_chain if "register_end" in rows else np.nansum(stated)

    unspread = bills[~np.isin(bills["line"], spread["line"], kind="table")]
    for cause, is_cause in _causes(unspread, periods):
        leave_out(cause, unspread.loc[is_cause, "kwh"].to_numpy())
    if abs(remainder := in_rows - account.in_file) > 1e-9 * abs(in_rows) + 1e-3:
        account.leave_out(LeftOut(_SETTLED(), 0, float(remainder), is_lost=False))
    return account


def _stated_kwh(rows: pd.DataFrame) -> Array:
    advance = numbers(rows, "register_end") - numbers(rows, "register_start")
    metered = np.where(advance >= 0, advance * numbers(rows, "multiplier", 1), np.nan)
    billed = numbers(rows, "kwh")
    return np.where(np.isnan(billed), metered, billed)


def _set_aside(ledger: Ledger, rows: int) -> Iterator[tuple[str, Array]]:
    """The positions of the new rows that became no bill, each under the first code that has it."""
    is_open = np.arange(rows + 1) > 0
    is_open[ledger.bills["line"]] = False
    for code, lines in ledger.set_aside.items():
        yield code, lines[is_open[lines]] - 1
        is_open[lines] = False


def _causes(unspread: pd.DataFrame, periods: Periods) -> Iterator[tuple[Finding, pd.Series]]:
    """Why each of these bills is no period; an estimate is inside the period that confirms it."""
    causes = {
        bill_finding("exported_energy"): unspread["is_export"],
        _NO_ADVANCE(): unspread["kwh"].isna(),
        **{
            bill_finding(code): unspread["line"].isin(lines)
            for code, lines in periods.changed.items()
            if code != "overlap"
        },
        bill_finding("overlap"): ~unspread["is_estimated"],
    }
    is_open = pd.Series(True, unspread.index)
    for cause, applies in causes.items():
        yield cause, is_open & applies
        is_open &= ~applies


def loss_findings(account: EnergyAccount, max_lost_share: float) -> Iterator[Finding]:
    lost = [each for each in account.left_out if each.is_lost]
    # A file may hold a bill twice. Many times over, they are more likely parts that look alike.
    lost += [
        each
        for each in account.left_out
        if each.cause.code == "exact_duplicate" and each.kwh > 2 * account.in_months
    ]
    kwh = sum(abs(each.kwh) for each in lost)
    whole = kwh + account.in_months
    if kwh > max_lost_share * whole and sum(each.rows for each in lost) >= FEWEST_LOST_ROWS:
        cause = max(lost, key=lambda each: abs(each.kwh)).cause
        yield ENERGY_LOST(
            lost=kwh,
            total=whole,
            share=kwh / whole,
            limit=max_lost_share,
            cause=cause.message,
            remedy_of_the_cause=cause.remedy or CORRECT_THE_ROWS,
        )


def no_month_findings(accounts: Sequence[EnergyAccount]) -> Iterator[Finding]:
    """Of one table's stored rows, in files that came together: first reads may open the rest."""
    total = EnergyAccount()
    for account in accounts:
        total.add(account)
    causes = [
        each
        for each in total.left_out
        if each.rows and each.is_stored and each.cause.code not in _NEED_NO_MONTH
    ]
    if causes and not total.periods:
        cause = max(causes, key=lambda each: each.rows).cause
        yield NO_MONTHS(cause=cause.message, remedy_of_the_cause=cause.remedy or CORRECT_THE_ROWS)

"""Where a file's kWh went: into the months, or left out for a stated reason."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, numbers
from metersift.common.findings import Finding
from metersift.consumption.bills import Ledger
from metersift.consumption.periods import Periods
from metersift.quality.meanings import bill_finding, remedy_for

# A few odd rows in a small file are reported, and no more.
FEWEST_LOST_ROWS = 10
# Energy that was used and is in no month. What else is left out was never use, or is counted once.
LOSSES = frozenset(
    {"conflicting_duplicate", "contained_bill", "overlap", "long_gap", "negative_use"}
    | {"incomplete_day"}
)
# A file of nothing but these has done its job without giving a month.
_NEED_NO_MONTH = frozenset({"exported_energy", "superseded_bill", "cancelled_bill", "void_bill"})


@dataclass(frozen=True)
class LeftOut:
    code: str
    why: str
    rows: int
    kwh: float
    is_lost: bool
    is_stored: bool = True


@dataclass
class EnergyAccount:
    """It adds up across batches and parts."""

    in_months: float = 0
    periods: int = 0
    _left_out: dict[str, LeftOut] = field(default_factory=dict)

    @property
    def left_out(self) -> list[LeftOut]:
        return sorted(self._left_out.values(), key=lambda each: -abs(each.kwh))

    @property
    def in_file(self) -> float:
        return self.in_months + sum(each.kwh for each in self.left_out)

    def leave_out(self, more: LeftOut) -> None:
        if known := self._left_out.get(more.why):
            more = replace(more, rows=known.rows + more.rows, kwh=known.kwh + more.kwh)
        self._left_out[more.why] = more

    def add(self, other: "EnergyAccount") -> None:
        self.in_months += other.in_months
        self.periods += other.periods
        for each in other.left_out:
            self.leave_out(each)


def account_of(rows: pd.DataFrame, ledger: Ledger, periods: Periods) -> EnergyAccount:
    """The fate of new rows, whose `line` counts from 1. Earlier rows in the ledger have line 0."""
    spread = periods.rows.loc[periods.rows["line"] > 0, ["line", "kwh"]]
    account = EnergyAccount(float(spread["kwh"].sum()), len(spread))

    def leave_out(code: str, kwh: Array) -> None:
        if len(kwh):
            why = bill_finding(code).message
            account.leave_out(LeftOut(code, why, len(kwh), float(np.nansum(kwh)), code in LOSSES))

    stated = _stated_kwh(rows)
    bills = ledger.bills.loc[ledger.bills["line"] > 0, ["line", "kwh", "is_export", "is_estimated"]]
    for code, positions in _set_aside(ledger, len(rows)):
        leave_out(code, stated[positions])
    # A register's use is known only along its chain, so there the bills say what the rows hold.
    along_chain = bills["kwh"].sum() + sum(each.kwh for each in account.left_out)
    in_rows = along_chain if "register_end" in rows else np.nansum(stated)

    unspread = bills[~np.isin(bills["line"], spread["line"], kind="table")]
    for code, is_cause in _causes(unspread, periods):
        leave_out(code, unspread.loc[is_cause, "kwh"].to_numpy())
    if abs(remainder := in_rows - account.in_file) > 1e-9 * abs(in_rows) + 1e-3:
        why = bill_finding("settled").message
        account.leave_out(LeftOut("settled", why, 0, float(remainder), is_lost=False))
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


def _causes(unspread: pd.DataFrame, periods: Periods) -> Iterator[tuple[str, pd.Series]]:
    """Why each of these bills is no period; an estimate is inside the period that confirms it."""
    causes = {
        "exported_energy": unspread["is_export"],
        "no_advance": unspread["kwh"].isna(),
        **{
            code: unspread["line"].isin(lines)
            for code, lines in periods.changed.items()
            if code != "overlap"
        },
        "overlap": ~unspread["is_estimated"],
    }
    is_open = pd.Series(True, unspread.index)
    for code, applies in causes.items():
        yield code, is_open & applies
        is_open &= ~applies


def loss_findings(account: EnergyAccount, max_lost_share: float) -> Iterator[Finding]:
    lost = [each for each in account.left_out if each.is_lost]
    # A file may hold a bill twice. Many times over, they are more likely parts that look alike.
    lost += [
        each
        for each in account.left_out
        if each.code == "exact_duplicate" and each.kwh > 2 * account.in_months
    ]
    kwh = sum(abs(each.kwh) for each in lost)
    whole = kwh + account.in_months
    if kwh > max_lost_share * whole and sum(each.rows for each in lost) >= FEWEST_LOST_ROWS:
        cause = max(lost, key=lambda each: abs(each.kwh))
        yield Finding(
            "energy_lost",
            "critical",
            f"{kwh:,.0f} of {whole:,.0f} kWh ({kwh / whole:.0%}) would reach no month; "
            f"ingest.max_lost_share allows {max_lost_share:.0%}. Most of it: {cause.why}",
            remedy=remedy_for(cause.code),
        )


def no_month_findings(accounts: Sequence[EnergyAccount]) -> Iterator[Finding]:
    """Of one table's stored rows, in files that came together: first reads may open the rest."""
    together = EnergyAccount()
    for account in accounts:
        together.add(account)
    causes = [
        each
        for each in together.left_out
        if each.rows and each.is_stored and each.code not in _NEED_NO_MONTH
    ]
    if causes and not together.periods:
        cause = max(causes, key=lambda each: each.rows)
        message = f"No row gives the use of any month. Most of them: {cause.why}"
        yield Finding("no_months", "critical", message, remedy=remedy_for(cause.code))

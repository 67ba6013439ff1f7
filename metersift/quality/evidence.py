"""What a delivery's rows show once each customer's are together: one part at a time."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from metersift.common.arrays import NO_DAY, Array, month_of, texts
from metersift.common.findings import Finding, Severity
from metersift.common.months import Month
from metersift.consumption.bills import Ledger, ledger_of, numbered
from metersift.consumption.periods import LONGEST_PERIOD_DAYS, periods_of
from metersift.consumption.registers import chain_contradictions
from metersift.quality.rows import about_lines
from metersift.sources.dates import with_day_and_month_swapped
from metersift.store.deliveries import MonthSummary
from metersift.tables import BOOKKEEPING

MEANINGS: dict[str, tuple[Severity, str]] = {
    "exact_duplicate": ("info", "Counted once: the same bill appears again."),
    "cancelled_bill": ("info", "Not counted: a bill and the credit that cancels it."),
    "superseded_bill": ("info", "Not counted: a credit that cancels a bill delivered earlier."),
    "replaced_estimate": ("info", "Not counted: an estimate beside a real read of the same date."),
    "contained_bill": ("warning", "Not counted: a bill inside a longer one with the same end."),
    "conflicting_duplicate": (
        "warning",
        "Not counted: bills for one meter and date that disagree. If they are parts of one bill, "
        "map the meter_id column or use --option repeated_rows=sum.",
    ),
    "overlap": ("warning", "A period overlaps the one before it; the shared days count once."),
    "first_bill": ("info", "Not spread: a meter's first bill, with no start date or earlier read."),
    "long_gap": ("warning", f"Not spread: over {LONGEST_PERIOD_DAYS} days since the last read."),
    "negative_use": ("warning", "Left missing: negative use that no other bill explains."),
    "is_rollover": ("info", "The register rolled over; use is counted across the turn."),
    "is_backward": ("warning", "The register went back; its fall is not counted as use."),
    "is_bridge": ("info", "The read before was false; use is spread across it."),
    "is_new_meter": ("info", "A new meter's first read."),
    "is_estimated": ("info", "An estimate; it is merged with the real read that follows."),
    "follows_gap": ("info", "Days before this period are not billed; they stay missing."),
    "is_export": ("info", "Exported energy; it is kept apart from use."),
    "is_split": ("info", "Several rows add up to one bill."),
}
_ZEROS_MESSAGE = "Ids that match stored ones but for leading zeros."
_UNKNOWN_MESSAGE = "Ids that match no customer."
_EVENT_CODES = {
    "is_rollover": "register_rollover",
    "is_backward": "backward_register",
    "is_bridge": "false_read",
    "is_new_meter": "meter_swap",
    "is_estimated": "estimated_bill",
    "follows_gap": "billing_gap",
    "is_export": "exported_energy",
    "is_split": "split_bill",
}


@dataclass
class Evidence:
    """Counts, findings and monthly sums, all of which add up across parts."""

    counts: Counter[str] = field(default_factory=Counter)
    findings: list[Finding] = field(default_factory=list)
    months: dict[str, MonthSummary] = field(default_factory=dict)

    def add(self, other: "Evidence") -> None:
        self.counts.update(other.counts)
        self.findings += other.findings
        for month, summary in other.months.items():
            self.months[month] = self.months.get(month, MonthSummary()) + summary


def id_evidence(rows: pd.DataFrame, known_ids: pd.Series, expects_new_ids: bool) -> Evidence:
    """How the rows' ids compare with those that the workspace knows."""
    firsts = rows.drop_duplicates("customer_id")
    ids = firsts["customer_id"]
    known = pd.Index(known_ids.unique())
    strangers = firsts[known.get_indexer(ids) < 0]
    absent = known[pd.Index(ids).get_indexer(known) < 0].str.lstrip("0").unique()
    lost_zeros = absent.get_indexer(strangers["customer_id"].str.lstrip("0")) >= 0
    counts = Counter(ids=len(ids), strangers=len(strangers), lost_zeros=int(lost_zeros.sum()))
    lines = strangers["line"].to_numpy()
    findings = [about_lines("leading_zeros", "warning", _ZEROS_MESSAGE, lines[lost_zeros])]
    if not expects_new_ids:
        findings.append(about_lines("unknown_ids", "warning", _UNKNOWN_MESSAGE, lines[~lost_zeros]))
    return Evidence(counts, findings)


def customer_evidence(rows: pd.DataFrame) -> Evidence:
    key = [name for name in ("customer_id", "valid_from") if name in rows]
    repeated = rows[rows.duplicated(key, keep=False)]
    distinct = repeated.drop_duplicates([name for name in rows if name not in BOOKKEEPING])
    lines = distinct.loc[distinct.duplicated(key, keep=False), "line"].to_numpy()
    message = "A customer has records that disagree; one is used. Date them with valid_from."
    return Evidence(findings=[about_lines("conflicting_customer", "warning", message, lines)])


def bill_evidence(rows: pd.DataFrame, earlier: pd.DataFrame, customers: pd.DataFrame) -> Evidence:
    """What the rows mean as bills, read after the `earlier` rows that they continue or correct."""
    # Earlier rows get line 0, which no row of this file has.
    readings = (
        pd.concat([earlier.assign(line=0), rows], ignore_index=True) if len(earlier) else rows
    )
    ledger = ledger_of(readings)
    bills = ledger.bills
    lines = ledger.set_aside | periods_of(bills).changed
    lines |= {flag: bills["line"].to_numpy()[bills[flag]] for flag in _EVENT_CODES}
    findings = [
        about_lines(_EVENT_CODES.get(name, name), *MEANINGS[name], found[found > 0])
        for name, found in lines.items()
    ]
    evidence = Evidence(
        findings=findings, months=_month_summaries(ledger, earlier, rows, customers)
    )
    if "register_end" in rows:
        evidence.add(_chain_evidence(readings))
    return evidence


def _chain_evidence(readings: pd.DataFrame) -> Evidence:
    rows = numbered(readings)[0]
    links, lines = chain_contradictions(rows)
    is_new = rows["line"] > 0
    lines = lines[lines > 0]
    counts = Counter(links=min(links, int(is_new.sum())), misdated=len(lines))
    if len(lines):
        swapped = with_day_and_month_swapped(rows["end"].to_numpy().astype("datetime64[D]"))
        _, left = chain_contradictions(
            rows.assign(end=rows["end"].mask(is_new, swapped.view("i8")))
        )
        counts["misdated_if_swapped"] = int((left > 0).sum())
    message = "Reads dated against the order of their registers."
    return Evidence(counts, [about_lines("misdated_read", "warning", message, lines)])


def _month_summaries(
    ledger: Ledger, earlier: pd.DataFrame, rows: pd.DataFrame, customers: pd.DataFrame
) -> dict[str, MonthSummary]:
    bills = ledger.bills
    is_new = ((bills["line"] > 0) & ~bills["is_export"]).to_numpy()
    start, end, kwh, customer = (
        bills[name].to_numpy()[is_new] for name in ("start", "end", "kwh", "customer")
    )
    is_measured = (start != NO_DAY) & (end > start) & (kwh >= 0)
    is_used = is_measured & (kwh > 0)
    log_use = np.log(kwh / np.maximum(end - start, 1), where=is_used, out=np.zeros(len(kwh)))
    month, months = pd.factorize(month_of(end - 1))
    is_first_time = ~_is_redelivered(ledger.customer_ids, customer, end, earlier)

    zone_of = texts(customers, "zone").str.lower().set_axis(customers["customer_id"])
    zone, zones = pd.factorize(zone_of[~zone_of.index.duplicated()].reindex(ledger.customer_ids))
    cell = month * (len(zones) + 1) + zone[customer] + 1
    by_zone = np.bincount(cell[is_first_time], minlength=len(months) * (len(zones) + 1))
    by_zone = by_zone.reshape(len(months), len(zones) + 1)
    measured, used, total = (np.bincount(month, each) for each in (is_measured, is_used, log_use))
    summaries = {
        str(Month(index)): MonthSummary(
            bills=by_zone[at].sum(),
            measured=measured[at],
            zeros=measured[at] - used[at],
            log_use=total[at],
            zones=+Counter(dict(zip(zones, by_zone[at, 1:].tolist(), strict=True))),
        )
        for at, index in enumerate(months)
    }
    # Months that hold only credits are listed too: the store finds deliveries by their months.
    every_month = np.unique(month_of(rows["period_end"].unique().to_numpy("M8[D]").view("i8") - 1))
    return {str(Month(index)): MonthSummary() for index in every_month} | summaries


def _is_redelivered(ids: pd.Index, customer: Array, end: Array, earlier: pd.DataFrame) -> Array:
    earlier_end = earlier["period_end"].to_numpy("datetime64[D]").view(np.int64)
    earlier_keys = ids.get_indexer(earlier["customer_id"]) * 2**20 + earlier_end
    return pd.Index(customer * 2**20 + end).isin(earlier_keys)

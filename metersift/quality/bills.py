"""What new rows mean as bills, read after the earlier rows that they continue or correct."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.consumption.bills import encoded_readings, ledger_of
from metersift.consumption.periods import periods_of
from metersift.consumption.registers import chain_contradictions
from metersift.findings import Finding
from metersift.findings.deliveries import DATES_CONTRADICT_REGISTERS, DATES_SEEM_SWAPPED
from metersift.quality.energy import account_of, bill_finding
from metersift.quality.evidence import SHEET, Evidence, about_rows
from metersift.quality.month_summaries import month_summaries
from metersift.settings.sources import setting
from metersift.sources.values.dates import with_day_and_month_swapped

MOST_MISDATED = 0.05
_FLAG_CODES = {
    "is_rollover": "register_rollover",
    "is_backward": "backward_register",
    "is_bridge": "false_read",
    "is_new_meter": "meter_swap",
    "is_estimated": "estimated_bill",
    "follows_gap": "billing_gap",
    "is_export": "exported_energy",
    "is_split": "split_bill",
}
_SHOWN = ("period_start", "period_end", "kwh", "register_start", "register_end")


def bill_evidence(
    rows: pd.DataFrame, earlier: pd.DataFrame, id_column: str, zone_of: pd.Series
) -> Evidence:
    """The ledger's lines are the rows' places here, from 1, since sheets repeat a file's lines."""
    new = rows.drop(columns=SHEET).assign(line=np.arange(len(rows)) + 1)
    new, earlier = (each.rename(columns={id_column: "customer_id"}) for each in (new, earlier))
    readings = pd.concat([earlier.assign(line=0), new], ignore_index=True) if len(earlier) else new
    ledger = ledger_of(readings)
    bills, periods = ledger.bills, periods_of(ledger.bills)
    evidence = Evidence(
        months=month_summaries(ledger, new, earlier, zone_of),
        energy=account_of(new, ledger, periods),
    )
    lines = ledger.set_aside | periods.changed
    lines |= {code: bills["line"].to_numpy()[bills[flag]] for flag, code in _FLAG_CODES.items()}
    if "register_end" in rows:
        evidence.counts, lines["misdated_read"] = _misdated_reads(readings)
    shown = [name for name in (id_column, *_SHOWN) if name in rows]
    quotable = rows[[SHEET, "line", *shown]]
    for code, found in lines.items():
        finding = bill_finding(code)
        if finding.severity == "info":  # Its remedy is for when it refuses a whole file.
            finding = replace(finding, remedy="")
        evidence.findings += about_rows(finding, quotable, found[found > 0] - 1, shown)
    return evidence


def _misdated_reads(readings: pd.DataFrame) -> tuple[Counter[str], Array]:
    rows = encoded_readings(readings)[0]
    links, lines = chain_contradictions(rows)
    is_new = rows["line"] > 0
    counts = Counter(links=min(links, int(is_new.sum())), misdated=int((lines > 0).sum()))
    if counts["misdated"]:
        swapped = with_day_and_month_swapped(rows["end"].to_numpy().astype("datetime64[D]"))
        ends_if_swapped = rows["end"].mask(is_new, swapped.view(np.int64))
        _, left = chain_contradictions(rows.assign(end=ends_if_swapped))
        counts["misdated_if_swapped"] = int((left > 0).sum())
    return counts, lines


def misdated_findings(counts: Counter[str]) -> Iterator[Finding]:
    """From a whole file's counts: whether so many reads are misdated that it is refused."""
    misdated, reads = counts["misdated"], counts["links"]
    if misdated >= 3 and misdated > MOST_MISDATED * reads:
        fewer, option = counts["misdated_if_swapped"], setting("swap_day_and_month", "true")
        kind = DATES_SEEM_SWAPPED if fewer < misdated / 3 else DATES_CONTRADICT_REGISTERS
        yield kind(misdated=misdated, reads=reads, fewer=fewer, option=option)

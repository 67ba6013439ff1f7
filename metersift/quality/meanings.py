"""What each finding about single rows tells the operator."""

from metersift.common.findings import Finding, Severity
from metersift.consumption.periods import LONGEST_PERIOD_DAYS

_ABOUT_BILLS: dict[str, tuple[Severity, str]] = {
    "exact_duplicate": ("info", "Counted once: the same bill appears again."),
    "void_bill": ("info", "Not counted: a bill that is marked as cancelled."),
    "cancelled_bill": ("info", "Not counted: a bill and the credit that cancels it."),
    "superseded_bill": ("info", "Not counted: a credit that cancels a bill delivered earlier."),
    "replaced_estimate": ("info", "Not counted: an estimate beside a real read of the same date."),
    "band_beside_total": ("info", "Counted once: time-of-use bands beside their total."),
    "bands_disagree": (
        "warning",
        "Time-of-use bands do not add up to their total; the total is used.",
    ),
    "contained_bill": ("warning", "Not counted: a bill inside a longer one with the same end."),
    "conflicting_duplicate": (
        "warning",
        "Not counted: bills for one meter and date that disagree.",
    ),
    "overlap": ("warning", "A period overlaps the one before it; the shared days count once."),
    "first_bill": ("info", "Not spread: a meter's first bill, with no start date or earlier read."),
    "long_gap": ("warning", f"Not spread: over {LONGEST_PERIOD_DAYS} days since the last read."),
    "negative_use": ("warning", "Left missing: negative use that no other bill explains."),
    "register_rollover": ("info", "The register rolled over; use is counted across the turn."),
    "backward_register": ("warning", "The register went back; its fall is not counted as use."),
    "false_read": ("info", "The read before was false; use is spread across it."),
    "misdated_read": ("warning", "Reads dated against the order of their registers."),
    "meter_swap": ("info", "A new meter's first read."),
    "estimated_bill": ("info", "An estimate; it is merged with the real read that follows."),
    "billing_gap": ("info", "Days before this period are not billed; they stay missing."),
    "exported_energy": ("info", "Exported energy; it is kept apart from use."),
    "split_bill": ("info", "Several rows add up to one bill."),
    # These two explain kWh, and are never findings.
    "no_advance": ("info", "Not spread: a read with no usable read before it."),
    "settled": ("info", "Settled against other bills: reissues, estimates and credits."),
}

_NAME_THE_METER = "If these are different meters, name the column: --column meter_id=NAME."
_REMEDIES = {
    # Never `repeated_rows=sum`: it would add a reissued bill to the one that it replaces.
    "conflicting_duplicate": (
        "Name the column that tells them apart, with --column meter_id=NAME or --column band=NAME; "
        "or keep one kind of row, with --where 'Column=value'."
    ),
    "contained_bill": _NAME_THE_METER,
    "overlap": _NAME_THE_METER,
    "first_bill": (
        "Ingest the earlier reads with this file, or name the column that gives the period: "
        "--column period_start=NAME, --column days=NAME or --column month=NAME."
    ),
    "no_advance": "Ingest the earlier reads with this file, or use --column register_start=NAME.",
    "long_gap": "Check the years of these dates.",
    "negative_use": "If these are credits, send the bills that they cancel too.",
    "missing_id": "Fill in the ids, or name the column that holds them with --column.",
    "not_a_number": "Write plain numbers in these cells, or leave them empty.",
    "missing_date": "Write a full date in these cells, such as 2025-03-31.",
    "date_out_of_range": "Check the years of these dates.",
    "bad_period": "Check which column starts the period and which ends it.",
    "too_many_cells": "Put quotes around text that holds the file's separator.",
    "bad_coordinates": "Give decimal degrees, such as -28.056, or leave the cells empty.",
}


def bill_finding(code: str) -> Finding:
    severity, message = _ABOUT_BILLS.get(code, ("info", f"Not counted: {code.replace('_', ' ')}."))
    remedy = _REMEDIES.get(code, "") if severity == "warning" else ""
    return Finding(code, severity, message, remedy=remedy)


def remedy_for(code: str) -> str:
    return _REMEDIES.get(code, "Correct these rows in the export.")

"""Findings about what rows mean as bills. The ledger and its periods name these by their codes."""

from metersift.findings import Kind

_NAME_THE_METER = "If these are different meters, name the column: --column meter_id=NAME."

EXACT_DUPLICATE = Kind("exact_duplicate", "info", "Counted once: the same bill appears again.")
VOID_BILL = Kind("void_bill", "info", "Not counted: a bill that is marked as cancelled.")
CANCELLED_BILL = Kind(
    "cancelled_bill", "info", "Not counted: a bill and the credit that cancels it."
)
SUPERSEDED_BILL = Kind(
    "superseded_bill", "info", "Not counted: a credit that cancels a bill delivered earlier."
)
REPLACED_ESTIMATE = Kind(
    "replaced_estimate", "info", "Not counted: an estimate beside a real read of the same date."
)
BAND_BESIDE_TOTAL = Kind(
    "band_beside_total", "info", "Counted once: time-of-use bands beside their total."
)
BANDS_DISAGREE = Kind(
    "bands_disagree",
    "warning",
    "Time-of-use bands do not add up to their total; the total is used.",
)
CONTAINED_BILL = Kind(
    "contained_bill",
    "warning",
    "Not counted: a bill inside a longer one with the same end.",
    _NAME_THE_METER,
)
CONFLICTING_DUPLICATE = Kind(
    "conflicting_duplicate",
    "warning",
    "Not counted: bills for one meter and date that disagree.",
    # Never `repeated_rows=sum`: it would add a reissued bill to the one that it replaces.
    "Name the column that tells them apart, with --column meter_id=NAME or --column band=NAME; "
    "or keep one kind of row, with --where 'Column=value'.",
)
OVERLAP = Kind(
    "overlap",
    "warning",
    "A period overlaps the one before it; the shared days count once.",
    _NAME_THE_METER,
)
FIRST_BILL = Kind(
    "first_bill",
    "info",
    "Not spread: a meter's first bill, with no start date or earlier read.",
    "Ingest the earlier reads with this file, or name the column that gives the period: "
    "--column period_start=NAME, --column days=NAME or --column month=NAME.",
)
LONG_GAP = Kind(
    "long_gap",
    "warning",
    "Not spread: over {longest_period} days since the last read.",
    "Check the years of these dates.",
)
NEGATIVE_USE = Kind(
    "negative_use",
    "warning",
    "Left missing: negative use that no other bill explains.",
    "If these are credits, send the bills that they cancel too.",
)
REGISTER_ROLLOVER = Kind(
    "register_rollover", "info", "The register rolled over; use is counted across the turn."
)
BACKWARD_REGISTER = Kind(
    "backward_register", "warning", "The register went back; its fall is not counted as use."
)
FALSE_READ = Kind("false_read", "info", "The read before was false; use is spread across it.")
MISDATED_READ = Kind(
    "misdated_read", "warning", "Reads dated against the order of their registers."
)
METER_SWAP = Kind("meter_swap", "info", "A new meter's first read.")
ESTIMATED_BILL = Kind(
    "estimated_bill", "info", "An estimate; it is merged with the real read that follows."
)
BILLING_GAP = Kind(
    "billing_gap", "info", "Days before this period are not billed; they stay missing."
)
EXPORTED_ENERGY = Kind("exported_energy", "info", "Exported energy; it is kept apart from use.")
SPLIT_BILL = Kind("split_bill", "info", "Several rows add up to one bill.")

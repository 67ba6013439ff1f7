"""Findings about reports and payments, once the ledger has taken them in."""

from metersift.findings import Kind

UNSETTLED_VISITS = Kind(
    "unsettled_visits",
    "warning",
    "Visits whose reports name two outcomes, or none: {visits:,}. All the reports are kept, and "
    "no model learns from these visits.",
    "'metersift status' lists them. Settle each with 'metersift visit ID --outcome OUTCOME'.",
)
TAKEN_AS_PAYMENTS = Kind(
    "taken_as_payments",
    "warning",
    "Rows that add only a collected amount to an earlier finding were taken as payments: {rows:,}.",
    "Send payments with --payments. To correct a visit's total, send its billed_amount beside it.",
)
PAYMENTS_WITHOUT_CASE = Kind(
    "payments_without_case",
    "warning",
    "Payments by customers with no fraud or fault found by that day: {payments:,}. They are kept, "
    "and count once the finding is on record.",
    "'metersift export payments' shows them with no case_id.",
)

"""Findings about single rows. The suites in expectations/ name these by their codes."""

from metersift.findings import Kind, bad_row, left_out

MISSING_ID = bad_row(
    "missing_id",
    "the id is empty or longer than 64 characters",
    "Fill in the ids, or name the column that holds them with --column.",
)
ROUNDED_ID = Kind(
    "rounded_id",
    "critical",
    "A spreadsheet rounded ids into the form 1.23E+11. Export ids as text.",
)
MISSING_DATE = bad_row(
    "missing_date",
    "{column} is empty or not a date",
    "Write a full date in these cells, such as 2025-03-31.",
)
DATE_OUT_OF_RANGE = bad_row(
    "date_out_of_range",
    "{column} is over 68 years ago or over 400 days ahead",
    "Check the years of these dates.",
)
BAD_PERIOD = bad_row(
    "bad_period",
    "the period ends before it starts, or is longer than 1,830 days",
    "Check which column starts the period and which ends it.",
)
USE_OUT_OF_RANGE = bad_row("use_out_of_range", "{column} is negative or beyond ten billion")
KWH_OUT_OF_RANGE = bad_row(USE_OUT_OF_RANGE.code, "kwh is beyond ten billion")
REGISTER_OUT_OF_RANGE = bad_row("register_out_of_range", "{column} is negative or too large")
BAD_MULTIPLIER = bad_row(
    "bad_multiplier", "the multiplier is zero, negative or too large, and there is no kwh"
)
BAD_RATING = bad_row("bad_rating", "payment_rating is not between 0 and 5")
BAD_LATITUDE = Kind(
    "bad_coordinates",
    "warning",
    "latitude is not between -90 and 90, so the row is stored with no coordinates.",
    "Give degrees, such as -28.056, or leave the cells empty.",
)
BAD_LONGITUDE = BAD_LATITUDE.variant(
    sentence="longitude is not between -180 and 180, so the row is stored with no coordinates."
)
MISSING_OUTCOME = Kind(
    "missing_outcome",
    "warning",
    "Rows with a date and no outcome. They are stored, and count once their visit has an outcome.",
    "If no other file gives it, fill it in and send this one again.",
)
NO_OUTCOME_COLUMN = MISSING_OUTCOME.variant(
    severity="info",
    sentence="The file has money and no outcomes. A row counts once its visit has an outcome.",
    remedy="",
)
AMOUNT_OUT_OF_RANGE = bad_row("amount_out_of_range", "{column} is negative or too large")
MISSING_AMOUNT = bad_row("missing_amount", "the amount is empty or 0")
PAYMENT_OUT_OF_RANGE = bad_row(AMOUNT_OUT_OF_RANGE.code, "amount is beyond a million million")
COUNT_OUT_OF_RANGE = bad_row("count_out_of_range", "{column} is negative or too large")
MISSING_KIND = bad_row("missing_kind", "the kind is missing")
BAD_NAMEPLATE = bad_row("bad_nameplate", "{column} is negative or too large")
BAD_LOSS_SHARE = bad_row(
    "bad_loss_share", "technical_loss_share is not a share from 0 to under 1, such as 0.03"
)
ERASED_CUSTOMER = left_out("erased_customer", "rows of a customer who was erased")
ROWS_ERASED = Kind(
    "rows_erased",
    "info",
    "A customer's rows were erased from this delivery. That is the only edit a delivery ever gets.",
)

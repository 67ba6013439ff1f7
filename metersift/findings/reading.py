"""Findings about reading a file: what keeps it from being read, and rows that are not data."""

from metersift.findings import Kind, bad_row, left_out, rows

# The header. A critical finding here refuses the file, and cannot be overridden.
MISSING_COLUMN = Kind(
    "missing_column",
    "critical",
    "No column holds {names}. The header reads: {header}.",
    "Name it with --column {ours}=NAME{other_way}. If the header is garbled, try "
    "--option encoding=NAME.",
)
AMBIGUOUS_COLUMN = Kind(
    "ambiguous_column",
    "critical",
    "Columns {columns} could each be {ours}.",
    "Choose with --column {ours}=NAME.",
)
ASSETS_OF_ANOTHER_KIND = AMBIGUOUS_COLUMN.variant(
    sentence="Column '{column}' would be the asset's id, but the rows are of kind {kind}.",
    remedy="Name the column of their own ids with --column asset_id=NAME.",
)
MONTH_TWICE = Kind(
    "month_twice",
    "critical",
    "Columns '{first}' and '{second}' are in the same month.",
    "Export one column a month, or add them up: --option repeated_rows=sum.",
)

# Columns that are not read, and could change the meaning of the rest.
_OR_IGNORE = " If it does not matter: {ignore_option}."
UNREAD_COLUMN = Kind(
    "unread_column",
    "critical",
    "Column '{column}' is not read, but it may hold {ours}.",
    "If it does: {column_option}." + _OR_IGNORE,
)
UNREAD_BANDS = UNREAD_COLUMN.variant(
    sentence="{columns} may be use that is not in '{kwh_column}'.",
    remedy="If so: {option_with_them}. If not: {option_without_them}.",
)
UNKNOWN_ROW_KIND = UNREAD_COLUMN.variant(
    sentence="Column '{column}' may say what a row is, and metersift does not know {unknown} "
    "among its values ({values}).",
    remedy="Say what each means, as in {meaning_option}; the others are export, credit, "
    "cancelled and skip." + _OR_IGNORE,
)
UNKNOWN_ROW_STATE = UNREAD_COLUMN.variant(
    sentence="Column '{column}' may say which rows count, and metersift does not know {unknown}.",
    remedy="Say of each whether it counts ({use_option}) or not ({skip_option})." + _OR_IGNORE,
)
UNREAD_RATIO = UNREAD_COLUMN.variant(
    sentence="Column '{column}' holds a ratio that may not be part of '{multiplier}'.",
    remedy="If they multiply: {option_with_them}. If it is: {option_without_them}.",
)
SECOND_OUTCOME = UNREAD_COLUMN.variant(
    sentence="On line {line}, column '{column}' reports a loss, and '{outcome}' a clean visit.",
    remedy="Say which is the outcome: {other_option} or {own_option}.",
)
UNSIGNED_REVERSAL = UNREAD_COLUMN.variant(
    sentence="On line {line}, column '{column}' marks a reversal, but its amount is positive.",
    remedy="Export reversals as negative amounts, or leave out what was reversed." + _OR_IGNORE,
)
UNREAD_HEMISPHERE = UNREAD_COLUMN.variant(
    sentence="Column '{column}' may give the coordinates their signs, but it is not understood.",
    remedy="Write N, S, E or W in it." + _OR_IGNORE,
)
LATE_ROW_KIND = UNREAD_COLUMN.variant(
    sentence="Far down the file, column '{column}' starts to mark rows as '{value}'.",
    remedy="Confirm it: {meaning_option}." + _OR_IGNORE,
)
CREDITS_WITHOUT_KWH = UNREAD_COLUMN.variant(
    sentence="Column '{column}' marks credits ('{value}'), but no column holds their kWh.",
    remedy="Export the kWh too, or leave out the credits and the bills that they cancel.",
)
UNNAMED_TOTAL = UNREAD_COLUMN.variant(
    sentence="In column '{column}', the rows of '{value}' add up the others ({values}).",
    remedy="If they are totals: {total_option}. If not: {use_option}.",
)
REPEATED_PERIODS = UNREAD_COLUMN.variant(
    sentence="Column '{column}' is not read, but it tells apart rows of one customer and period "
    "({values}).",
    remedy="If they are all use, and add up: {column_option}. Otherwise say what a value means, "
    "as in {meaning_option}; the others are use, total, credit, cancelled and skip." + _OR_IGNORE,
)
FEW_REPEATED_PERIODS = UNREAD_COLUMN.variant(
    severity="warning",
    sentence=f"{REPEATED_PERIODS.sentence} {REPEATED_PERIODS.remedy}{{if_sampled}}",
    remedy="",
)

# The values, where they can be read in more than one way.
DECIMAL_MARK = Kind(
    "decimal_mark",
    "critical",
    "In column '{column}', {value} could hold a decimal mark or a thousands mark.",
    "Say which mark is the decimal one: --option decimal=point or --option decimal=comma.",
)
DATE_ORDER = Kind(
    "date_order",
    "critical",
    "In column '{column}', {value} could have the day or the month first.",
    "Say which: --option date_order=dmy or --option date_order=mdy.",
)
MIXED_DATE_ORDERS = Kind(
    "mixed_date_orders",
    "critical",
    "It has dates in both orders, such as {one} and {another}.",
    "Export it again with one kind of date, at best YYYY-MM-DD.",
)
MIXED_UNITS = Kind(
    "mixed_units",
    "critical",
    "Columns {columns} are in different units.",
    "Export them in one, or choose: --column kwh=NAME.",
)
NOT_ENERGY = Kind(
    "not_energy",
    "critical",
    "Its use is in {unit}, which is not a unit of electric energy.",
    "metersift reads electricity in kWh, Wh, MWh, GWh or kBtu. Supply may be in kW or MW, if all "
    "of it is logged at one step.",
)
UNKNOWN_SCALE = Kind(
    "unknown_scale",
    "critical",
    "'{column}' names a scale or unit that metersift does not know.",
    "Say what the figures are in, as in --option unit=MWh, or export them in kWh.",
)
UNCLEAR_MONEY = UNKNOWN_SCALE.variant(
    sentence="'{text}' suggests that the money in '{column}' is not in whole currency.",
    remedy="If it is: {option}. Otherwise end its header in (cents), (thousands), (lakhs), "
    "(millions) or (crores).",
)
NOT_MULTIPLIED = Kind(
    "not_multiplied",
    "critical",
    "Column '{column}' is the registers' difference, without their multiplier.",
    "To multiply the registers: --column kwh=. If it is the energy as it stands: {option}.",
)
MAYBE_NOT_MULTIPLIED = NOT_MULTIPLIED.variant(
    sentence="No registers show whether the energy is already multiplied by '{column}'.",
    remedy="To multiply it: {option}. If it is the energy as it stands: --column kwh_times=.",
)
IMPLAUSIBLE_NAMEPLATE = Kind(
    "implausible_nameplate",
    "critical",
    "Column '{column}' is about a thousand times off for a transformer's {ours}.",
    "Say what it is in, as in {option}.",
)
ODD_RATING = IMPLAUSIBLE_NAMEPLATE.variant(
    sentence="On line {line}, '{column}' is {value}, which may be in MVA and not in kVA.",
    remedy="If all are kVA: {option}; likewise for MVA. Otherwise write the unit in such cells, "
    "as in '{value} MVA'.",
)
UNREAD_UNITS = IMPLAUSIBLE_NAMEPLATE.variant(
    sentence="Column '{column}' is not read, but it may hold the unit of '{figures}'.",
    remedy="If all are in one unit: {option}. Otherwise put each in its cell." + _OR_IGNORE,
)
UNREAD_SCALES = UNKNOWN_SCALE.variant(
    sentence=UNREAD_UNITS.sentence,
    remedy="If all are in one unit: {option}. Otherwise export a file for each." + _OR_IGNORE,
)
NOT_DEGREES = Kind(
    "not_degrees",
    "critical",
    "Column '{column}' holds values such as {value}, which are not degrees.",
    "Export latitude and longitude in degrees (WGS 84), or do without: {ignore_option}.",
)
DAY_IN_NO_ZONE = Kind(
    "day_in_no_zone",
    "critical",
    "Column '{column}' holds one time of day in UTC, which may be noon or the next midnight.",
    "Give the zone, as in --option timezone=America/Bogota.",
)
READ_DATE_OR_MONTH = Kind(
    "read_date_or_month",
    "critical",
    "Column '{column}' holds firsts of months, which may be read dates or name the month.",
    "Say which: {read_date_option} or {month_option}.",
)
OPENINGS_ALL_ZERO = Kind(
    "openings_all_zero",
    "critical",
    "Column '{column}' is always 0, so each bill would be its meter's whole read.",
    "If each read goes on from the last: --column register_start=. If each does start from 0: "
    "{column_option}.",
)

# Rows that are not the table's data.
EMPTY_ROW = left_out("empty_row", "the row is empty")
TOTALS_ROW = left_out("totals_row", "the row is a total")
REPEATED_HEADER = left_out("repeated_header", "the row repeats the header")
NOTE_ROW = left_out("note_row", "the row is a note")
UNITS_ROW = left_out("units_row", "the row names the units")
WHERE = left_out("where", "the row is not {condition}")
NOT_VISITED = left_out("not_visited", "nothing is filled in")
NO_VALUE = left_out("no_value", "there is no reading")
OTHER_UNIT = left_out("other_unit", "'{unit}' is not a unit of electric energy")
NOT_ELECTRICITY = left_out("not_electricity", "'{column}' is '{value}'{in_unit}")
LEFT_OUT = NOT_ELECTRICITY.variant(code="left_out")

# Rows that cannot be read.
TOO_MANY_CELLS = bad_row(
    "too_many_cells",
    "the row has more cells than the header",
    "Put quotes around text that holds the file's separator.",
)
UNFINISHED_ROW = bad_row(
    "unfinished_row",
    "something is filled in, but neither the date nor the outcome",
    "Fill both in, and send the file again.",
)
ERROR_CELL = bad_row("error_cell", "'{column}' holds an error")
NOT_A_NUMBER = bad_row(
    "not_a_number",
    "'{column}' is not a number",
    "Write the right figures in these cells, as plain numbers.",
)
NOT_A_DATE = bad_row("not_a_date", "'{column}' is not a date")
NOT_A_MONTH = bad_row(NOT_A_DATE.code, "'{column}' is not a month")
NOT_A_TIME = bad_row(NOT_A_DATE.code, "'{column}' is not a time")
WRONG_YEAR = bad_row(NOT_A_DATE.code, "the year is wrong")
UNKNOWN_WORD = bad_row("unknown_word", "'{column}' holds '{value}', which is not one of {choices}")
MANY_UNKNOWN_WORDS = bad_row(UNKNOWN_WORD.code, "'{column}' is not one of {choices}")
OUTCOMES_DISAGREE = bad_row("outcomes_disagree", "'{column}' says fraud, and '{other}' denies it")
UNKNOWN_UNIT = bad_row("unknown_unit", "the unit '{unit}' is not known")
BANDS_EXCEED_TOTAL = bad_row(
    "bands_exceed_total",
    "'{column}' is less than its bands (if it is one of them, see --column kwh=A+B)",
)
SWAPPED_DATES = bad_row(
    "swapped_dates", "its dates seem to have day and month the other way round from the rest"
)

# A smart meter's intervals.
INTERVAL_WITHOUT_ID = bad_row(rows.MISSING_ID.code, "the id is empty", rows.MISSING_ID.remedy)
CANCELLED_INTERVAL = left_out(LEFT_OUT.code, "the row is cancelled")
REPEATED_INTERVAL = left_out("repeated_interval", "the same interval appears again")
CONFLICTING_INTERVAL = bad_row("conflicting_interval", "rows for one meter and time disagree")
INTERVAL_GAP = Kind(
    "interval_gap", "info", "Days that lack some intervals; they count for the time measured."
)
DAYS_IN_UTC = Kind(
    "days_in_utc",
    "warning",
    "The stamps are in UTC, and so are the days and months. For local ones, give the zone, as in "
    "--option timezone=America/Bogota.",
)

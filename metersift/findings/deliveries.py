"""Findings about a file as a whole, or several: its rows, ids, months and network."""

from metersift.findings import Kind

_IDS_AS_TEXT = "Export ids as text."
_ADD_THE_ASSETS = "Add those assets to the network file, or correct the ids."

UNREADABLE_FILE = Kind("unreadable_file", "critical", "{cause}", "{remedy}")
UNKNOWN_OUTCOME = Kind(
    "unknown_outcome",
    "critical",
    "Column '{column}' has outcomes that are not known: {words}.",
    "Say what each means, as in {option}; the others are fault, clean, no_access and pending.",
)
NO_ROWS = Kind(
    "no_rows",
    "critical",
    "No row is left to store.{commonest_cause}",
    "Check that it is the right file, and how its columns were read.",
)
TOO_MANY_BAD_ROWS = Kind(
    "too_many_bad_rows",
    "critical",
    "{bad:,} of {rows:,} rows are bad; ingest.max_bad_share allows {share:.0%}. "
    "Most often: [{code}] {cause}",
    "{remedy_of_the_cause}",
)
ENERGY_LOST = Kind(
    "energy_lost",
    "critical",
    "{lost:,.0f} of {total:,.0f} kWh ({share:.0%}) would reach no month; "
    "ingest.max_lost_share allows {limit:.0%}. Most of it: {cause}",
    "{remedy_of_the_cause}",
)
NO_MONTHS = Kind(
    "no_months",
    "critical",
    "No row gives the use of any month. Most of them: {cause}",
    "{remedy_of_the_cause}",
)
MISSING_COLUMNS = Kind(
    "missing_columns", "warning", "The last delivery had columns that this one lacks: {columns}."
)
DATES_CONTRADICT_REGISTERS = Kind(
    "dates_contradict_registers",
    "critical",
    "{misdated:,} of {reads:,} reads are dated against the order of their registers.",
    "Check the dates, and that each meter has an id of its own.",
)
DATES_SEEM_SWAPPED = DATES_CONTRADICT_REGISTERS.variant(
    sentence=DATES_CONTRADICT_REGISTERS.sentence
    + " With day and month exchanged wherever the day is 12 or less, {fewer:,} are.",
    remedy="Use {option}.",
)

IDS_LOST_ZEROS = Kind(
    "ids_lost_zeros",
    "critical",
    "{count:,} of {ids:,} ids match stored ones only without their leading zeros.",
    _IDS_AS_TEXT,
)
LEADING_ZEROS = Kind(
    "leading_zeros", "warning", "Ids that match stored ones but for leading zeros.", _IDS_AS_TEXT
)
IDS_UNMATCHED = Kind(
    "ids_unmatched",
    "critical",
    "{count:,} of {ids:,} ids match no stored {customer_or_asset}.",
    "Check the {id} column, or ingest their {table} file with this one.",
)
ALL_IDS_NEW = IDS_UNMATCHED.variant(remedy="Check the {id} column.")
UNKNOWN_IDS = Kind(
    "unknown_ids", "warning", "Ids that match no customer.", "Send their customer records."
)
CONFLICTING_CUSTOMER = Kind(
    "conflicting_customer",
    "warning",
    "A customer has records that disagree; one is used.",
    "Date them with valid_from.",
)
IDENTIFIER_COLUMN = Kind(
    "identifier_column",
    "info",
    "Column '{column}' is nearly unique to a customer, so it is kept as an identifier: "
    "no model learns from it and no reason cites it.",
)

MONTH_OF_ZEROS = Kind(
    "month_of_zeros",
    "critical",
    "{zeros:,} of the {bills:,} bills of {month} are zero.",
    "Export the month again once it has been billed.",
)
UNIT_SHIFT = Kind(
    "unit_shift",
    "critical",
    "Typical use in {month} is {ratio:,.0f} times {higher_or_lower} than in {earlier_month}.",
    "If the unit changed, say so: {option}.",
)
UNIT_SHIFT_WITHIN_FILES = UNIT_SHIFT.variant(
    remedy="Export every month in one unit, or give each row's unit in a column."
)
TRUNCATED_EXPORT = Kind(
    "truncated_export",
    "critical",
    "{month} has {bills:,} bills; recent months had at least {fewest:,}.",
    "Send the whole month. If it comes in several files, send them together.",
)
SHORT_MONTH_BESIDE_WHOLE_ONES = TRUNCATED_EXPORT.variant(severity="warning")
STRAY_BILLS = Kind(
    "stray_bills",
    "warning",
    "A few bills are dated after {month}, the latest whole month: {counts}. "
    "They are stored, but no queue is made for their months.",
    "If their dates are wrong, withdraw the delivery and send it corrected.",
)
MISSING_ZONE = Kind(
    "missing_zone",
    "critical",
    "Zone '{zone}' has {bills:,} new bills; it had at least {fewest:,} a month.",
    "Send that zone's bills together with these.",
)

_CHECK_THE_COLUMNS = (
    "A constant factor is a misread column before it is a theft. Check which column is the energy "
    "(--column kwh=NAME), the meter's ratios (--column multiplier=NAME) and the unit "
    "(--option unit=NAME)."
)
SUPPLY_OVER_BILLS = Kind(
    "supply_off_bills",
    "critical",
    "Assets that were supplied about {times:,.0f} times what their customers were billed.",
    _CHECK_THE_COLUMNS,
)
SUPPLY_UNDER_BILLS = SUPPLY_OVER_BILLS.variant(
    sentence="Assets whose customers were billed about {times:,.0f} times what was supplied."
)
SUPPLY_OVER_RATING = Kind(
    "supply_over_rating",
    "critical",
    "Assets that were supplied about {times:,.0f} times what their rated_kva can carry.",
    _CHECK_THE_COLUMNS,
)
FAR_COORDINATES = Kind(
    "far_coordinates",
    "warning",
    "Rows that lie far from the rest of the territory.",
    "Check their coordinates.",
)
MIRRORED_COORDINATES = FAR_COORDINATES.variant(
    severity="critical",
    sentence="Most rows lie far from the stored territory, and would fit it with another sign, or "
    "with latitude and longitude exchanged.",
    remedy="South and west are negative: write the sign, or head the column 'Latitude (S)' or "
    "'Longitude (W)'. If the two are exchanged, exchange their headers.",
)
DATES_OUTSIDE_BILLS = Kind(
    "dates_outside_bills",
    "warning",
    "Rows dated long before or after the bills, which run from {first} to {last}.",
    "Check their dates, and the order of day and month.",
)
ALL_DATES_BEFORE_BILLS = DATES_OUTSIDE_BILLS.variant(
    severity="critical",
    sentence="Every row is dated over a year before the bills, which run from {first} to {last}.",
    remedy="Check which column was read as the date, or send the bills of those years first.",
)

REPEATED_ASSET = Kind(
    "repeated_asset",
    "critical",
    "An asset is listed more than once for the same date.",
    "Keep one row for each asset, or date its rows with valid_from.",
)
NETWORK_LOOP = Kind(
    "network_loop",
    "critical",
    "The network has a loop: {assets}.",
    "Correct the parent_id of one of these assets.",
)
DATED_NETWORK_LOOP = NETWORK_LOOP.variant(
    sentence="From {day:%Y-%m-%d}, the network has a loop: {assets}."
)
UNKNOWN_TRANSFORMER = Kind(
    "unknown_transformer",
    "warning",
    "Customers on a transformer that is not in the network; no transformer's balance has them.",
    _ADD_THE_ASSETS,
)
UNKNOWN_FEEDER = Kind(
    "unknown_feeder",
    "warning",
    "Customers on a feeder that is not in the network.",
    _ADD_THE_ASSETS,
)
UNKNOWN_ASSET = Kind(
    "unknown_asset", "warning", "Supply of assets that are not in the network.", _ADD_THE_ASSETS
)
UNKNOWN_SUBJECT = UNKNOWN_ASSET.variant(sentence="Rows about assets that are not in the network.")
UNKNOWN_PARENT = Kind(
    "unknown_parent", "warning", "Assets fed from one that is not in the network.", _ADD_THE_ASSETS
)

# By code: while the first holds, the others are only its effects.
_OF_STRANGE_IDS = ("missing_zone", "supply_off_bills")
EFFECTS = {
    "ids_lost_zeros": _OF_STRANGE_IDS,
    "ids_unmatched": _OF_STRANGE_IDS,
    "too_many_bad_rows": ("truncated_export", "missing_zone"),
    "unit_shift": ("supply_off_bills", "supply_over_rating"),
}

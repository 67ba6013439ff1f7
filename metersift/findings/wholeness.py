"""Findings about files, bills and days that came in part, or came again."""

from metersift.findings import Kind

CUT_LAST_ROW = Kind(
    "cut_last_row",
    "critical",
    "Its last row ends with no line break, unlike that of {earlier}, so the file may be cut short.",
    "Copy or export it again. If it is whole, end its last row with a line break.",
)
COLUMNS_KEPT = Kind(
    "missing_columns",
    "warning",
    "The last delivery had columns that this one lacks: {columns}. They keep their values.",
    "To empty a column, send it with empty cells.",
)
UNCHANGED_ROWS = Kind(
    "unchanged_rows",
    "info",
    "{rows:,} rows are stored already. They are used only if their earlier delivery is withdrawn.",
)
EMPTY_BAND = Kind(
    "empty_band",
    "warning",
    "Left missing: a bill with fewer time-of-use bands filled in than the meter's other bills.",
    "Send the bill again with every band, and 0 for one that had no use.",
)
INCOMPLETE_DAY = Kind(
    "incomplete_day", "info", "Left missing: a day of which under three quarters was measured."
)
CUT_DAY = Kind(
    "cut_day", "info", "Not counted yet: the start or end of a day, whose rest has not come."
)
CONTAINED_STRETCH = Kind(
    "contained_stretch",
    "info",
    "Not counted: part of a day that is stored with more of it. To correct a day, send all of it.",
)
